package grow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A pool is stalled while a demand waits beside its idle nodes. The head knows more than we
// can model, and may have subtracted those nodes from its figure, so it is believed. The pool
// stops counting them and borrows again, gives them up for better machines if it has no room,
// and in the end returns them and defers the demand.

const (
	// maxTopUps bounds how often a demand is borrowed again. From a head that subtracts, each halves the figure at least.
	maxTopUps, maxSwaps = 2, 2
	// patienceInIdleTimeouts is how long a pool may get no closer.
	patienceInIdleTimeouts = 3
)

type stall struct {
	// progressAt is when the pool last got closer, or zero while no node waits. That
	// is a new low in its busy nodes or in its demand, or a machine on its way.
	progressAt             time.Time
	leastBusy, leastDemand int
	// coveredSince is when the idle nodes began to look enough for some of the demand.
	coveredSince time.Time
	// isNet is set while the head is known to have subtracted those nodes already.
	isNet bool
	// exhausted is set while the last top-up has not helped either.
	exhausted bool
	// idleAtLull counts the idle nodes when the demand last vanished, until that is judged.
	idleAtLull int
	// swapped are the nodes that were given up for better machines, until the first of those is borrowed.
	swapped []*node
	swaps   int
	// tried has the names of the nodes that were written off, and largest the most that one of them had of each thing.
	tried   map[string]bool
	largest hpcclient.Size
}

// wroteOff rests on saved times only, so that a restart does not use up a top-up.
func (p *pool) wroteOff(n *node) bool { return n.Since.Before(p.record.ToppedUpAt) }

// hasTriedAsLarge is for a head that knows shapes. That subtracts nothing, so more of the same is the last hope.
func (p *pool) hasTriedAsLarge(m machine) bool {
	return p.record.TopUps > 0 && !p.demand.hasTotals() && isWithin(m.usable, p.stall.largest)
}

// patience also outlasts the last top-up, and a look at the offers for a swap.
func (p *pool) patience() time.Duration {
	return max(patienceInIdleTimeouts*p.IdleTimeout, p.SettleTime<<maxTopUps, p.IdleTimeout+swapSearch)
}

func (s *sizer) reviewStall(p *pool) {
	st, d := &p.stall, &p.deficit
	s.followCover(p)
	unused := s.isCoverUnused(p)
	st.exhausted = unused && p.record.TopUps >= maxTopUps
	if st.progressAt.IsZero() {
		return
	}

	waitingSince := later(st.progressAt, longestIdleSince(p))
	overdueAt, givenUpAt := waitingSince.Add(p.IdleTimeout), waitingSince.Add(p.patience())
	s.wakeAt(overdueAt)
	s.wakeAt(givenUpAt)
	switch {
	case unused && !st.exhausted:
		s.topUp(p)
	case !st.exhausted && (d.queuedLack().none() || !s.reached(overdueAt)):
	case s.reached(givenUpAt) && (st.exhausted || p.idle.size > p.bound.Spares && p.counts.ready > p.floor()):
		// Even a pool that has no node to return defers once its top-ups are spent, or it would never try again.
		s.deferDemand(p)
	default:
		d.swapping = s.maySwap(p)
		s.raiseUnused(p, describeStall(p))
	}
}

func (s *sizer) followProgress(p *pool) {
	st, busy := &p.stall, p.counts.ready-p.counts.readyIdle
	// A job may be waiting for nodes that other jobs hold.
	freed := busy < st.leastBusy
	st.leastBusy = min(st.leastBusy, busy)
	s.reviewDeferral(p, freed)

	switch {
	case p.demand.none() || p.idle.size == 0 || !s.head.isDemandKnown() || !s.lifecycle.mayRelease(p):
		st.progressAt = time.Time{}
	case st.progressAt.IsZero() && p.deferral.retryAt.IsZero():
		st.progressAt, st.leastDemand, st.leastBusy = s.now, p.demand.size(), busy
	case st.progressAt.IsZero() || freed || p.demand.size() < st.leastDemand || s.hasMachineComing(p):
		st.progressAt, st.leastDemand = s.now, p.demand.size()
	}
}

// hasMachineComing leaves out the hosts that have failed before, of which there is no end.
func (s *sizer) hasMachineComing(p *pool) bool {
	for n := range p.arriving.all() {
		if n.Notes.counted.provisioning > 0 && s.quarantine.history(n.Host) == nil {
			return true
		}
	}
	return false
}

