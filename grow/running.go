package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func (c *Core) stepRunning(n *node) {
	if c.leaveForMaintenance(n) {
		return
	}
	if n.Resuming || !c.due(settledAt(n)) {
		c.watch(n)
	}
	if since, dead := n.DeadClock(); dead {
		c.judgeDead(n, since)
	} else if n.Resuming {
		c.resume(n)
	} else if since, isIdle := n.IdleClock(); isIdle {
		c.judgeIdle(n, since)
	} else if outOfService(n) && n.Entry().Activity == "" {
		// The head may never say more of it, and only a drain raises the alert.
		c.judgeIdle(n, n.SteadyClock())
	}
}

func (c *Core) judgeDead(n *node, since time.Time) {
	p := n.Notes.pool
	if !p.braked && c.lookedSince(n, since.Add(p.HeartbeatTimeout)) && c.hasShrinkBudget(p) && !c.looks.sweepSoon {
		c.drain(n, unhealthy, false, describe(n.Entry())+" for "+span(c.now.Sub(since)))
	}
}

// resume undoes a drain that was cancelled.
func (c *Core) resume(n *node) {
	if !c.current(n) {
		return
	}
	c.confirmResume(n)
	idleSince, isIdle := n.IdleClock()
	switch {
	case !n.Resuming:
	case isIdle && c.lookedSince(n, idleSince.Add(n.Notes.pool.HeartbeatTimeout)):
		c.drain(n, resumeTimeout, false, describe(n.Entry()))
	case n.Entry().Phase == hpcclient.Offline || n.Entry().Phase == hpcclient.Draining:
		c.order(n, hpcclient.Resume)
	}
}

func (c *Core) judgeIdle(n *node, since time.Time) {
	p := n.Notes.pool
	// A job that has just stopped asking for more needs a moment to start.
	deadline := later(since.Add(p.IdleTimeout), n.Notes.neededAt.Add(p.SettleTime))
	useful := n.Entry().Ready() && !isMisplaced(n)
	if !c.due(deadline) || n.Notes.neededAt.Equal(c.now) || useful && (p.want.surplus <= 0 || !c.demandKnown()) || !c.hasShrinkBudget(p) {
		return
	}
	// A node may have been kept long past its deadline, so its last look may be old.
	if !c.lookedSince(n, later(deadline, c.now.Add(-c.freshness()))) {
		return
	}
	if useful && !p.demand.none() && c.isSettling(n) {
		// It counts as arriving for that demand, and would only be brought back.
		return
	}
	detail := "no job for " + span(c.now.Sub(since))
	switch {
	case useful:
		p.want.surplus--
		c.drain(n, idle, true, detail)
	case isMisplaced(n):
		c.drain(n, leftGroup, false, detail)
	default:
		c.drain(n, takenOffline, false, detail+"; "+describe(n.Entry()))
	}
}

// freshness is the age up to which a look counts as "now", however slow the head is.
func (c *Core) freshness() time.Duration { return c.config.PollInterval + 2*c.looks.answerTook }

func (c *Core) hasShrinkBudget(p *pool) bool {
	return c.mayRelease(p) && p.census.draining < p.MaxDraining
}
