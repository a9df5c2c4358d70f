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
	// shortestSwapGap bounds the offers that a pool at its maximum asks for.
	shortestSwapGap = time.Minute
	// mostSwapped bounds the search, which chooses afresh for each node.
	mostSwapped = 64
)

type swaps struct {
	nextLook time.Time
	// leaving are the nodes of the last swap, which began at began.
	leaving []*node
	began   time.Time
}

// wantsSwap reports whether the pool should see offers even if it has no room for them.
func (c *Core) wantsSwap(p *pool) bool {
	s, w := &p.census, &p.want
	// A machine that is on its way out makes room already.
	isSettled := s.held == s.staying && s.ready > p.limits.MinNodes
	mayGrow := (w.blocked == "" || w.blocked == atMaximum) && c.demandKnown() && c.hasShrinkBudget(p)
	return !w.lack.none() && len(s.idle) > 0 && isSettled && mayGrow && !c.config.DryRun && c.due(p.swaps.nextLook) &&
		slices.ContainsFunc(s.idle, c.hasWaitedInVain)
}

// hasWaitedInVain reports whether an idle node got no job for the idle timeout, though its pool was short.
func (c *Core) hasWaitedInVain(n *node) bool {
	p := n.Notes.pool
	idleSince, _ := n.IdleClock()
	return !p.wantingSince.IsZero() && c.due(later(idleSince, p.wantingSince).Add(p.IdleTimeout))
}

// swap is for a pool that can take none of the candidates as it stands. It gives
// back the fewest of its smallest nodes that let it meet more of the demand.
func (c *Core) swap(p *pool, candidates []*lot) {
	p.want.swapping = false
	nodes := slices.DeleteFunc(slices.Clone(p.census.idle), func(n *node) bool { return !c.hasWaitedInVain(n) })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.Cores, b.Cores) })
	most := min(len(nodes), mostSwapped, p.MaxDraining-p.census.draining, p.census.ready-p.limits.MinNodes)

	without := p.want
	for i, n := range nodes[:most] {
		leaving := nodes[:i+1]
		without.lack = c.lackWithout(p, leaving)
		without.slots, without.cores = without.slots+1, without.cores+n.Cores
		if _, rest := choose(candidates, without); rest.lack.size() < p.want.lack.size() {
			for _, n := range leaving {
				c.drain(n, outgrown, p.shortfall())
			}
			p.swaps, c.plan.Wake = swaps{leaving: leaving, began: c.now}, c.now
			return
		}
	}
	p.swaps = swaps{nextLook: c.now.Add(max(p.IdleTimeout, shortestSwapGap))}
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
	return slices.ContainsFunc(p.swaps.leaving, holdsMachine) && !c.due(p.swaps.began.Add(shortestSwapGap))
}