func (s *sizer) followCover(p *pool) {
	st, lack := &p.stall, p.deficit.queuedLack()
	isKnown := s.head.isDemandKnown() && p.counts.unread == 0
	if isKnown {
		s.restartTopUps(p)
	}
	covers := lack.none() || lack.amount().Jobs < p.demand.amount().Jobs
	if isKnown && covers && !p.demand.none() && p.counts.coming == 0 && p.idle.size+p.arriving.size > 0 {
		st.coveredSince, st.isNet = cmp.Or(st.coveredSince, s.now), p.isFigureNet()
		deadline := unusedAt(p)
		s.head.awaitDemand(deadline)
		s.awaitIdle(p, deadline)
	} else {
		st.coveredSince = time.Time{}
	}
}

// unusedAt is when the head has had its time to start jobs on the nodes that look enough.
func unusedAt(p *pool) time.Time {
	if p.stall.isNet && p.record.TopUps < maxTopUps {
		return p.figureChangedAt
	}
	return p.stall.coveredSince.Add(p.SettleTime << p.record.TopUps)
}

// isCoverUnused reports whether the demand and the idle nodes were both read after that time.
func (s *sizer) isCoverUnused(p *pool) bool {
	deadline := unusedAt(p)
	return !p.stall.coveredSince.IsZero() && p.idle.size > 0 && !p.figureAskedAt.Before(deadline) && !p.supplied.idleReadAt.Before(deadline)
}

func (s *sizer) topUp(p *pool) {
	record := &p.record
	how := "after " + span(unusedAt(p).Sub(p.stall.coveredSince))
	if p.subtraction.isUsual = p.stall.isNet; p.stall.isNet {
		how = "beyond what it has free,"
	}
	p.startComparing()
	if record.TopUps++; record.TopUps == 1 {
		record.TopUpDemand, p.stall.largest = p.demand.size(), hpcclient.Size{}
	}
	if p.stall.tried == nil {
		p.stall.tried = map[string]bool{}
	}
	for n := range p.idle.all() {
		p.stall.tried[n.Name], p.stall.largest = true, largerOfEach(p.stall.largest, machineOf(n).usable)
	}
	record.ToppedUpAt, p.stall.coveredSince, p.stall.progressAt = s.now, time.Time{}, s.now
	s.wakeAt(s.now)
	s.emit(Noticed, ReasonToppedUp, p.subject(), fmt.Sprintf("the head still asks for %s %s with %s idle; top-up %d of %d",
		p.demand, how, units.Counted(p.idle.size, "node"), record.TopUps, maxTopUps))
}

// restartTopUps starts the count afresh once the demand has halved, or was met or
// withdrawn. One that a reply only left out comes back before idle nodes go to work.
func (s *sizer) restartTopUps(p *pool) {
	st, record, idle := &p.stall, &p.record, p.counts.readyIdle
	if p.demand.none() || p.counts.provisioning > 0 && !slices.ContainsFunc(st.swapped, holdsMachine) {
		st.swapped = nil
	}
	if p.demand.none() && !record.ToppedUpAt.IsZero() && !hasAnyArrived(p) {
		p.subtraction.isUsual = false
	}
	noneWait := p.idle.size+p.arriving.size == 0 && st.swapped == nil
	if noneWait || p.demand.none() {
		record.ToppedUpAt, st.swaps = time.Time{}, 0
	}
	if p.figure.none() {
		st.tried, p.sizes.sampling = nil, Backoff{}
	}
	if record.TopUps == 0 {
		st.idleAtLull = 0
		return
	}
	if p.demand.none() {
		st.idleAtLull = max(st.idleAtLull, idle)
	}
	restart := noneWait || !p.demand.none() && 2*p.demand.size() <= record.TopUpDemand
	if st.idleAtLull > 0 {
		settledAt := p.figureChangedAt.Add(p.SettleTime)
		s.head.awaitDemand(settledAt)
		if wentToWork := idle < st.idleAtLull; wentToWork || !p.figureAskedAt.Before(settledAt) {
			st.idleAtLull, restart = 0, restart || wentToWork || p.demand.none()
		}
	}
	if restart {
		record.TopUps, record.TopUpDemand = 0, 0
	}
}

func (s *sizer) raiseUnused(p *pool, detail string) {
	s.raise(ReasonNodesUnused, p.subject(), strings.Join(append([]string{detail}, p.reported.Remarks...), "; "))
}

func describeStall(p *pool) string {
	idle := units.Counted(p.idle.size, "node")
	if p.stall.exhausted {
		return fmt.Sprintf("the head still asks for %s after %d top-ups, with %s idle; look for a job that these machines cannot run", p.demand, p.record.TopUps, idle)
	}
	return fmt.Sprintf("the head asks for %s, of which the pool gets only a part, and keeps %s idle for that; look for a job that is too large", p.demand, idle)
}

// longestIdleSince goes by the order of the set, in which nodes stand as they fell idle.
func longestIdleSince(p *pool) time.Time {
	for n := range p.idle.all() {
		since, _ := n.IdleClock()
		return since
	}
	return never
}
