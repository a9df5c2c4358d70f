package framework

import (
	"context"
	"errors"
	"fmt"
)

var errTornDown = errors.New("the framework was torn down")

// Teardown unregisters the framework, which kills all its tasks, and makes
// [Scheduler.Run] return. It goes out after the calls already queued. It waits
// for a subscription if there is none, and tries again while its fate is in
// doubt, so give ctx a deadline.
func (s *Scheduler) Teardown(ctx context.Context) error {
	for !s.isTornDown() {
		sub, err := s.awaitSubscription(ctx)
		if sub != nil {
			err = s.tearDown(ctx, sub)
		}
		if err != nil && !s.isTornDown() {
			return fmt.Errorf("the framework may still be registered with Mesos: %w", err)
		}
	}
	return nil
}

// tearDown makes one try. It returns an error only if there should be no other.
func (s *Scheduler) tearDown(ctx context.Context, sub *subscription) error {
	refused := make(chan error, 1)
	sub.push(sub.calls, callTeardown, func() {
		if ctx.Err() != nil {
			return
		}
		// Not under the subscription's context: the master closes the stream before it answers.
		switch err := sub.post(ctx, wireCall{Type: callTeardown}); {
		case err == nil:
			s.advance(tornDown, running)
			sub.end(errTornDown)
		case leavesDoubt(err):
			sub.endIfInDoubt(callTeardown, err)
		default:
			refused <- masterError(sub.endpoint, err)
		}
	})
	select {
	case <-sub.quiet:
		return nil
	case err := <-refused:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *Scheduler) awaitSubscription(ctx context.Context) (sub *subscription, err error) {
	s.await(ctx, func() bool {
		if sub = s.open(); sub == nil {
			err = s.whyNoSubscriptionComes(ctx)
		}
		return sub != nil || err != nil
	})
	return sub, err
}

func (s *Scheduler) isTornDown() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.phase == tornDown
}
