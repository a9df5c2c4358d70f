package grow

import (
	"cmp"
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// cancelDrains brings draining nodes back before anything new is borrowed.
func (c *Core) cancelDrains(p *pool) {
	if !c.demandKnown() || p.record.Paused {
		return
	}
	w, s := p.want, &p.census
	nodes, cores := s.staying, s.stayingCores
	for _, n := range s.recallable {
		if !w.canUse(machineOf(n)) || nodes >= p.limits.MaxNodes || cores+n.Cores > p.limits.MaxCores {
			continue
		}
		nodes, cores = nodes+1, cores+n.Cores
		// A busy node may have no room, so all come back at once rather than each after the last has settled.
		why := forDemand
		if !w.lack.canUse(machineOf(n)) || n.Entry().Activity != hpcclient.Busy {
			why = w.fill(machineOf(n))
		}
		n.Update(func(r *heartbeat.Record) { r.Resuming, r.WasInService, r.Departure = true, true, heartbeat.Departure{} })
		c.move(n, heartbeat.Running, why, "the drain is cancelled")
	}
}

// shrinkToLimits drains what the pool has beyond its maximum, the least useful first.
func (c *Core) shrinkToLimits(p *pool) {
	s := &p.census
	nodes, cores := s.staying, s.stayingCores
	over := func() bool { return nodes > p.limits.MaxNodes || cores > p.limits.MaxCores }
	if !over() || !c.mayRelease(p) {
		return
	}
	usefulness := func(n *node) int {
		switch {
		case n.MayHoldJob():
			return 2
		case n.Entry().Ready():
			return 1
		}
		return 0
	}
	staying := slices.DeleteFunc(slices.Clone(c.nodes.All()), func(n *node) bool { return n.Notes.pool != p || !isStaying(n) })
	slices.SortStableFunc(staying, func(a, b *node) int { return cmp.Compare(usefulness(a), usefulness(b)) })
	for _, n := range staying {
		why := overLimit
		switch {
		case !over(), c.leaving == nil && s.draining >= p.MaxDraining:
			return
		case n.State == heartbeat.Running && outOfService(n):
			// First, since a drain for any of the other reasons can be cancelled.
			why = takenOffline
		case c.leaving != nil:
			why = teardown
		case p.removed:
			why = poolRemoved
		}
		nodes, cores = nodes-1, cores-n.Cores
		c.drain(n, why, why != takenOffline, "")
	}
}
