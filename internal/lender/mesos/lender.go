package mesos

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/lender/output"
)

// inboxSize lets updates form batches, each of which costs the master one question.
const inboxSize = 4096

// live is the [lender.Lender]: a [Negotiator] with a scheduler and a clock.
type live struct {
	lender.Options
	*lender.Plans
	// config has the id that the run starts with.
	config    framework.Config
	scheduler *framework.Scheduler
	// adopting is set if that id was given in place of a lost state.
	adopting bool

	// establishedID needs no look before subscribing, and askedID is that of the
	// last attempt. The subscription's goroutine owns both.
	establishedID, askedID string
	identity               atomic.Pointer[lender.Identity]
	// wasListed is set if the last audit saw our framework, so that the master does not hide ours.
	wasListed atomic.Bool

	// newPools is nil once the negotiator has them.
	newPools atomic.Pointer[[]grow.Pool]

	mu     sync.Mutex
	setups map[string]config.Setup
}

// Open implements [lender.Config].
func (c Config) Open(options lender.Options) (lender.Lender, error) {
	l := &live{Options: options, config: c.Framework, setups: maps.Clone(c.Setups), Plans: lender.NewPlans()}
	l.newPools.Store(&c.Policy.Pools)
	l.config.WebUIURL = options.PageURL
	l.identity.Store(new(lender.IdentityIn(options.State)))
	if c.Policy.DryRun {
		// A framework of its own that vanishes with it cannot disturb a live controller.
		l.config.ID, l.config.Name, l.config.FailoverTimeout = "", l.config.Name+"-dry-run", 0
	} else {
		l.takeSavedIdentity()
	}
	var err error
	if l.scheduler, err = framework.New(l.config); err != nil {
		return nil, err
	}
	if !c.Policy.DryRun {
		l.scheduler.ChooseID = l.chooseID
	}
	return l, nil
}

func (l *live) ID() string { return l.config.ID }

// Reload has the master judge new roles first, since one that it refuses would cut off every pool.
func (l *live) Reload(ctx context.Context, next lender.Config) error {
	c := next.(Config)
	// The roles are asked for with the new credentials, since the old ones may have expired.
	undo := l.scheduler.SetCredentials(c.Framework)
	if err := l.scheduler.SetRoles(ctx, c.Framework.Roles); err != nil {
		undo()
		return fmt.Errorf("no Mesos master accepted the new roles: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// A pool that is removed keeps its setup, for a launch that is already decided.
	maps.Copy(l.setups, c.Setups)
	l.newPools.Store(&c.Policy.Pools)
	return nil
}

func (l *live) Run(ctx context.Context, report func(grow.LenderEvent)) error {
	ctx, stop := context.WithCancel(ctx)
	r := &run{Scheduler: l.scheduler, lender: l, ctx: ctx, inbox: make(chan func(), inboxSize), ended: make(chan error, 2)}
	r.outputs = output.NewReader(ctx, report)
	defer r.outputs.Wait()
	defer r.helpers.Wait()
	defer stop()
	r.negotiator = NewNegotiator(l.ID(), r, r.outputs.Report)
	r.negotiator.Adopting = l.adopting
	r.helpers.Go(func() {
		// Each subscription has a context, which ends before the next can begin.
		lose := func() {}
		r.ended <- l.subscribe(ctx, func(event framework.Event) {
			switch event.(type) {
			case framework.Subscribed:
				subscription, cancel := context.WithCancel(ctx)
				lose = cancel
				r.post(func() { r.leave = sync.OnceFunc(func() { r.tearDown(subscription) }) })
			case framework.Disconnected:
				lose()
			}
			r.post(func() { r.negotiator.Handle(event, time.Now()) })
		})
	})

	var wake <-chan time.Time
	for {
		select {
		case err := <-r.ended:
			if errors.Is(err, framework.ErrFailedOver) {
				return lender.ReplacedError{Cause: err}
			}
			return err
		case input := <-r.inbox:
			input()
		case <-l.Added:
		case <-wake:
		}
		wake = nil
		if next := r.step(); !next.IsZero() {
			wake = time.After(time.Until(next))
		}
	}
}

// run is the negotiator's [Master]. Run's goroutine owns it, and others reach it through the inbox.
type run struct {
	*framework.Scheduler
	lender     *live
	negotiator *Negotiator
	outputs    *output.Reader
	addresses  addressBook
	// leave is nil until the first subscription, and serves only the last.
	leave func()

	ctx     context.Context
	inbox   chan func()
	helpers sync.WaitGroup
	// ended gets the outcome of the subscription, or of a teardown that failed.
	ended chan error
}

func (r *run) step() (next time.Time) {
	for range len(r.inbox) {
		(<-r.inbox)()
	}
	if pools := r.lender.newPools.Swap(nil); pools != nil {
		r.negotiator.SetPools(*pools)
	}
	for _, plan := range r.lender.Take() {
		r.negotiator.Apply(plan, time.Now())
		r.readOutput(plan.ReadOutput)
		if plan.Leave && r.leave != nil {
			r.leave()
		}
	}
	r.lender.SetAlert(grow.ReasonMesosSlow, slowness(r.Backlog()))
	return r.negotiator.Step(time.Now())
}

// tearDown gives up with its subscription. A task may be back by the next one, so the core must decide again.
func (r *run) tearDown(subscription context.Context) {
	r.helpers.Go(func() {
		if err := r.Teardown(subscription); err != nil && subscription.Err() == nil {
			r.ended <- fmt.Errorf("every machine is returned, but the framework is still registered: %w", err)
		}
	})
}

func (r *run) post(input func()) {
	select {
	case r.inbox <- input:
	case <-r.ctx.Done():
	}
}

func (r *run) Launch(offers []framework.Offer, launch grow.Launch) {
	r.lender.mu.Lock()
	setup := r.lender.setups[launch.Pool]
	r.lender.mu.Unlock()
	r.addresses.note(offers[0])
	// The setup can then refuse a machine that would join the head under another name.
	setup.Command.Env = append(slices.Clip(setup.Command.Env), framework.EnvVar{Name: "HPCPOOL_HOST", Value: launch.Host})
	r.Scheduler.Launch(offers, framework.Task{
		ID: launch.Task.ID, Name: "hpcpool " + launch.Pool + " " + launch.Host,
		Command: setup.Command, LeaveCPUs: setup.LeaveCPUs, KillGrace: setup.KillGrace,
	})
}

func (r *run) ListAgents() {
	// The backstop for a master that trickles its answer.
	const limit = 2 * time.Minute
	r.helpers.Go(func() {
		ctx, cancel := context.WithTimeout(r.ctx, limit)
		defer cancel()
		agents, err := r.Agents(ctx)
		r.post(func() { r.negotiator.AgentsListed(agents, err, time.Now()) })
	})
}
