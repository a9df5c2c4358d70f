package grow

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// A pool at its maximum keeps its idle nodes for the demand. If they are too
// small for it, the job would never start. So now and then the pool looks at
// what is on offer, and gives back nodes whose room other machines fill better.

const (
	// swapSearch is how long offers flow. It covers reading the machines' sizes and names.
	swapSearch = 10 * time.Second
	// shortestSwapGap lets one swap end before the next search, and bounds the offers asked for.
	shortestSwapGap = time.Minute
	longestSwapGap  = 6 * time.Hour
	// mostSwapped bounds the work of a search, which chooses afresh for each node.
	mostSwapped = 64
)

type swap struct {
	nextSearch, searchEnds time.Time
	// leaving are the nodes of the last swap, until it is judged. The pool held coresBefore then.
	leaving     []*node
	coresBefore int
	// futile counts the swaps in a row that left the pool no larger.
	futile int
}

// isMakingRoom holds for the moments in which a swap has freed only part of its
// room, which the pool would fill with small machines again.
func (sw *swap) isMakingRoom(now time.Time) bool {
	return now.Before(sw.nextSearch) && slices.ContainsFunc(sw.leaving, holdsMachine)
}

// reviewSwap has the pool see offers for a while, even though it has no room for them.
func (s *sizer) reviewSwap(p *pool) {
	sw, d := &p.swap, &p.deficit
	// A machine that is on its way out makes room already.
	isSettled := p.counts.held == p.counts.staying && p.counts.ready > p.bound.MinNodes
	mayGrow := (d.blocked == "" || d.blocked == ReasonAtMaximum) && s.head.isDemandKnown() && s.lifecycle.openGates(p)&mayShrink != 0
	s.wakeAt(sw.nextSearch)
	if d.lack.none() || !isSettled || !mayGrow || s.policy.DryRun || !s.reached(later(unusedAt(p), sw.nextSearch)) {
		sw.searchEnds = time.Time{}
		return
	}

	gap, wasFutile := max(p.IdleTimeout, shortestSwapGap), sw.leaving != nil && p.counts.heldCores <= sw.coresBefore
	switch {
	case wasFutile:
		*sw = swap{futile: sw.futile + 1, nextSearch: s.now.Add(doubled(gap, 2*(sw.futile+1), longestSwapGap))}
	case sw.searchEnds.IsZero():
		if sw.leaving != nil {
			sw.leaving, sw.futile = nil, 0
		}
		sw.searchEnds, p.afresh = s.now.Add(swapSearch), true
	case s.reached(sw.searchEnds):
		sw.searchEnds, sw.nextSearch = time.Time{}, s.now.Add(gap)
	}
	d.swapping = !sw.searchEnds.IsZero()
	s.wakeAt(later(sw.searchEnds, sw.nextSearch))
}

// trySwap is for a pool that can take none of the candidates as it stands.
func (a *allocator) trySwap(p *pool, candidates []*candidate) (departures []departure) {
	leaving, coming := bestSwap(p, withoutFailed(candidates), a.now)
	a.head.startChecks(coming)
	if slices.ContainsFunc(coming, func(c *candidate) bool { return !c.check.isClear() }) {
		holdBriefly(candidates)
		return nil
	}
	for _, n := range leaving {
		departures = append(departures, departure{n, heartbeat.Departure{}, ReasonOutgrown, p.deficit.String()})
	}
	if len(leaving) > 0 {
		p.swap = swap{leaving: leaving, coresBefore: p.counts.heldCores, futile: p.swap.futile, nextSearch: a.now.Add(shortestSwapGap)}
		p.deficit.swapping = false
	}
	return departures
}

// bestSwap returns the fewest of the pool's smallest nodes whose room meets the most of its demand.
func bestSwap(p *pool, candidates []*candidate, now time.Time) (leaving []*node, coming []*candidate) {
	if len(candidates) == 0 {
		return nil, nil
	}
	nodes := slices.SortedStableFunc(p.idle.all(), func(a, b *node) int { return cmp.Compare(a.Cores, b.Cores) })
	nodes = slices.DeleteFunc(nodes, func(n *node) bool {
		since, _ := n.IdleClock()
		return now.Sub(since) < p.IdleTimeout
	})
	most := min(len(nodes), mostSwapped, p.MaxDraining-p.counts.draining, p.counts.ready-p.bound.MinNodes)

	without, least := p.deficit, p.deficit.lack.size()
	for i, n := range nodes[:most] {
		without.lack = lackWithout(p, nodes[:i+1])
		without.slots, without.cores = without.slots+1, without.cores+n.Cores
		chosen, rest := choose(candidates, without)
		if rest.lack.size() < least && (p.GatherTime == 0 || rest.lack.none()) {
			leaving, coming, least = nodes[:i+1], chosen, rest.lack.size()
		}
	}
	return leaving, coming
}

// lackWithout returns what the pool would lack if it had none of those idle nodes.
func lackWithout(p *pool, nodes []*node) need {
	lack := coverDemand(p, nodes).lack
	for _, n := range nodes {
		// The head's figure is taken to be net of a node that was written off.
		switch {
		case !p.wroteOff(n):
		case p.demand.nodes > 0:
			lack.nodes++
		case p.demand.sockets > 0:
			lack.sockets += n.Sockets
		default:
			lack.cores += n.Cores
		}
	}
	return lack
}
