package grow

import (
	"slices"
	"time"
)

// bound is what limits a pool's size now, from all sources.
type bound struct {
	Limits
	// inForce leaves out the notices and the reclaims, which limit the borrowing before they are due.
	inForce Limits
	// window names the schedule window that is open, and until is when that or the notices may change.
	window string
	until  time.Time
	// notices are of windows that will lower a maximum. Theirs hold already.
	notices []Notice
}

// scheduledAt is the bound by the settings alone.
func (p *Pool) scheduledAt(at time.Time) bound {
	b := bound{Limits: p.Limits}
	if p.Schedule != nil {
		var noticesUntil time.Time
		b.Limits, b.window, b.until = p.Schedule.At(at, p.Limits)
		b.notices, noticesUntil = p.Schedule.Notices(at, p.Limits)
		b.until = earlier(b.until, noticesUntil)
	}
	b.inForce = b.Limits
	for _, notice := range b.notices {
		b.MaxNodes, b.MaxCores = min(b.MaxNodes, notice.Limits.MaxNodes), min(b.MaxCores, notice.Limits.MaxCores)
	}
	return b
}

func (pl *policy) boundAt(p *pool, now time.Time) bound {
	var b bound
	if !p.removed {
		b = p.scheduledAt(now)
	}
	b.MaxNodes = min(b.MaxNodes, pl.ceilingAt(p.Name, now))
	if pl.isClosing(p) {
		b.MaxNodes, b.MaxCores, b.Spares = 0, 0, 0
	}
	b.MinNodes = min(b.MinNodes, b.MaxNodes)
	return b
}

// isClosing reports whether the pool gives everything back.
func (pl *policy) isClosing(p *pool) bool { return p.removed || pl.teardown != nil }

func (p *pool) exceeds(limits Limits) bool {
	return p.counts.held > limits.MaxNodes || p.counts.heldCores > limits.MaxCores
}

// floor is the size that the pool's minimum and its leases ask for.
func (p *pool) floor() int { return min(max(p.bound.MinNodes, p.leasedNodes), p.bound.MaxNodes) }

// totalCap is the setting that caps all pools together.
func (pl *policy) totalCap() int {
	if pl.MaxTotalNodes == nil {
		return Unlimited
	}
	return *pl.MaxTotalNodes
}

// maxTotalAt is what the reclaims leave of that.
func (pl *policy) maxTotalAt(now time.Time) int { return min(pl.totalCap(), pl.ceilingAt("", now)) }

// totalRoom is how many more machines the cap on all pools leaves to this one. Room is
// set aside for the floors of higher priority, and those of equal priority come before demand.
func (pl *policy) totalRoom(p *pool, now time.Time) int {
	room, forEquals := min(pl.maxTotalAt(now), MostNodes), 0
	belowFloor := func(p *pool) int { return max(0, p.floor()-p.counts.held-len(p.pretended)) }
	for _, other := range pl.pools {
		room -= other.counts.held + len(other.pretended)
		if other.Priority > p.Priority {
			room -= belowFloor(other)
		} else if other.Priority == p.Priority && other != p {
			forEquals += belowFloor(other)
		}
	}
	return min(room, max(belowFloor(p), room-forEquals))
}

func (pl *policy) held() (machines int) {
	for _, p := range pl.pools {
		machines += p.counts.held
	}
	return machines
}

// priorities lists those of the pools, the lowest first.
func (pl *policy) priorities() (levels []int) {
	for _, p := range pl.pools {
		levels = append(levels, p.Priority)
	}
	slices.Sort(levels)
	return slices.Compact(levels)
}
