package controller

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
)

// reloadLimit outlasts one server of the lender that hangs, but not the patience of 'hpcpool reload'.
const reloadLimit = 20 * time.Second

// Reload applies the settings as they are now, whole or not at all. A standby
// keeps them for when it becomes active.
func (c *Controller) Reload() error {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	ctx, cancel := context.WithTimeoutCause(context.Background(), reloadLimit, fmt.Errorf("no verdict within %s", reloadLimit))
	defer cancel()
	next, err := c.reread()
	if err == nil {
		// Last of all that can fail, since it takes effect.
		err = c.reloadLender(ctx, next)
	}
	if err != nil {
		c.notice(grow.ReasonReloadRefused, err.Error())
		return err
	}
	for _, warning := range next.Warnings {
		c.notice(grow.ReasonConfigWarning, warning)
	}
	if present := c.Settings(); !present.NeedsNewHead(next) {
		next.Head = present.Head
	}
	c.settings.Store(next)
	// If this fails, the next round or the next loop applies them.
	_ = c.ask(ctx, func(l *loop, now time.Time, answer chan<- error) {
		l.applySettings(now)
		answer <- nil
	})
	return nil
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

// reloadLender changes nothing while the loop is stalled, since that could not follow.
func (c *Controller) reloadLender(ctx context.Context, next *config.Settings) error {
	l := c.active.Load()
	var conflict error
	switch err := c.Do(ctx, func(core *grow.Core, now time.Time) error { conflict = core.CheckConfig(next.Policy, now); return nil }); {
	case err == nil && conflict != nil:
		return conflict
	case err == nil:
		return l.lender.Reload(ctx, next.Lender)
	case ctx.Err() != nil:
		return fmt.Errorf("the controller did not answer within %s: try again, or restart it, which disturbs no job", reloadLimit)
	}
	return nil // No loop is active.
}

func (l *loop) applySettings(now time.Time) {
	if next := l.controller.Settings(); next != l.settings {
		l.settings = next
		maps.Copy(l.setups, next.Setups)
		l.core.Reconfigure(next.Policy, now)
	}
}
