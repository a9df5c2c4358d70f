package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
	"github.com/hpcpool/hpcpool/internal/lender/mesos/ownership"
	"github.com/hpcpool/hpcpool/internal/store"
)

const (
	// inboxSize lets the stream of updates run ahead while a round is computed.
	inboxSize = 4096
	// restFactor times a round's length passes before the next, so that inputs form
	// batches and a large pool takes a bounded share of a core.
	restFactor  = 4
	longestRest = 200 * time.Millisecond
)

// term is one spell as the active controller. One goroutine, run, owns its
// fields. Everything that can wait runs beside it and reports through the inbox.
type term struct {
	controller *Controller
	core       *grow.Core
	mesos      *framework.Scheduler
	head       hpcclient.Head
	store      store.Store
	writer     *writer
	setups     map[string]config.Setup
	poller     *grow.Poller
	negotiator *mesos.Negotiator
	// heard is set by a lender event since the last round began.
	heard bool

	inbox chan func(now time.Time)
	// over is closed when the inbox is no longer read.
	over chan struct{}
	// ended gets the outcome of the subscription, or of a teardown that failed.
	ended        chan error
	helpers      sync.WaitGroup
	unregistered bool
	saves        saveWatch

	// establishedID needs no look before subscribing, and askedID is that of the
	// last attempt. The subscription's goroutine owns both.
	establishedID, askedID string
	// subscribed wakes watchStrays, which sets isListed while the master's list shows our framework.
	subscribed chan struct{}
	isListed   atomic.Bool
}

func newTerm(c *Controller, settings *config.Settings, saved store.Store, state grow.State, frameworkID string) (*term, error) {
	t := &term{
		controller: c, head: settings.Head, store: saved, writer: newWriter(saved, state),
		setups: maps.Clone(settings.Setups),
		inbox:  make(chan func(time.Time), inboxSize), over: make(chan struct{}), ended: make(chan error, 2),
		subscribed: make(chan struct{}, 1),
	}
	if ownership.IsEstablished(state) {
		t.establishedID = state.LenderID
	}
	state.LenderID = frameworkID
	core, err := grow.New(settings.Policy, state, time.Now())
	if err != nil {
		return nil, fmt.Errorf("cannot carry on from the saved state: %w", err)
	}
	if teardown := c.options.Teardown; teardown != nil {
		core.TearDown(teardown.Force, time.Now())
	}

	mesosConfig := c.options.Settings.Mesos
	mesosConfig.ID, mesosConfig.Roles = state.LenderID, settings.Mesos.Roles
	if settings.Policy.DryRun {
		// A framework of its own that vanishes with it cannot disturb a live controller.
		mesosConfig.Name, mesosConfig.FailoverTimeout = mesosConfig.Name+"-dry-run", 0
	}
	scheduler, err := framework.New(mesosConfig)
	if err != nil {
		return nil, err
	}
	if !settings.Policy.DryRun {
		scheduler.ChooseID = t.chooseID
	}
	t.core, t.poller, t.mesos, t.askedID = core, grow.NewPoller(core), scheduler, frameworkID
	return t, nil
}

func (t *term) run(parent context.Context) error {
	ctx, stop := context.WithCancel(parent)
	defer t.helpers.Wait()
	defer stop()
	defer close(t.over)
	t.negotiator = mesos.NewNegotiator(t.askedID, master{t.mesos, t, ctx}, func(event grow.LenderEvent) {
		t.heard = true
		t.core.HandleLenderEvent(event, time.Now())
	})

	t.helpers.Go(func() {
		t.ended <- t.subscribe(ctx, func(event framework.Event) {
			t.post(func(now time.Time) { t.hear(ctx, event, now) })
		})
	})
	if !t.controller.options.Settings.Policy.DryRun {
		t.helpers.Go(func() { t.watchStrays(ctx) })
	}

	summaries := time.NewTicker(t.controller.options.Settings.SummaryInterval)
	defer summaries.Stop()
	nextRound := time.NewTimer(0)
	defer nextRound.Stop()
	var restUntil time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-t.store.Deposed():
			return errDeposed
		case err := <-t.ended:
			return t.afterMesos(ctx, err)
		case input := <-t.inbox:
			input(time.Now())
			nextRound.Reset(time.Until(restUntil))
		case <-summaries.C:
			t.controller.options.Journal.Summarize(t.core.Status())
		case <-nextRound.C:
			began := time.Now()
			wake := t.round(ctx)
			restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest))
			nextRound.Reset(max(time.Until(wake), time.Until(restUntil)))
		}
	}
}

func (t *term) round(ctx context.Context) (wake time.Time) {
	for range len(t.inbox) {
		(<-t.inbox)(time.Now())
	}
	t.controller.SetAlert(grow.ReasonMesosSlow, mesosDelay(t.mesos.Backlog()))
	t.core.SetAlerts(t.controller.alerts.current())
	t.negotiator.Step(time.Now())
	t.heard = false
	plan := t.poller.Decide(time.Now())
	select {
	case <-t.store.Deposed():
	default:
		t.controller.publish(plan)
		t.carryOut(ctx, plan)
	}
	if next := t.negotiator.Step(time.Now()); t.heard {
		return time.Now()
	} else if !next.IsZero() && next.Before(plan.Wake) {
		return next
	}
	return plan.Wake
}

// afterMesos ends the term once the subscription has ended for good.
func (t *term) afterMesos(ctx context.Context, err error) error {
	if errors.Is(err, framework.ErrFailedOver) && t.store.Deposed() != nil {
		// A process that was frozen may hear of its successor from Mesos first.
		select {
		case <-t.store.Deposed():
			return errDeposed
		case <-time.After(time.Second):
		}
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	return t.forgetEverything(ctx)
}

// post hands an input to the loop, unless the term is over.
func (t *term) post(input func(now time.Time)) {
	select {
	case t.inbox <- input:
	case <-t.over:
	}
}

// beside runs a call next to the loop, and posts the report that it returns.
func (t *term) beside(ctx context.Context, call func(context.Context) func(now time.Time)) {
	t.helpers.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, callLimit)
		defer cancel()
		t.post(call(ctx))
	})
}
