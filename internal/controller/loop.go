package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender"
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

// loop is one spell as the active controller. One goroutine, run, owns its
// fields. Everything that can wait runs elsewhere and reports through the inbox.
type loop struct {
	controller *Controller
	settings   *config.Settings
	core       *grow.Core
	poller     *grow.Poller
	lender     lender.Lender
	writer     *writer
	saves      saveWatch
	// setups keeps those of removed pools, whose nodes may still get orders.
	setups map[string]config.Setup
	// leaving is set once a teardown has given everything back.
	leaving  bool
	lastLook *lastLook

	inbox chan func(now time.Time)
	// done is closed when the inbox is no longer read.
	done chan struct{}
	// connected wakes watchOrphans.
	connected chan struct{}
	helpers   sync.WaitGroup
}

func newLoop(c *Controller, saved store.Store, state grow.State) (l *loop, err error) {
	settings := c.Settings()
	l = &loop{
		controller: c, settings: settings, writer: newWriter(saved, state), setups: maps.Clone(settings.Setups),
		inbox: make(chan func(time.Time), inboxSize), done: make(chan struct{}), connected: make(chan struct{}, 1),
	}
	if l.lender, err = settings.Lender.Open(lender.Options{
		State: state, PageURL: c.options.Settings.PageURL,
		Save: l.writer.saveIdentity, Status: c.Status, Notice: c.notice, SetAlert: c.SetAlert,
	}); err != nil {
		return nil, err
	}
	state.LenderID = l.lender.ID()
	if l.core, err = grow.New(settings.Policy, state, time.Now()); err != nil {
		return nil, fmt.Errorf("cannot carry on from the saved state: %w", err)
	}
	if teardown := c.options.Teardown; teardown != nil {
		l.core.TearDown(teardown.Force, time.Now())
	}
	l.poller = grow.NewPoller(l.core)
	return l, nil
}

func (l *loop) run(parent context.Context) error {
	ctx, stop := context.WithCancel(parent)
	defer l.helpers.Wait()
	defer stop()
	defer close(l.done)

	lenderEnded := make(chan error, 1)
	l.helpers.Go(func() { lenderEnded <- l.lender.Run(ctx, l.handleEvent) })
	if !l.settings.Policy.DryRun {
		l.helpers.Go(func() { l.watchOrphans(ctx) })
	}

	summaries := time.NewTicker(l.settings.SummaryInterval)
	defer summaries.Stop()
	nextRound := time.NewTimer(0)
	defer nextRound.Stop()
	var restUntil time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.writer.store.Deposed():
			return errDeposed
		case err := <-lenderEnded:
			return l.afterLender(ctx, err)
		case input := <-l.inbox:
			input(time.Now())
			nextRound.Reset(time.Until(restUntil))
		case <-summaries.C:
			l.controller.options.Journal.Summarize(l.core.Overview())
		case <-nextRound.C:
			began := time.Now()
			wake := l.round(ctx)
			if look := l.lastLook; look != nil && look.refusal != nil {
				return unlessStopped(ctx, look.refusal)
			}
			restUntil = time.Now().Add(min(restFactor*time.Since(began), longestRest))
			nextRound.Reset(max(time.Until(wake), time.Until(restUntil)))
		}
	}
}

func (l *loop) round(ctx context.Context) (wake time.Time) {
	for range len(l.inbox) {
		(<-l.inbox)(time.Now())
	}
	l.applySettings(time.Now())
	l.core.SetAlerts(l.controller.alerts.current())
	plan := l.poller.Decide(time.Now())
	select {
	case <-l.writer.store.Deposed():
	default:
		l.controller.publish(plan)
		l.carryOut(ctx, plan)
	}
	return plan.Wake
}

// handleEvent is called on the lender's goroutine.
func (l *loop) handleEvent(event grow.LenderEvent) {
	l.post(func(now time.Time) { l.core.HandleLenderEvent(event, now) })
	if _, ok := event.(grow.Connected); ok {
		select {
		case l.connected <- struct{}{}:
		default:
		}
	}
}

// afterLender ends the loop once the lender has ended for good.
func (l *loop) afterLender(ctx context.Context, err error) error {
	if _, replaced := errors.AsType[lender.ReplacedError](err); replaced && l.writer.store.Deposed() != nil {
		// A process that was frozen may hear of its successor from the lender first.
		select {
		case <-l.writer.store.Deposed():
			return errDeposed
		case <-time.After(time.Second):
		}
	}
	if err != nil || ctx.Err() != nil {
		return err
	}
	return l.forgetEverything(ctx)
}

// post hands an input to the loop, unless the loop is over.
func (l *loop) post(input func(now time.Time)) {
	select {
	case l.inbox <- input:
	case <-l.done:
	}
}
