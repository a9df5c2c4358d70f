package grow

import (
	"fmt"
	"slices"
	"time"
)

// A reclaim counts the machines that go back, until it has its number, and lasts until its end.

func (s *shrinker) endReclaim(i int, how string) {
	r := &s.policy.reclaims[i]
	s.emit(Noticed, ReasonReclaimEnded, Event{Pool: r.Pool}, fmt.Sprintf("%s %s, with %d returned", r, how, r.Returned))
	s.policy.reclaims, s.saver.dirty = slices.Delete(s.policy.reclaims, i, i+1), true
	s.policy.welcomeAgain()
}

func (s *shrinker) followReclaims() {
	s.countReturns()
	for i := len(s.policy.reclaims) - 1; i >= 0; i-- {
		r := &s.policy.reclaims[i]
		s.wakeAt(r.By)
		s.wakeAt(r.Until)
		if !r.holdsAt(s.now) {
			s.endReclaim(i, "has run out")
		} else if r.Returned < r.Nodes && !s.holdsAnyFor(r) {
			// Other reclaims have had the rest.
			s.count(r, r.Nodes-r.Returned)
		}
	}
}

func (s *shrinker) holdsAnyFor(r *Reclaim) bool {
	for n := range s.lifecycle.table.All() {
		if holdsMachine(n) && r.covers(n) {
			return true
		}
	}
	return false
}

// countReturns counts each machine that has gone back, for whatever reason, for the most pressing reclaim that wants it.
func (s *shrinker) countReturns() {
	for _, n := range s.lifecycle.returned {
		var first *Reclaim
		for i := range s.policy.reclaims {
			if r := &s.policy.reclaims[i]; r.Returned < r.Nodes && r.covers(n) && (first == nil || r.claim().compare(first.claim(), s.now) < 0) {
				first = r
			}
		}
		if first != nil {
			s.count(first, 1)
		}
	}
	s.lifecycle.returned = nil
}

func (s *shrinker) count(r *Reclaim, returned int) {
	if r.Returned, s.saver.dirty = r.Returned+returned, true; r.Returned == r.Nodes {
		s.emit(Noticed, ReasonReclaimMet, Event{Pool: r.Pool}, r.String()+" is met "+describeLateness(s.now.Sub(r.By)))
	}
}

func describeLateness(late time.Duration) string {
	if late > 0 {
		return span(late) + " late"
	}
	return span(-late) + " early"
}
