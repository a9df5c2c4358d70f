package framework

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

const (
	callTimeout = 10 * time.Second
	// lastWordTimeout is how long a disowned stream gets to say why.
	lastWordTimeout = time.Second
)

var errCallTimeout = fmt.Errorf("no answer within %s", callTimeout)

// subscription is one event stream, and the calls made under its stream id.
type subscription struct {
	client      *atomic.Pointer[client]
	master      *url.URL // where the search for the leader began
	endpoint    *url.URL // the leader's scheduler API
	frameworkID string
	streamID    string

	ctx context.Context // of the calls; its cause is why the subscription ended
	end context.CancelCauseFunc

	calls    *queue[job]
	acks     *queue[job] // apart, because a task's next update waits for the last one's
	failures *queue[CallFailed]
	quiet    chan struct{} // closed once it has ended and no call is in flight

	unanswered unanswered
}

// start opens the lanes. They run until ctx or the subscription ends.
func (s *subscription) start(ctx context.Context) {
	s.ctx, s.end = context.WithCancelCause(ctx)
	s.calls, s.acks, s.failures = newQueue[job](), newQueue[job](), newQueue[CallFailed]()
	s.quiet = make(chan struct{})
	go func() {
		defer close(s.quiet)
		var acks sync.WaitGroup
		acks.Go(func() { runLane(s.ctx, s.acks) })
		runLane(s.ctx, s.calls)
		acks.Wait()
	}()
}

// serve hands events to handle until the subscription ends, and returns why it did.
func (s *subscription) serve(events *stream, handle func(Event)) error {
	notices := make(chan notice)
	streamEnd := make(chan error, 1)
	go func() { streamEnd <- events.forward(notices) }()

	var cause error
	for cause == nil {
		select {
		case next := <-notices:
			handle(next.event)
			if next.ack != nil {
				s.enqueue(s.acks, wireCall{Type: callAcknowledge, Acknowledge: next.ack})
			}
		case <-s.failures.ready:
			s.reportFailures(handle)
		case cause = <-streamEnd:
		case <-s.ctx.Done():
			cause = context.Cause(s.ctx)
			if disowns(cause) && failedOver(notices, streamEnd) {
				cause = ErrFailedOver
			}
		}
	}
	s.end(cause)
	events.abort(cause)
	<-s.quiet
	s.reportFailures(handle)
	return cause
}

// failedOver skips to the end of a stream to see whether a successor ended it.
// The refusal of a call can outrun that news, and subscribing again would then
// take the framework back from the successor.
func failedOver(notices <-chan notice, streamEnd <-chan error) bool {
	timeout := time.After(lastWordTimeout)
	for {
		select {
		case <-notices:
		case err := <-streamEnd:
			return errors.Is(err, ErrFailedOver)
		case <-timeout:
			return false
		}
	}
}

func (s *subscription) reportFailures(handle func(Event)) {
	for _, failure := range s.failures.takeAll() {
		handle(failure)
	}
}

func (s *subscription) enqueue(lane *queue[job], call wireCall) {
	s.push(lane, call.Type, func() { s.send(call) })
}

func (s *subscription) push(lane *queue[job], call callType, send func()) {
	answered := s.unanswered.add(call)
	lane.push(job{call, func() {
		defer answered()
		send()
	}})
}

// send makes a queued call, and reports whether the master took it.
func (s *subscription) send(call wireCall) bool {
	err := s.post(s.ctx, call)
	if err != nil && s.ctx.Err() == nil {
		s.failures.push(CallFailed{Call: string(call.Type), Err: err})
		s.endIfInDoubt(call.Type, err)
	}
	return err == nil
}

// endIfInDoubt gives up the subscription after a call of unknown fate. That
// voids its offers, so a lost answer to one cannot hold a machine.
func (s *subscription) endIfInDoubt(call callType, err error) {
	if leavesDoubt(err) {
		s.end(fmt.Errorf("%s failed: %w", call, err))
	}
}

func (s *subscription) post(ctx context.Context, call wireCall) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, errCallTimeout)
	defer cancel()
	call.FrameworkID = wireID{s.frameworkID}
	response, err := s.client.Load().post(ctx, s.endpoint, s.streamID, call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxQuotedReply) // Only to keep the connection.
	return nil
}
