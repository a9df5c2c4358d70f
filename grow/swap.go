package grow

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// A stalled pool may have no room for the machines that its demand needs. It
// then takes offers all the same, and gives back idle nodes whose room they fill better.

const (
	// swapSearch is the least time for which offers flow. It covers reading the machines' sizes and names.
	swapSearch = 10 * time.Second
	// mostSwapped bounds the work of a round, which chooses afresh for each node.
	mostSwapped = 64
)

func (s *sizer) maySwap(p *pool) bool {
	// A machine that is on its way out makes room already.
	isSettled := p.counts.held == p.counts.staying && p.counts.ready > p.floor()
	mayGrow := p.deficit.blocked == "" || p.deficit.blocked == ReasonAtMaximum
	return !p.deficit.queuedLack().none() && isSettled && mayGrow && !s.policy.DryRun && p.stall.swaps < maxSwaps
}

// isMakingRoom holds for the moments in which a swap has freed only part of its
// room, which the pool would fill with small machines again.
func (s *sizer) isMakingRoom(p *pool) bool {
	return slices.ContainsFunc(p.stall.swapped, func(n *node) bool { return holdsMachine(n) && !s.reached(overdueAt(n)) })
}

// trySwap is for a pool that can take none of the candidates as it stands.
func (a *allocator) trySwap(p *pool, candidates []*candidate) (departures []departure) {
	untried := slices.DeleteFunc(withoutFailed(candidates), func(c *candidate) bool { return p.stall.tried[c.name] })
	leaving, coming := bestSwap(p, untried, a.now)
	a.head.startChecks(coming)
	if slices.ContainsFunc(coming, func(c *candidate) bool { return !c.check.isClear() }) {
		holdBriefly(candidates)
		return nil
	}
	for _, n := range leaving {
		departures = append(departures, departure{n, heartbeat.Departure{}, ReasonOutgrown, p.deficit.String()})
	}
	if len(leaving) > 0 {
		p.stall.swapped, p.stall.swaps, p.deficit.swapping = leaving, p.stall.swaps+1, false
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
		return now.Sub(since) < p.IdleTimeout || n.Lease != ""
	})
	most := min(len(nodes), mostSwapped, p.MaxDraining-p.counts.draining, p.counts.ready-p.floor())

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
	lack := coverDemand(p, p.demand, nodes).lack
	for _, n := range nodes {
		// The head's figure is taken to be net of a node that was written off.
		switch {
		case !p.wroteOff(n) || !p.demand.hasTotals():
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
