package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
)

// ErrNotActive answers a request to a controller that is starting, standing by or stopping.
var ErrNotActive = errors.New("this controller is not the active one")

// ask runs a request on the goroutine that owns the state.
func (c *Controller) ask(ctx context.Context, request func(t *term, now time.Time) error) error {
	t := c.active.Load()
	if t == nil {
		return ErrNotActive
	}
	answer := make(chan error, 1)
	t.post(func(now time.Time) { answer <- request(t, now) })
	select {
	case err := <-answer:
		return err
	case <-t.over:
		return ErrNotActive
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Status returns the state behind the present decisions.
func (c *Controller) Status(ctx context.Context) (grow.Status, error) {
	status := make(chan grow.Status, 1)
	if err := c.ask(ctx, func(t *term, _ time.Time) error {
		status <- t.core.Status()
		return nil
	}); err != nil {
		return grow.Status{}, err
	}
	return <-status, nil
}

// DrainNode gives a node back once its jobs have ended, or with force at once.
func (c *Controller) DrainNode(ctx context.Context, name string, force bool) error {
	return c.ask(ctx, func(t *term, now time.Time) error { return t.core.DrainNode(name, force, now) })
}

// Pause holds a pool at its size until the given time or, if that is zero, until Unpause.
func (c *Controller) Pause(ctx context.Context, pool string, until time.Time) error {
	return c.ask(ctx, func(t *term, now time.Time) error { return t.core.Pause(pool, until, now) })
}

// Unpause ends a pause.
func (c *Controller) Unpause(ctx context.Context, pool string) error {
	return c.ask(ctx, func(t *term, now time.Time) error { return t.core.Unpause(pool, now) })
}

// Unquarantine forgets a host's failed setups.
func (c *Controller) Unquarantine(ctx context.Context, host string) error {
	return c.ask(ctx, func(t *term, now time.Time) error { return t.core.Unquarantine(host, now) })
}

// Reload applies the settings as they are now, whole or not at all. A standby
// keeps them for when it becomes active.
func (c *Controller) Reload() error {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	next, err := c.reread()
	if err != nil {
		c.notice("reload-refused", err.Error())
		return err
	}
	for _, warning := range next.Warnings {
		c.notice("config-warning", warning)
	}
	c.settings = next
	// No deadline: once the settings are taken, the caller must not be told otherwise.
	err = c.ask(context.Background(), func(t *term, now time.Time) error {
		// A pool that is removed keeps its setup, for a launch that is already decided.
		maps.Copy(t.setups, next.Setups)
		t.core.Reconfigure(next.Policy, now)
		return t.mesos.SetRoles(next.Mesos.Roles)
	})
	if errors.Is(err, ErrNotActive) {
		return nil
	}
	return err
}

func (c *Controller) reread() (*config.Settings, error) {
	next, err := c.options.Reread()
	if err != nil {
		return nil, err
	}
	if fixed := c.options.Settings.NeedsRestart(next); len(fixed) > 0 {
		return nil, fmt.Errorf("%s cannot change without a restart, which disturbs no job", strings.Join(fixed, ", "))
	}
	return next, nil
}
