package eventlog

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Source is the controller. Both methods fail unless it is active.
type Source interface {
	Status(ctx context.Context) (grow.Status, error)
	// Overview is the status without its nodes.
	Overview(ctx context.Context) (grow.Status, error)
}

// A Sampler turns a running controller into the lines of a [History]. Sample and Take must not run at once.
type Sampler struct {
	mu    sync.Mutex
	inbox []grow.Event
	// inStep means that the events since the last roll call tell all.
	inStep bool
}

// Batch is the lines of one sample, in their order.
type Batch struct{ Before, RollCall, After []Line }

// Observe queues events. It is quick enough for the control loop.
func (s *Sampler) Observe(events []grow.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range events {
		if !isHistory(event.Kind, event.Reason) {
			continue
		}
		fits := len(s.inbox) < queueLength
		if fits {
			if len(s.inbox) == cap(s.inbox) {
				// By itself, append would copy a burst five times over.
				s.inbox = slices.Grow(s.inbox, len(s.inbox))
			}
			s.inbox = append(s.inbox, event)
		}
		s.inStep = s.inStep && fits && event.Reason != grow.ReasonStarted
	}
}

// Take empties the queue.
func (s *Sampler) Take() []Line { return briefLines(s.takeEvents()) }

func (s *Sampler) takeEvents() (events []grow.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.inbox = s.inbox, nil
	return events
}

// Sample gives the queued events and, if the controller is active, its figures. It asks for
// the nodes only if the controller has just become active, if events were lost, or with callRoll.
func (s *Sampler) Sample(ctx context.Context, source Source, callRoll bool) Batch {
	s.mu.Lock()
	callRoll = callRoll || !s.inStep
	s.inStep = true
	s.mu.Unlock()

	asked := time.Now()
	status, err := source.Overview(ctx)
	// A standby is out of step for as long as it waits, and must not list its nodes at every sample.
	if err == nil && callRoll && !status.AnotherIsActive {
		status, err = source.Status(ctx)
	}
	events := s.takeEvents()
	lines := briefLines(events)
	if err != nil || status.AnotherIsActive {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inStep = s.inStep && !callRoll && err != nil
		return Batch{Before: lines}
	}
	// The status knows of all that happened until then. The control loop may have gone on since.
	at := Later(asked, status.Time)
	newer := slices.IndexFunc(events, func(event grow.Event) bool { return event.Time.After(at) })
	if newer < 0 {
		newer = len(events)
	}
	batch := Batch{Before: lines[:newer], After: append([]Line{sampleLine(status, at)}, lines[newer:]...)}
	if callRoll {
		batch.RollCall = rollCall(status, at)
	}
	return batch
}

func briefLines(events []grow.Event) []Line {
	lines := make([]Line, len(events))
	for i, event := range events {
		lines[i] = fieldsOf(event).Brief()
	}
	return lines
}
