package grow

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// supplied is what follows from a pool's arriving and idle nodes. It takes a walk over
// them, and so is worked out again only when one of them, or what is asked of them, has changed.
type supplied struct {
	from     supplyInputs
	demand   need
	upcoming upcoming

	cover coverage
	// kept are the idle nodes that must stay.
	kept []*node
	// idleReadAt is the oldest of the idle nodes' last reads.
	idleReadAt time.Time
}

type supplyInputs struct {
	recounts, spares, pretended, topUps int
	toppedUpAt                          time.Time
	exhausted                           bool
}

// followSupply reports whether anything had to be worked out.
func (p *pool) followSupply() bool {
	was := &p.supplied
	from := supplyInputs{p.recounts, p.bound.Spares, len(p.pretended), p.record.TopUps, p.record.ToppedUpAt, p.stall.exhausted}
	if from == was.from && p.demand.equal(was.demand) && p.upcoming.equal(was.upcoming) {
		return false
	}
	cover := coverDemand(p, p.demand, nil)
	cover, kept := planAhead(p, cover, keptForDemand(p, cover))
	*was = supplied{from: from, demand: p.demand, upcoming: p.upcoming, cover: cover, kept: kept, idleReadAt: never}
	if !p.demand.none() {
		for n := range p.idle.all() {
			if n.ReadAt().Before(was.idleReadAt) {
				was.idleReadAt = n.ReadAt()
			}
		}
	}
	return true
}

// awaitIdle asks for a read of each idle node from that time on, unless there is one.
func (s *sizer) awaitIdle(p *pool, from time.Time) {
	switch {
	case !p.supplied.idleReadAt.Before(from):
	case !s.reached(from):
		s.wakeAt(from)
	default:
		for n := range p.idle.all() {
			s.head.awaitNode(n, from)
		}
	}
}

// coverage is how far a pool's own nodes go towards its demand.
type coverage struct {
	lack need
	// isAhead is set if the lack is of upcoming jobs only.
	isAhead bool
	// spares counts the free nodes that are left over, up to the number that is wanted at least.
	spares int
	// packed are the idle nodes that jobs of known shape were placed on.
	packed []*node
}

// supplies yields what counts against the pool's demand, but for some idle nodes. The node is nil in a dry run.
func supplies(p *pool, except []*node) iter.Seq[supply] {
	return func(yield func(supply) bool) {
		for n := range p.arriving.all() {
			if !yield(supply{machineOf(n), n}) {
				return
			}
		}
		for _, host := range sortedKeys(p.pretended) {
			if !yield(supply{machine: p.pretended[host]}) {
				return
			}
		}
		for n := range p.idle.all() {
			if !p.wroteOff(n) && !slices.Contains(except, n) && !yield(supply{machineOf(n), n}) {
				return
			}
		}
	}
}

type supply struct {
	machine
	node *node
}

// coverDemand lets the pool's arriving and idle nodes, but for some, serve a demand.
func coverDemand(p *pool, demand need, except []*node) coverage {
	cover := coverage{lack: demand}
	if demand.none() && p.bound.Spares == 0 {
		return cover
	}
	isOfOneKind := one(demand.cores > 0)+one(demand.nodes > 0)+one(demand.sockets > 0) == 1 && len(demand.jobs) == 0
	if isOfOneKind && except == nil && len(p.pretended) == 0 && p.record.ToppedUpAt.IsZero() {
		// Any machine serves such a demand, so the sums tell what is lacking.
		if lack := demand.less(p.arriving.total).less(p.idle.total); p.bound.Spares == 0 || !lack.none() {
			return coverage{lack: lack}
		}
	}

	all := supplies(p, except)
	if demand.nodes > 0 || demand.sockets > 0 {
		// Offers are chosen the same way, so the two sums agree.
		all = slices.Values(slices.SortedStableFunc(all, func(a, b supply) int { return cmp.Compare(a.cores, b.cores) }))
	}
	var passedOver []supply
	for s := range all {
		switch {
		case cover.lack.none() && cover.spares >= p.bound.Spares:
			return cover
		case len(cover.lack.jobs) > 0 && !cover.lack.canUse(s.machine):
			// A small machine may be of use to a job only once a large one has taken part of it.
			passedOver = append(passedOver, s)
		default:
			cover.add(p, s)
		}
	}
	for _, s := range passedOver {
		cover.add(p, s)
	}
	for n := range p.idle.all() {
		if p.wroteOff(n) {
			cover.spares++
		}
	}
	return cover
}

func (cover *coverage) add(p *pool, s supply) {
	switch {
	case cover.lack.canUse(s.machine):
		cover.lack = cover.lack.servedBy(s.machine)
		if s.node != nil && !p.demand.hasTotals() && p.idle.has(s.node) {
			cover.packed = append(cover.packed, s.node)
		}
	case s.node == nil || s.node.Entry().Activity != hpcclient.Busy:
		cover.spares++
	}
}

// keptForDemand returns the idle nodes that must stay, from the newest on.
func keptForDemand(p *pool, cover coverage) []*node {
	if p.demand.none() {
		return nil
	}
	idle := slices.AppendSeq(make([]*node, 0, p.idle.size), p.idle.all())
	// While capacity is being gathered for a bare figure, its job may need every idle node.
	isGathering := !cover.lack.none() || p.counts.coming > 0 || p.record.TopUps > 0 || !p.record.ToppedUpAt.IsZero()
	if p.demand.hasTotals() && !p.stall.exhausted && isGathering {
		return idle
	}

	// Otherwise it needs no more than it and its top-ups could have borrowed.
	packed := make(map[*node]bool, len(cover.packed))
	for _, n := range cover.packed {
		packed[n] = true
	}
	kept, covers, rest := cover.packed, 1+maxTopUps, p.demand
	for _, n := range slices.Backward(idle) {
		if rest.none() {
			covers, rest = covers-1, p.demand
		}
		m := machineOf(n)
		isCover := covers > 0 && rest.canUse(m)
		if isCover {
			rest = rest.servedBy(m)
		}
		// One that the lack could use would be brought straight back.
		if (isCover || cover.lack.canUse(m)) && !packed[n] {
			kept = append(kept, n)
		}
	}
	return kept
}
