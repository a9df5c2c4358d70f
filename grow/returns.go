package grow

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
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
		} else if r.Returned < r.Nodes {
			s.reviewRest(r)
		}
	}
}

// reviewRest says why a reclaim has no machine left to choose, if that is so.
func (s *shrinker) reviewRest(r *Reclaim) {
	var givenUp []string
	for n := range s.lifecycle.table.All() {
		switch {
		case n.TaskEnded || !r.covers(n):
		case holdsMachine(n):
			return
		default:
			givenUp = append(givenUp, n.Name)
		}
	}
	if givenUp != nil {
		s.raise(ReasonDeadlineAtRisk, Event{Pool: r.Pool}, fmt.Sprintf("%s: the lender cannot reach %s", r, units.Some(givenUp)))
		return
	}
	// Other reclaims have had the rest.
	s.count(r, r.Nodes-r.Returned)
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
