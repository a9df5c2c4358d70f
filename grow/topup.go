package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A head may or may not subtract free cores from its demand. If it does not,
// idle nodes must count against the demand or the pool overgrows. If it does,
// counting them again leaves a job short for ever.
//
// So idle nodes count at first. If the demand then stays while they stay idle,
// they are written off and the demand is borrowed again. From a head that
// subtracts, that halves the figure at least. One that is not halved after
// maxTopUps is for a job that these machines cannot run.
const maxTopUps = 2

type topUp struct {
	// since is when idle nodes alone began to cover the demand.
	since     time.Time
	exhausted bool
	// idleAtLull counts the idle nodes when the demand last vanished, until that is judged.
	idleAtLull int
}

// wroteOff rests on saved times only, so that a restart does not use up a top-up.
func (p *pool) wroteOff(n *node) bool { return n.Since.Before(p.record.ToppedUpAt) }

func (s *sizer) reviewTopUp(p *pool, lack need) {
	t, record := &p.topUp, &p.record
	if !s.head.isDemandKnown() || p.counts.unread > 0 {
		t.since = time.Time{}
		return
	}
	s.restartTopUps(p)
	if p.demand.none() {
		t.since, record.ToppedUpAt = time.Time{}, time.Time{}
		return
	}
	s.raiseUnused(p, lack)
	if !lack.none() || p.counts.coming > 0 || t.exhausted || p.idle.size+p.arriving.size == 0 {
		t.since = time.Time{}
		return
	}

	if t.since.IsZero() {
		t.since = s.now
	}
	wait := p.SettleTime << (record.TopUps % maxTopUps)
	deadline := t.since.Add(wait)
	s.head.awaitDemand(deadline)
	confirmed := p.idle.size > 0 && !p.figureAskedAt.Before(deadline)
	for n := range p.idle.all() {
		s.head.awaitNode(n, deadline)
		confirmed = confirmed && n.WasReadSince(deadline)
	}
	if !confirmed {
		return
	}

	s.wakeAt(s.now)
	if record.TopUps >= maxTopUps {
		*t, record.ToppedUpAt = topUp{exhausted: true}, time.Time{}
		return
	}
	*t, record.ToppedUpAt = topUp{}, s.now
	if record.TopUps++; record.TopUps == 1 {
		record.TopUpDemand = p.demand.size()
	}
	s.emit(Noticed, ReasonToppedUp, p.subject(), fmt.Sprintf("the head still asks for %s after %s with %s idle; top-up %d of %d",
		p.demand, span(wait), units.Counted(p.idle.size, "node"), record.TopUps, maxTopUps))
}

// restartTopUps starts the count afresh once the demand has halved, or was met or
// withdrawn. One that a reply only left out comes back before idle nodes go to work.
func (s *sizer) restartTopUps(p *pool) {
	t, record, idle := &p.topUp, &p.record, p.counts.readyIdle
	if p.idle.size+p.arriving.size == 0 {
		*t, record.TopUps, record.TopUpDemand, record.ToppedUpAt = topUp{}, 0, 0, time.Time{}
	}
	if record.TopUps == 0 {
		t.idleAtLull = 0
		return
	}
	if p.demand.none() {
		t.idleAtLull = max(t.idleAtLull, idle)
	}
	restart := !p.demand.none() && 2*p.demand.size() <= record.TopUpDemand
	if t.idleAtLull > 0 {
		settledAt := p.figureChangedAt.Add(p.SettleTime)
		s.head.awaitDemand(settledAt)
		if wentToWork := idle < t.idleAtLull; wentToWork || !p.figureAskedAt.Before(settledAt) {
			t.idleAtLull, restart = 0, restart || wentToWork || p.demand.none()
		}
	}
	if restart {
		record.TopUps, record.TopUpDemand, t.exhausted = 0, 0, false
	}
}

// raiseUnused tells of nodes that are kept idle for a demand which does not use them.
func (s *sizer) raiseUnused(p *pool, lack need) {
	if p.topUp.exhausted {
		s.raise(ReasonNodesUnused, p.subject(), fmt.Sprintf(
			"the head still asks for %s after %d top-ups, with %s idle; look for a job that these machines cannot run",
			p.demand, p.record.TopUps, units.Counted(p.counts.readyIdle, "node")))
	} else if at := unusedAt(p); !lack.none() && s.lifecycle.mayRelease(p) {
		s.wakeAt(at)
		if s.reached(at) {
			s.raise(ReasonNodesUnused, p.subject(), fmt.Sprintf(
				"the head asks for %s, of which the pool gets only a part, and keeps %s idle for that; look for a job that is too large",
				p.demand, units.Counted(p.idle.size, "node")))
		}
	}
}

// unusedAt is when a pool that is short will have kept a node idle for the idle timeout.
func unusedAt(p *pool) time.Time {
	if p.shortSince.IsZero() || p.idle.size == 0 {
		return never
	}
	return later(p.shortSince, longestIdleSince(p)).Add(p.IdleTimeout)
}

// longestIdleSince goes by the order of the set, in which nodes stand as they fell idle.
func longestIdleSince(p *pool) time.Time {
	for n := range p.idle.all() {
		since, _ := n.IdleClock()
		return since
	}
	return never
}
