package framework

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	subscribeTimeout = 15 * time.Second
	shortestBackoff  = 200 * time.Millisecond
	longestBackoff   = 5 * time.Second
)

var (
	errSubscribeTimeout = fmt.Errorf("the subscription was not confirmed within %s", subscribeTimeout)
	errStopped          = errors.New("the scheduler has stopped")
	errNoStreamID       = errors.New("the reply has no " + streamIDHeader + " header: check that the address is a master's, and that no proxy drops the header")
	errOwnFailover      = errors.New("the master replaced the subscription, probably with an earlier attempt of ours that it had left unanswered")
)

// Scheduler is one framework's connection to Mesos. Its methods may be called
// from any goroutine, and those without a context also from the event handler.
type Scheduler struct {
	// ChooseID, if set before Run, precedes every attempt to subscribe. It is given
	// the present id, which is empty for a new framework, and returns the one to
	// use: Mesos accepts an id that it never issued. An error fails the attempt.
	ChooseID func(ctx context.Context, id string) (string, error)

	config  Config
	masters masters
	client  atomic.Pointer[client]
	// lastWorking is the master that last led to a subscription or a list.
	lastWorking atomic.Pointer[url.URL]

	// settingRoles makes calls of SetRoles take turns.
	settingRoles sync.Mutex

	mu       sync.Mutex
	id       string
	roles    []string
	proposal *proposal // nil unless new roles await a master's verdict
	phase    phase
	current  *subscription // nil between subscriptions
	lastLoss error         // why the last attempt or subscription ended
	changed  chan struct{} // closed and replaced by update
}

type phase int

const (
	notStarted phase = iota
	running
	stopped
	tornDown
)

// New checks the configuration. It contacts nothing.
func New(config Config) (*Scheduler, error) {
	scheme := "http"
	if config.TLS != nil {
		scheme = "https"
	}
	found, err := parseMasters(config.Masters, scheme)
	if err != nil {
		return nil, err
	}
	roles, err := canonicalRoles(config.Roles)
	if err != nil {
		return nil, err
	}
	if err := config.checkLogin(); err != nil {
		return nil, err
	}
	if err := config.checkPlainText(found); err != nil {
		return nil, err
	}
	s := &Scheduler{config: config, masters: found, id: config.ID, roles: roles, changed: make(chan struct{})}
	s.client.Store(newClient(config))
	return s, nil
}

// SetCredentials makes every later request with the secret and the TLS of config,
// which must have the same principal. The subscription carries on.
func (s *Scheduler) SetCredentials(config Config) (undo func()) {
	old := s.client.Swap(newClient(config))
	old.transport.CloseIdleConnections()
	return func() { s.client.Swap(old).transport.CloseIdleConnections() }
}

// Run keeps the framework subscribed, and calls handle with each event, in
// order, on the calling goroutine. handle may block briefly.
//
// It returns nil when ctx ends, which leaves the tasks running for the failover
// timeout, or when [Scheduler.Teardown] succeeds. It returns [ErrFailedOver]
// when another process takes over. Every other fault is a [Disconnected] event.
func (s *Scheduler) Run(ctx context.Context, handle func(Event)) error {
	if !s.advance(running, notStarted, stopped) {
		return errors.New("the scheduler is already running, or has been torn down")
	}
	defer s.advance(stopped, running)

	backoff := shortestBackoff
	strayAttempt := false // a SUBSCRIBE of ours went unanswered, and may yet arrive
	for turn := 0; ctx.Err() == nil; {
		s.mu.Lock()
		roles := s.rolesToAsk()
		s.mu.Unlock()
		lasted, err := s.attempt(ctx, turn, roles, handle)
		switch {
		case ctx.Err() != nil || s.isTornDown():
			return nil
		case errors.Is(err, errNoRoot) && s.config.NonRootUser != "":
			s.config.User, s.config.NonRootUser = s.config.NonRootUser, ""
			continue
		case errors.Is(err, ErrFailedOver) && strayAttempt && lasted < subscribeTimeout:
			err, strayAttempt = errOwnFailover, false
		case errors.Is(err, ErrFailedOver):
			return ErrFailedOver
		case errors.Is(err, errSubscribeTimeout):
			strayAttempt = true
		case lasted >= subscribeTimeout:
			strayAttempt = false
		}
		s.update(func() { s.rolesFailed(roles, err) })
		s.reportLoss(err, handle)
		// Only a subscription that held resets the wait, so one that flaps cannot hammer the master.
		if lasted >= longestBackoff {
			backoff = shortestBackoff
		}
		if s.awaitOtherRoles(ctx, roles, backoff-rand.N(backoff/2)) {
			continue
		}
		backoff = min(2*backoff, longestBackoff)
		turn++
	}
	return nil
}

