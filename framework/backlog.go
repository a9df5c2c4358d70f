package framework

import (
	"container/list"
	"sync"
	"time"
)

// Backlog describes the calls that were made and are not answered yet.
type Backlog struct {
	Calls int
	// Oldest is the Mesos name of the call that has waited longest, and Wait is for how long.
	Oldest string
	Wait   time.Duration
}

// Backlog is zero while there is no subscription.
func (s *Scheduler) Backlog() Backlog {
	sub := s.subscribed()
	if sub == nil {
		return Backlog{}
	}
	return sub.unanswered.backlog()
}

// unanswered follows the calls of a subscription from their queueing to their answers.
type unanswered struct {
	mu    sync.Mutex
	calls list.List // of openCall, in the order made
}

type openCall struct {
	kind  callType
	since time.Time
}

func (u *unanswered) add(kind callType) (answered func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	call := u.calls.PushBack(openCall{kind, time.Now()})
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.calls.Remove(call)
	}
}

func (u *unanswered) backlog() Backlog {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.calls.Len() == 0 {
		return Backlog{}
	}
	oldest := u.calls.Front().Value.(openCall)
	return Backlog{Calls: u.calls.Len(), Oldest: string(oldest.kind), Wait: time.Since(oldest.since)}
}
