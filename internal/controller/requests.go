package controller

import (
	"context"
	"errors"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// ErrNotActive answers a request to a controller that is starting, standing by or stopping.
var ErrNotActive = errors.New("this controller is not the active one")

// StandbyError is an [ErrNotActive] from a controller that waits to be elected.
type StandbyError struct {
	// Detail names the active controller or, with CutOff, why ZooKeeper cannot be reached.
	Detail string
	CutOff bool
}

func (e *StandbyError) Error() string { return ErrNotActive.Error() + " (" + e.Detail + ")" }
func (e *StandbyError) Unwrap() error { return ErrNotActive }

// onLoop runs a request on the goroutine that owns the state.
func (c *Controller) onLoop(ctx context.Context, request func(l *loop, now time.Time) error) error {
	l := c.active.Load()
	if l == nil {
		if standby := c.standby.Load(); standby != nil {
			return standby
		}
		return ErrNotActive
	}
	answer := make(chan error, 1)
	input := func(now time.Time) {
		// A caller that has given up does not expect the change.
		if ctx.Err() == nil {
			answer <- request(l, now)
		}
	}
	select {
	case l.inbox <- input:
	case <-l.done:
		return ErrNotActive
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-answer:
		return err
	case <-l.done:
		return ErrNotActive
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Status returns the state behind the present decisions.
func (c *Controller) Status(ctx context.Context) (grow.Status, error) {
	return c.readStatus(ctx, (*grow.Core).Status)
}

// Overview is the status without its nodes, and costs the loop far less.
func (c *Controller) Overview(ctx context.Context) (grow.Status, error) {
	return c.readStatus(ctx, (*grow.Core).Overview)
}

func (c *Controller) readStatus(ctx context.Context, read func(*grow.Core) grow.Status) (grow.Status, error) {
	status := make(chan grow.Status, 1)
	if err := c.onLoop(ctx, func(l *loop, _ time.Time) error {
		status <- read(l.core)
		return nil
	}); err != nil {
		return grow.Status{}, err
	}
	return <-status, nil
}

// DrainNode gives a node back once its jobs have ended, or with force at once.
func (c *Controller) DrainNode(ctx context.Context, name string, force bool) error {
	return c.onLoop(ctx, func(l *loop, now time.Time) error { return l.core.DrainNode(name, force, now) })
}

// Pause holds a pool at its size until the given time or, if that is zero, until Unpause.
func (c *Controller) Pause(ctx context.Context, pool string, until time.Time) error {
	return c.onLoop(ctx, func(l *loop, now time.Time) error { return l.core.Pause(pool, until, now) })
}

// Unpause ends a pause.
func (c *Controller) Unpause(ctx context.Context, pool string) error {
	return c.onLoop(ctx, func(l *loop, now time.Time) error { return l.core.Unpause(pool, now) })
}

// Unquarantine forgets a host's failed setups.
func (c *Controller) Unquarantine(ctx context.Context, host string) error {
	return c.onLoop(ctx, func(l *loop, now time.Time) error { return l.core.Unquarantine(host, now) })
}