// attempt subscribes once and serves the subscription to its end. It returns
// how long that lasted and why it ended.
func (s *Scheduler) attempt(ctx context.Context, turn int, roles []string, handle func(Event)) (time.Duration, error) {
	// They may be as dead as the stream. A reload may have replaced the client by then.
	defer func() { s.client.Load().transport.CloseIdleConnections() }()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	master, err := s.masters.pick(ctx, turn, abort)
	if err != nil {
		return 0, err
	}
	id, err := s.chooseID(ctx)
	if err != nil {
		return 0, err
	}

	deadline := time.AfterFunc(subscribeTimeout, func() { abort(errSubscribeTimeout) })
	defer deadline.Stop()
	response, leader, err := s.client.Load().postToLeader(ctx, master, schedulerPath, subscribeCall(s.config, id, roles))
	if err != nil {
		return 0, masterError(leader, err)
	}
	defer response.Body.Close()
	streamID := response.Header.Get(streamIDHeader)
	if streamID == "" {
		return 0, masterError(leader, errNoStreamID)
	}
	events := newStream(ctx, abort, response.Body)
	if id, err = events.awaitSubscribed(); err != nil {
		return 0, masterError(leader, err)
	}
	deadline.Stop()
	s.lastWorking.Store(master)

	began := time.Now()
	sub := &subscription{client: &s.client, master: master, endpoint: leader, frameworkID: id, streamID: streamID}
	sub.start(ctx)
	s.update(func() {
		s.id, s.current = id, sub
		s.rolesAccepted(roles)
	})
	defer s.update(func() { s.current = nil })
	handle(Subscribed{FrameworkID: id, Master: leader.Host})
	err = sub.serve(events, handle)
	return time.Since(began), masterError(leader, err)
}

func (s *Scheduler) chooseID(ctx context.Context) (id string, err error) {
	s.mu.Lock()
	id = s.id
	s.mu.Unlock()
	if s.ChooseID == nil {
		return id, nil
	}
	if id, err = s.ChooseID(ctx, id); err == nil {
		s.update(func() { s.id = id })
	}
	return id, err
}

// pick returns the master to try on this turn. With ZooKeeper that is the
// leader, and deposed is called if it stops leading before ctx ends.
func (m masters) pick(ctx context.Context, turn int, deposed func(error)) (*url.URL, error) {
	if m.zooKeeper != nil {
		return m.zooKeeper.followLeader(ctx, deposed)
	}
	return m.listed[turn%len(m.listed)], nil
}

func (s *Scheduler) reportLoss(err error, handle func(Event)) {
	var removed string
	s.update(func() {
		s.lastLoss = err
		if errors.Is(err, errRemoved) {
			removed, s.id = s.id, ""
		}
	})
	handle(Disconnected{Err: err})
	if removed != "" {
		handle(Removed{FrameworkID: removed})
	}
}

// update changes the guarded fields and wakes whoever waits for a change.
func (s *Scheduler) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns once done, which is called under the lock: after each change, and a last time when ctx has ended.
func (s *Scheduler) await(ctx context.Context, done func() bool) {
	for {
		s.mu.Lock()
		over := ctx.Err() != nil
		isDone, changed := done(), s.changed
		s.mu.Unlock()
		if isDone || over {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// advance moves to a phase if the present one is among from.
func (s *Scheduler) advance(to phase, from ...phase) (moved bool) {
	s.update(func() {
		if moved = slices.Contains(from, s.phase); moved {
			s.phase = to
		}
	})
	return moved
}

// subscribed returns the open subscription, or nil.
func (s *Scheduler) subscribed() *subscription {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open()
}

// open is subscribed for a caller that has the lock.
func (s *Scheduler) open() *subscription {
	if s.current == nil || s.current.ctx.Err() != nil {
		return nil
	}
	return s.current
}

// whyNoSubscriptionComes needs the lock, and returns nil while it is worth waiting for one.
func (s *Scheduler) whyNoSubscriptionComes(ctx context.Context) error {
	switch {
	case s.phase == stopped || s.phase == tornDown:
		return errStopped
	case ctx.Err() != nil && s.lastLoss != nil:
		return fmt.Errorf("%w while not subscribed: %w", context.Cause(ctx), s.lastLoss)
	}
	return context.Cause(ctx)
}
