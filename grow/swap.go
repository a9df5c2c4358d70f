package grow

import (
	"cmp"
	"slices"
	"time"
)

// A pool at its maximum keeps its idle nodes for the demand. If they are too
// small for it, the job would wait for ever. So now and then the pool looks at
// what is on offer, and gives back nodes whose room other machines fill better.

const (
	// swapLook is how long offers flow. It covers reading the machines' sizes and names.
	swapLook = 10 * time.Second
	// shortestSwapGap lets one swap end before the next look, and bounds the offers asked for.
	shortestSwapGap = time.Minute
	longestSwapGap  = 6 * time.Hour
	// mostSwapped bounds the search, which chooses afresh for each node.
	mostSwapped = 64
)

type swaps struct {
	nextLook, lookEnds time.Time
	// leaving are the nodes of the last swap, until it is judged. The pool held coresBefore then.
	leaving     []*node
	coresBefore int
	// futile counts the swaps in a row that left the pool no larger.
	futile int
}

// looksForSwap reports whether the pool should see offers even if it has no room for them.
func (c *Core) looksForSwap(p *pool) bool {
	s := &p.swaps
	if !c.maySwap(p) || !c.due(s.nextLook) {
		s.lookEnds = time.Time{}
		return false
	}
	gap := max(p.IdleTimeout, shortestSwapGap)
	if s.leaving != nil {
		if s.leaving = nil; p.census.heldCores <= s.coresBefore {
			s.futile++
			c.restFromSwaps(p, doubled(gap, 2*s.futile, longestSwapGap))
			return false
		}
		s.futile = 0
	}
	if s.lookEnds.IsZero() {
		s.lookEnds, c.role(p.Role).filtered = c.now.Add(swapLook), true
	}
	if c.due(s.lookEnds) {
		c.restFromSwaps(p, gap)
		return false
	}
	return true
}

func (c *Core) restFromSwaps(p *pool, rest time.Duration) {
	p.swaps.lookEnds, p.swaps.nextLook = time.Time{}, c.now.Add(rest)
	c.due(p.swaps.nextLook)
}

func (c *Core) maySwap(p *pool) bool {
	s, w := &p.census, &p.want
	// A machine that is on its way out makes room already.
	isSettled := s.held == s.staying && s.ready > p.limits.MinNodes
	mayGrow := (w.blocked == "" || w.blocked == atMaximum) && c.demandKnown() && c.hasShrinkBudget(p)
	if w.lack.none() || len(s.idle) == 0 || !isSettled || !mayGrow || c.config.DryRun || p.wantingSince.IsZero() {
		return false
	}
	return c.due(p.wantingSince.Add(p.IdleTimeout)) && slices.ContainsFunc(s.idle, c.hasWaitedInVain)
}

func (c *Core) hasWaitedInVain(n *node) bool {
	idleSince, _ := n.IdleClock()
	return c.due(idleSince.Add(n.Notes.pool.IdleTimeout))
}

// swap is for a pool that can take none of the candidates as it stands.
func (c *Core) swap(p *pool, candidates []*lot) {
	leaving, coming := c.bestSwap(p, withoutFailed(candidates))
	unchecked := slices.DeleteFunc(coming, c.nameChecked)
	switch {
	case len(unchecked) > 0:
		holdBriefly(candidates)
	case len(leaving) > 0:
		for _, n := range leaving {
			c.drain(n, outgrown, false, p.shortfall())
		}
		p.swaps.leaving, p.swaps.coresBefore, p.want.swapping = leaving, p.census.heldCores, false
		c.restFromSwaps(p, shortestSwapGap)
		c.plan.Wake = c.now
	}
}

// bestSwap returns the fewest of the pool's smallest nodes whose room meets the most of its demand.
func (c *Core) bestSwap(p *pool, candidates []*lot) (leaving []*node, coming []*lot) {
	if len(candidates) == 0 {
		return nil, nil
	}
	nodes := slices.DeleteFunc(slices.Clone(p.census.idle), func(n *node) bool { return !c.hasWaitedInVain(n) })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.Cores, b.Cores) })
	most := min(len(nodes), mostSwapped, p.MaxDraining-p.census.draining, p.census.ready-p.limits.MinNodes)

	without, least := p.want, p.want.lack.size()
	for i, n := range nodes[:most] {
		without.lack = c.lackWithout(p, nodes[:i+1])
		without.slots, without.cores = without.slots+1, without.cores+n.Cores
		chosen, rest := choose(candidates, without)
		if rest.lack.size() < least && (p.GatherTime == 0 || rest.lack.none()) {
			leaving, coming, least = nodes[:i+1], chosen, rest.lack.size()
		}
	}
	return leaving, coming
}

// lackWithout returns what the pool would lack if it had none of those idle nodes.
func (c *Core) lackWithout(p *pool, nodes []*node) need {
	lack, _ := c.absorb(p, nodes)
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

// isMakingRoom holds for the moments in which a swap has freed only part of its
// room, which the pool would fill with small machines again.
func (c *Core) isMakingRoom(p *pool) bool {
	return slices.ContainsFunc(p.swaps.leaving, holdsMachine) && !c.due(p.swaps.nextLook)
}
