package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

func drainOverdueAt(n *node) time.Time { return n.StateClock().Add(n.Notes.pool.HeartbeatTimeout) }

func (c *Core) stepDraining(n *node) {
	c.watch(n)
	entry := n.Entry()
	if c.current(n) {
		c.confirmResume(n)
		if why := c.drainVerdict(n); why != "" && c.saves.err == nil {
			c.release(n, why, describe(entry))
			return
		}
	}

	if c.due(drainOverdueAt(n)) && n.MayHoldJob() {
		if entry.Silent() {
			c.raiseBusyMissing(n)
		} else {
			c.raise(drainOverdue, about(n), describe(entry)+"; it is kept until its job ends")
		}
	}
	if entry.Phase == heartbeat.Online || entry.Phase == heartbeat.Starting || needsBlindDrain(n) {
		c.order(n, Drain)
	}
}

// needsBlindDrain reports whether a node that the head leaves out has yet to be
// told to drain. If the head still knows it, that stops new jobs landing there.
func needsBlindDrain(n *node) bool {
	return n.Entry().Phase == heartbeat.Missing && n.Claimed && n.Exposed && !drainTried(n)
}

func drainTried(n *node) bool {
	return n.Notes.order.step == Drain && n.Notes.order.doneAt.After(n.Since)
}

// drainVerdict is the second look: it says why the node's task may now be
// killed, or nothing. It is given a current entry.
func (c *Core) drainVerdict(n *node) reason {
	p, entry := n.Notes.pool, n.Entry()
	deadSince, dead := n.DeadClock()
	idleSince, isIdle := n.IdleClock()
	switch {
	case c.isEmpty(n):
		return drained
	case entry.Silent() && !n.Exposed && !n.Claimed:
		return neverJoined
	case p.DrainTimeout > 0 && c.lookedSince(n, n.StateClock().Add(p.DrainTimeout)):
		return drainTimeout
	case dead && c.isBeyondHope(n, deadSince):
		return unhealthy
	case !dead && isIdle && c.lookedSince(n, idleSince.Add(p.HeartbeatTimeout)):
		return stuckDrain
	}
	return ""
}

// isBeyondHope reports whether a node that looks dead has done so for long
// enough, and was told to take no job should it wake up.
func (c *Core) isBeyondHope(n *node, deadSince time.Time) bool {
	p, entry := n.Notes.pool, n.Entry()
	if entry.Silent() && n.MayHoldJob() || p.braked && n.Reason != provisionTimeout {
		return false
	}
	toldToDrain := drainTried(n) || entry.Phase != heartbeat.Online && !needsBlindDrain(n)
	return toldToDrain && c.lookedSince(n, deadSince.Add(p.HeartbeatTimeout))
}

// isEmpty reports whether the node has no job and can get none.
func (c *Core) isEmpty(n *node) bool {
	entry := n.Entry()
	if entry.Silent() || entry.InService() || entry.Activity != heartbeat.Idle {
		return false
	}
	// An order to go online that was never seen to work may yet do so.
	lastAsked := later(n.StateClock(), n.Notes.order.resumedAt)
	return !n.Resuming || c.lookedSince(n, lastAsked.Add(n.Notes.pool.SettleTime))
}

// release is the only way into Closing for a node whose task is alive.
func (c *Core) release(n *node, why reason, detail string) {
	n.RuleOutJobs()
	c.move(n, heartbeat.Closing, why, detail)
}
