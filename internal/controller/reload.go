package controller

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/config"
)

// roleVerdictLimit outlasts one master that hangs, but not the patience of 'hpcpool reload'.
const roleVerdictLimit = 20 * time.Second

// Reload applies the settings as they are now, whole or not at all. A standby
// keeps them for when it becomes active.
func (c *Controller) Reload() error {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	next, err := c.reread()
	if err == nil {
		// Last of all that can fail, since it takes effect.
		err = c.changeRoles(next.Mesos.Roles)
	}
	if err != nil {
		c.notice("reload-refused", err.Error())
		return err
	}
	for _, warning := range next.Warnings {
		c.notice("config-warning", warning)
	}
	if !c.settings.NeedsNewHead(next) {
		next.Head = c.settings.Head
	}
	c.settings = next
	// No deadline, so it fails only if there is no term. The next one starts from c.settings.
	_ = c.ask(context.Background(), func(t *term, now time.Time) error {
		// A pool that is removed keeps its setup, for a launch that is already decided.
		maps.Copy(t.setups, next.Setups)
		t.head = next.Head
		t.core.Reconfigure(next.Policy, now)
		return nil
	})
	return nil
}

// Settings returns those in force. It waits for a reload that is under way.
func (c *Controller) Settings() *config.Settings {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	return c.settings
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

// changeRoles has the master judge new roles first, since one that it refuses would cut off every pool.
func (c *Controller) changeRoles(roles []string) error {
	t := c.active.Load()
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), roleVerdictLimit, fmt.Errorf("no verdict within %s", roleVerdictLimit))
	defer cancel()
	if err := t.mesos.SetRoles(ctx, roles); err != nil {
		return fmt.Errorf("no Mesos master accepted the new roles: %w", err)
	}
	return nil
}
