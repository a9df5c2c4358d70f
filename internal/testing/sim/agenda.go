package sim

import (
	"slices"
	"time"
)

// agenda holds what is to happen, with the next step last. Steps at one time keep the order they were made in.
// Most are due before nearly all the others, so a search from the end beats a heap.
type agenda []step

type step struct {
	// at is in Unix nanoseconds, which are quick to compare.
	at int64
	do func()
}

func (a *agenda) add(at time.Time, do func()) {
	next, i := step{at.UnixNano(), do}, len(*a)
	for i > 0 && (*a)[i-1].at <= next.at {
		i--
	}
	*a = slices.Insert(*a, i, next)
}

func (a *agenda) hasStepBy(end time.Time) bool {
	return len(*a) > 0 && (*a)[len(*a)-1].at <= end.UnixNano()
}

func (a *agenda) take() (at time.Time, do func()) {
	next := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return time.Unix(0, next.at).UTC(), next.do
}

// lane delivers messages late, but in order.
type lane struct{ last time.Time }

func (l *lane) send(s *Sim, deliver func()) {
	if at := s.Now.Add(s.delay()); at.After(l.last) {
		l.last = at
	}
	s.at(l.last, deliver)
}
