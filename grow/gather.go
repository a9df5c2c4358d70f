package grow

import (
	"slices"
	"time"
)

// gathering follows the attempts at all-or-nothing growth.
type gathering struct {
	since time.Time
	// restTill gives other tenants a turn after an attempt that failed.
	restTill time.Time
	// size is that of a launch which waits for other setups to end.
	size int
}

// gather holds a partial set of offers in the hope of the rest, for a bounded time.
func (c *Core) gather(p *pool, lots []*lot) {
	if len(lots) == 0 {
		p.gathering.since = time.Time{}
		return
	}
	if p.gathering.since.IsZero() {
		p.gathering.since = c.now
	}
	until := p.gathering.since.Add(p.GatherTime)
	// A dry run must not keep machines from a live controller.
	givenUp := c.config.DryRun || c.due(until)
	for _, l := range lots {
		// A lot that another pool has held before gets no second term, or two could hold it for ever.
		end := slices.MinFunc([]time.Time{until, l.heldSince.Add(p.GatherTime + longestHold)}, time.Time.Compare)
		if l.chosen = !givenUp && !c.due(end); l.chosen {
			l.holdUntil = later(l.holdUntil, end)
		}
	}
	if givenUp {
		p.gathering = gathering{restTill: c.now.Add(p.GatherTime)}
		p.want.blocked = notEnough
	}
}
