// Package controller joins the decision core to the lender, the head node, the saved
// state and the heartbeat log. It makes no decisions of its own.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/store"
)

// Options set up a controller.
type Options struct {
	Settings *config.Settings
	// Reread loads the settings afresh, for Reload.
	Reread  func() (*config.Settings, error)
	Journal *eventlog.Writer
	// Observe, if set, sees every plan, and each notice of the controller's own
	// as a plan with one event. It must not block.
	Observe func(grow.Plan)
	// Teardown, if set, gives everything back and ends the run.
	Teardown *Teardown
	// Version is shown in the log.
	Version string
}

// Teardown says how to give everything back.
type Teardown struct {
	// Force does not wait for jobs.
	Force bool
}

// Controller runs the pools. Its methods may be called from any goroutine.
type Controller struct {
	options Options
	// active is nil while the controller starts, stands by or stops.
	active atomic.Pointer[loop]
	// standby is set while the controller waits to be elected.
	standby atomic.Pointer[StandbyError]
	alerts  alerts

	// reloading makes reloads take turns with each other and with the start of a loop.
	reloading sync.Mutex
	settings  atomic.Pointer[config.Settings]
}

// New returns a controller that has not contacted anything.
func New(options Options) *Controller {
	c := &Controller{options: options}
	c.settings.Store(options.Settings)
	return c
}

var (
	// ErrNothingToTearDown is Run's answer to a teardown of an empty state.
	ErrNothingToTearDown = errors.New("the saved state names no framework")
	errDeposed           = errors.New("deposed")
)

// Run acts until ctx ends, which leaves every node and job running. It also
// ends when a teardown is complete, or with the lender's error.
// It uses the local store from [OpenStore], unless the settings name ZooKeeper.
func (c *Controller) Run(ctx context.Context, local store.Store) error {
	for _, warning := range c.options.Settings.Warnings {
		c.notice(grow.ReasonConfigWarning, warning)
	}
	if settings := c.options.Settings; settings.StateURL == "" || settings.Policy.DryRun {
		return c.serve(ctx, local)
	}
	for {
		elected, err := c.awaitElection(ctx)
		if err != nil {
			return unlessStopped(ctx, err)
		}
		if err = store.Abandonable(ctx, func() error { return c.moveState(ctx, local, elected) }); err == nil {
			err = c.serve(ctx, elected)
		} else {
			err = afterStoreError(ctx, elected, err)
		}
		if err = errors.Join(err, elected.Close()); !errors.Is(err, errDeposed) {
			return err
		}
		c.notice(grow.ReasonDeposed, "the session with ZooKeeper ended or is in doubt")
	}
}

func (c *Controller) awaitElection(ctx context.Context) (store.Store, error) {
	defer c.standby.Store(nil)
	host, _ := os.Hostname()
	return store.OpenZooKeeper(ctx, store.ZooKeeperOptions{
		URL: c.options.Settings.StateURL, SessionTimeout: c.options.Settings.ZKSessionTimeout,
		Identity: fmt.Sprintf("%s (process %d)", host, os.Getpid()),
		Waiting: func(status string, outage bool) {
			c.standby.Store(&StandbyError{Detail: status, CutOff: outage})
			c.notice(grow.ReasonStandby, status)
		},
	})
}

// serve is one spell as the active controller.
func (c *Controller) serve(ctx context.Context, saved store.Store) error {
	var state grow.State
	if err := store.Abandonable(ctx, func() (err error) {
		state, err = saved.Load(ctx)
		return err
	}); err != nil {
		return afterStoreError(ctx, saved, err)
	}

	c.reloading.Lock()
	l, err := newLoop(c, saved, state)
	nothingToTearDown := err == nil && c.options.Teardown != nil && l.lender.ID() == ""
	if err == nil && !nothingToTearDown {
		c.active.Store(l)
		defer c.active.Store(nil)
	}
	c.reloading.Unlock()
	if err != nil {
		return err
	}
	if nothingToTearDown {
		return cmp.Or(c.auditTeardown(ctx, l.lender, nil), ErrNothingToTearDown)
	}

	c.notice(grow.ReasonStarted, fmt.Sprintf("version %s, with %d saved nodes", c.options.Version, len(state.Nodes)))
	switch err := l.run(ctx); {
	case err != nil:
		return err
	case l.leaving && ctx.Err() == nil:
		return c.auditTeardown(ctx, l.lender, l.core.NodeNames())
	case !l.leaving:
		c.notice(grow.ReasonStopped, "")
	}
	return nil
}

// Settings returns those in force.
func (c *Controller) Settings() *config.Settings { return c.settings.Load() }

func (c *Controller) notice(why heartbeat.Reason, detail string) {
	c.publish(grow.Plan{Events: []grow.Event{{Time: time.Now(), Kind: grow.Noticed, Reason: why, Detail: detail}}})
}

func (c *Controller) publish(plan grow.Plan) {
	c.options.Journal.Record(plan.Events...)
	if c.options.Observe != nil {
		c.options.Observe(plan)
	}
}

func afterStoreError(ctx context.Context, saved store.Store, err error) error {
	select {
	case <-saved.Deposed():
		return errDeposed
	default:
		return unlessStopped(ctx, err)
	}
}

func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
