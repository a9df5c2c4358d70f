package grow

import (
	"cmp"
	"iter"
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// deficit is what a pool is short of, and how much of that it may borrow now.
type deficit struct {
	// lack is the demand that no node held or on its way will serve.
	lack need
	// isAhead is set if the lack is of upcoming jobs only.
	isAhead bool
	// These count machines. Each new one counts against them all.
	belowLeases, belowMinimum, belowSpares, replacements int

	// slots and cores are the room left under the pool's maximum.
	slots, cores int
	// atOnce is how many more nodes may be provisioning.
	atOnce int
	// blocked says why the pool takes no offer though it is short.
	blocked heartbeat.Reason
	// swapping is set while the pool would give an idle node for a better machine.
	swapping bool
	// wantsLargest is set for the last try at jobs that no machine so far has started.
	wantsLargest bool
}

func computeDeficit(p *pool, cover coverage, totalRoom int) deficit {
	d := deficit{
		lack:         cover.lack,
		belowLeases:  max(0, p.leasesLack-len(p.pretended)),
		belowMinimum: max(0, p.bound.MinNodes-p.counts.serving-len(p.pretended)),
		belowSpares:  max(0, p.bound.Spares-cover.spares),
		slots:        min(totalRoom, p.bound.MaxNodes-p.counts.held-len(p.pretended)),
		cores:        p.bound.MaxCores - p.counts.heldCores,
		atOnce:       p.MaxProvisioning - p.counts.provisioning,
		wantsLargest: p.record.TopUps >= maxTopUps,
	}
	for _, m := range p.pretended {
		d.cores -= m.cores
	}
	if p.isProbing() {
		d.atOnce = 1 - p.counts.provisioning
	}
	return d
}

func (d *deficit) isShort() bool { return !d.lack.none() || d.isBelowStanding() }

func (d *deficit) hasRoom() bool { return d.slots > 0 && d.cores > 0 }

// queuedLack leaves out what is lacking for upcoming jobs.
func (d *deficit) queuedLack() need {
	if d.isAhead {
		return need{}
	}
	return d.lack
}

// isBelowStanding reports whether the pool lacks a machine of whatever size.
func (d *deficit) isBelowStanding() bool { return d.standing() > 0 }

func (d *deficit) standing() int {
	return max(d.belowLeases, d.belowMinimum, d.belowSpares, d.replacements)
}

func (d *deficit) canUse(m machine) bool { return d.isBelowStanding() || d.lack.canUse(m) }

func (d *deficit) takesOffers() bool { return d.isShort() && (d.blocked == "" || d.swapping) }

// purpose says what the pool is short for, above all.
func (d *deficit) purpose() heartbeat.Reason { return d.purposeOf(!d.lack.none()) }

func (d *deficit) purposeOf(servesLack bool) heartbeat.Reason {
	switch {
	case servesLack && d.isAhead:
		return ReasonUpcoming
	case servesLack:
		return ReasonDemand
	case d.belowLeases > 0:
		return ReasonLease
	case d.belowMinimum > 0:
		return ReasonMinimum
	case d.replacements > 0:
		return ReasonRecycle
	}
	return ReasonSpare
}

func (d *deficit) String() string {
	if !d.lack.none() {
		return "short of " + d.lack.String()
	}
	return "short of " + units.Counted(d.standing(), "node")
}

// fill counts one more machine against the deficit, and says what it is for.
func (d *deficit) fill(m machine) heartbeat.Reason {
	servesLack := d.lack.canUse(m)
	why := d.purposeOf(servesLack)
	d.belowLeases, d.belowMinimum, d.replacements = max(0, d.belowLeases-1), max(0, d.belowMinimum-1), max(0, d.replacements-1)
	if servesLack {
		d.lack = d.lack.servedBy(m)
	} else {
		d.belowSpares = max(0, d.belowSpares-1)
	}
	return why
}

// take is fill for a machine that also uses up room.
func (d *deficit) take(m machine) heartbeat.Reason {
	d.slots--
	d.atOnce--
	d.cores -= m.cores
	return d.fill(m)
}

// coverage is how far a pool's own nodes go towards its demand.
type coverage struct {
	lack need
	// spares counts the free nodes that are left over.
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

// isSortedByCores spares the usual pool, whose machines are alike, a copy of them all in each round.
func isSortedByCores(all iter.Seq[supply]) bool {
	last := 0
	for s := range all {
		if s.cores < last {
			return false
		}
		last = s.cores
	}
	return true
}

// coverDemand lets the pool's arriving and idle nodes, but for some, serve a demand.
func coverDemand(p *pool, demand need, except []*node) coverage {
	cover := coverage{lack: demand}
	if demand.none() && p.bound.Spares == 0 {
		return cover
	}
	all := supplies(p, except)
	if (demand.nodes > 0 || demand.sockets > 0) && !isSortedByCores(all) {
		// Offers are chosen the same way, so the two sums agree.
		all = slices.Values(slices.SortedStableFunc(all, func(a, b supply) int { return cmp.Compare(a.cores, b.cores) }))
	}
	var passedOver []supply
	for s := range all {
		if len(cover.lack.jobs) > 0 && !cover.lack.canUse(s.machine) {
			// A small machine may be of use to a job only once a large one has taken part of it.
			passedOver = append(passedOver, s)
		} else {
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
