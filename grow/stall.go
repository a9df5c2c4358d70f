package grow

import (
	"fmt"
	"slices"
	"time"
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

type stall struct {
	// since is when idle nodes alone began to cover the demand.
	since     time.Time
	exhausted bool
	// idleAtLull counts the idle nodes when the demand last vanished, until that is judged.
	idleAtLull int
}

// wroteOff rests on saved times only, so that a restart does not use up a top-up.
func (p *pool) wroteOff(n *node) bool { return n.Since.Before(p.record.ToppedUpAt) }

// watchStall reports whether it changed which idle nodes count.
func (c *Core) watchStall(p *pool, lack need) bool {
	s, census, record := &p.stall, &p.census, &p.record
	if !c.demandKnown() || c.hasUnseenNodes(p) {
		s.since = time.Time{}
		return false
	}
	if c.lullIsReal(p) || 2*p.demand.size() <= record.TopUpDemand && !p.demand.none() {
		record.TopUps, record.TopUpDemand, s.exhausted = 0, 0, false
	}
	switch {
	case len(census.idle)+len(census.arriving) == 0:
		*s, record.TopUps, record.TopUpDemand, record.ToppedUpAt = stall{}, 0, 0, time.Time{}
		return false
	case p.demand.none():
		s.since, record.ToppedUpAt = time.Time{}, time.Time{}
		return false
	}
	if s.exhausted {
		c.raise(nodesUnused, p.subject(), fmt.Sprintf(
			"the head still asks for %s after %d top-ups, with %s idle; look for a job that these machines cannot run",
			p.demand, record.TopUps, counted(census.readyIdle, "node")))
	}

	if !lack.none() {
		c.reportIdleWait(p)
	}

	if !lack.none() || census.coming > 0 || s.exhausted {
		s.since = time.Time{}
		return false
	}
	if s.since.IsZero() {
		s.since = c.now
	}
	wait := p.SettleTime << (record.TopUps % maxTopUps)
	if !c.stillIdleAt(p, s.since.Add(wait)) {
		return false
	}

	if record.TopUps >= maxTopUps {
		*s, record.ToppedUpAt = stall{exhausted: true}, time.Time{}
		c.plan.Wake = c.now
		return true
	}
	*s, record.ToppedUpAt = stall{}, c.now
	if record.TopUps++; record.TopUps == 1 {
		record.TopUpDemand = p.demand.size()
	}
	c.tell(Noticed, toppedUp, p.subject(), fmt.Sprintf("the head still asks for %s after %s with %s idle; top-up %d of %d",
		p.demand, span(wait), counted(len(census.idle), "node"), record.TopUps, maxTopUps))
	return true
}

// lullIsReal tells a demand that was met or withdrawn from one that a reply left
// out: it stays away for the settle time, or idle nodes go to work.
func (c *Core) lullIsReal(p *pool) bool {
	s, idleNow := &p.stall, p.census.readyIdle
	if p.record.TopUps == 0 {
		s.idleAtLull = 0
		return false
	}
	if p.demand.none() {
		s.idleAtLull = max(s.idleAtLull, idleNow)
	}
	if s.idleAtLull == 0 {
		return false
	}
	wentToWork, settledAt := idleNow < s.idleAtLull, p.demandChangedAt.Add(p.SettleTime)
	if !wentToWork && (!c.due(settledAt) || c.demand.readAt.Before(settledAt)) {
		return false
	}
	s.idleAtLull = 0
	return wentToWork || p.demand.none()
}

// reportIdleWait tells of nodes that are kept idle for a demand which the pool cannot make up.
func (c *Core) reportIdleWait(p *pool) {
	if len(p.census.idle) == 0 || p.wantingSince.IsZero() || p.stall.exhausted || p.record.Paused || c.saves.err != nil {
		return
	}
	idleSince, _ := p.census.idle[0].IdleClock()
	if c.due(later(p.wantingSince, idleSince).Add(p.IdleTimeout)) {
		c.raise(nodesUnused, p.subject(), fmt.Sprintf(
			"the head asks for %s, of which the pool gets only a part, and keeps %s idle for that; look for a job that is too large",
			p.demand, counted(len(p.census.idle), "node")))
	}
}

// stillIdleAt reports whether the demand and the idle nodes were both confirmed after the deadline.
func (c *Core) stillIdleAt(p *pool, deadline time.Time) bool {
	if !c.due(deadline) || c.demand.readAt.Before(deadline) || len(p.census.idle) == 0 {
		return false
	}
	confirmed := true
	for _, n := range p.census.idle {
		confirmed = c.lookedSince(n, deadline) && confirmed
	}
	return confirmed
}

// keepForDemand marks the idle nodes that must stay, and returns their number.
func (c *Core) keepForDemand(p *pool, lack need) int {
	if p.demand.none() {
		return 0
	}
	// While capacity is being gathered for a bare figure, its job may need every idle node.
	keepAll := p.demand.hasTotals() && !p.stall.exhausted && (!lack.none() || p.census.coming > 0 || p.record.TopUps > 0 || !p.record.ToppedUpAt.IsZero())
	// Otherwise it needs no more than it and its top-ups could have borrowed.
	covers, rest, kept := 1+maxTopUps, p.demand, 0
	for _, n := range slices.Backward(p.census.idle) {
		// An idle node that has taken a job since must not hide a new demand.
		c.lookedSince(n, p.demandChangedAt)
		if rest.none() {
			covers, rest = covers-1, p.demand
		}
		if keepAll || covers > 0 && rest.serve(machineOf(n)) || !p.demand.hasTotals() && n.Notes.neededAt.Equal(c.now) {
			n.Notes.neededAt, n.Notes.waitedAt = c.now, n.ReadAt()
			kept++
		}
	}
	return kept
}
