package grow

import (
	"github.com/hpcpool/hpcpool/heartbeat"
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
		isAhead:      cover.isAhead,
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
