package framework

import (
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
	count int
	// calls are in the order made, and the first is still open.
	calls []*openCall
}

type openCall struct {
	kind     callType
	since    time.Time
	answered bool
}

func (u *unanswered) add(kind callType) (answered func()) {
	call := &openCall{kind: kind, since: time.Now()}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.calls = append(u.calls, call)
	u.count++
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		call.answered = true
		u.count--
		for len(u.calls) > 0 && u.calls[0].answered {
			u.calls = u.calls[1:]
		}
	}
}

func (u *unanswered) backlog() Backlog {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.count == 0 {
		return Backlog{}
	}
	return Backlog{Calls: u.count, Oldest: string(u.calls[0].kind), Wait: time.Since(u.calls[0].since)}
}
