package grow

import (
	"cmp"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// want is what a pool is short of, and how much of that it may borrow now.
type want struct {
	// lack is the demand that no node held or on its way will serve.
	lack need
	// belowMinimum and belowSpares count machines.
	belowMinimum, belowSpares int

	// slots and cores are the room left under the pool's maximum.
	slots, cores int
	// atOnce is how many more nodes may be provisioning.
	atOnce int
	// blocked says why the pool takes no offer though it is short.
	blocked reason
	// swapping is set while the pool would give an idle node for a better machine.
	swapping bool

	// surplus is how many idle nodes the minimum and the spares can do without.
	surplus int
}

func (w *want) short() bool { return !w.lack.none() || w.belowStanding() }

// belowStanding reports whether the minimum or the spares lack a machine, of whatever size.
func (w *want) belowStanding() bool { return w.belowMinimum > 0 || w.belowSpares > 0 }

func (w *want) canUse(m machine) bool { return w.belowStanding() || w.lack.canUse(m) }

// purpose says what the pool is short for, above all.
func (w *want) purpose() reason {
	switch {
	case !w.lack.none():
		return forDemand
	case w.belowMinimum > 0:
		return forMinimum
	}
	return forSpare
}

func (w *want) open() bool { return w.short() && (w.blocked == "" || w.swapping) }

// fill counts one more machine towards the want, and says what it is for.
func (w *want) fill(m machine) reason {
	why := forSpare
	if w.belowMinimum > 0 {
		why = forMinimum
		w.belowMinimum--
	}
	if w.lack.serve(m) {
		return forDemand
	}
	w.belowSpares = max(0, w.belowSpares-1)
	return why
}

// take is fill for a machine that also uses up room.
func (w *want) take(m machine) reason {
	w.slots--
	w.atOnce--
	w.cores -= m.cores
	return w.fill(m)
}

// supplied is a machine that counts against demand.
type supplied struct {
	machine
	// free machines can serve as spares if the demand does not need them.
	free bool
	// idle is the node, if it is an idle one.
	idle *node
}

// weigh sets the pool's demand against what it has.
func (c *Core) weigh(p *pool) {
	c.reviewDeferral(p)
	s := &p.census
	lack, spares := p.demand, s.readyIdle
	if !p.demand.none() || p.limits.Spares > 0 {
		lack, spares = c.absorb(p, nil)
	}
	if c.watchStall(p, lack) {
		lack, spares = c.absorb(p, nil)
	}
	kept := c.keepForDemand(p, lack)

	p.want = want{
		lack:         lack,
		belowMinimum: max(0, p.limits.MinNodes-s.members-len(p.pretended)),
		belowSpares:  max(0, p.limits.Spares-spares),
		surplus:      min(s.ready-p.limits.MinNodes, s.readyIdle-kept-p.limits.Spares),
	}
	c.restrain(p)
	p.want.swapping = c.looksForSwap(p)
}

// absorb lets the pool's arriving and idle nodes, but for some, serve its demand.
// It returns what is left of the demand, and how many free nodes are left over.
func (c *Core) absorb(p *pool, except []*node) (lack need, spares int) {
	supply := slices.Grow(p.supply[:0], len(p.census.arriving)+len(p.pretended)+len(p.census.idle))
	p.supply = supply
	for _, n := range p.census.arriving {
		supply = append(supply, supplied{machine: machineOf(n), free: n.Entry().Activity != hpcclient.Busy})
	}
	for _, host := range sortedKeys(p.pretended) {
		supply = append(supply, supplied{machine: p.pretended[host], free: true})
	}
	for _, n := range p.census.idle {
		if p.wroteOff(n) {
			spares++
		} else if !slices.Contains(except, n) {
			supply = append(supply, supplied{machine: machineOf(n), free: true, idle: n})
		}
	}

	lack = p.demand
	if lack.nodes > 0 || lack.sockets > 0 {
		// Offers are chosen the same way, so the two sums agree.
		slices.SortStableFunc(supply, func(a, b supplied) int { return cmp.Compare(a.cores, b.cores) })
	}
	serves := func(m supplied) bool {
		served := lack.serve(m.machine)
		if served && m.idle != nil && !p.demand.hasTotals() {
			// On its own it might be of no use to the job, and so not be kept.
			m.idle.Notes.neededAt = c.now
		}
		return served
	}
	if supply = slices.DeleteFunc(supply, serves); len(lack.jobs) > 0 {
		// A small machine may be of use to a job only once a large one has taken part of it.
		supply = slices.DeleteFunc(supply, serves)
	}
	for _, m := range supply {
		if m.free {
			spares++
		}
	}
	return lack, spares
}

// restrain works out the room under the pool's limits, and what blocks growth.
func (c *Core) restrain(p *pool) {
	w, s := &p.want, &p.census
	w.slots, w.cores = p.limits.MaxNodes-s.held, p.limits.MaxCores-s.heldCores
	for _, m := range p.pretended {
		w.slots--
		w.cores -= m.cores
	}
	w.atOnce = p.MaxProvisioning - s.provisioning

	isProbing := p.record.Failures >= failuresBeforeProbing
	if isProbing {
		w.atOnce = 1 - s.provisioning
		c.raise(probing, p.subject(), counted(p.record.Failures, "setup")+" failed in a row; the last was "+p.record.LastFailure)
	}

	switch {
	case p.record.Paused:
		w.blocked = paused
	case w.slots <= 0 || w.cores <= 0 || c.isMakingRoom(p):
		w.blocked = atMaximum
	case !c.demandKnown():
		w.blocked = demandUnknown
	case c.hasUnseenNodes(p):
		w.blocked = nodesUnknown
	case c.saves.err != nil:
		w.blocked = stateUnsaved
	case !c.mesos.connected:
		w.blocked = mesosDown
	case isProbing && (w.atOnce <= 0 || !c.due(p.record.NextProbe)):
		w.blocked = probing
	case w.atOnce <= 0 || w.atOnce < p.gathering.size && s.provisioning > 0:
		w.blocked = rampLimit
	case !c.due(p.gathering.restTill):
		w.blocked = notEnough
	}
}

// hasUnseenNodes reports whether the pool might have idle nodes that it does
// not know of, as it does just after a restart.
func (c *Core) hasUnseenNodes(p *pool) bool {
	return c.looks.sweptAt.IsZero() && p.census.joined > 0
}
