package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

func (c *Core) stepClosing(n *node) {
	c.watch(n)
	task := &n.Notes.task
	overdueAt := n.StateClock().Add(n.Notes.pool.HeartbeatTimeout)

	if !n.TaskEnded {
		v := c.judge(n)
		switch {
		case isForced(n):
		case n.ReadAt().IsZero():
			return
		case v.why == "":
			// As when an administrator puts the node online between two attempts.
			c.drain(n, backInUse, false, describe(n.Entry()))
			return
		case !c.lookedSince(n, confirmedAgainAt(n, v)):
			return
		}
		c.kill(n)
		if !task.unreachable {
			// The entry stays for now: while the services run, it would only come back.
			if c.due(overdueAt) {
				c.raise(killUnconfirmed, about(n), "the kill is repeated until Mesos reports the end")
			}
			return
		}
	}

	if !c.current(n) || n.Notes.sighted {
		return
	}
	gone := n.Entry().Phase == hpcclient.Missing
	switch {
	case !n.TaskEnded && c.due(overdueAt):
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = r.OwnsEntry && !gone })
		c.move(n, heartbeat.Closed, taskUnreachable, "")
	case n.TaskEnded && gone:
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = false })
		c.move(n, heartbeat.Closed, returned, "held for "+span(c.now.Sub(n.BorrowedAt)))
	case n.TaskEnded && c.due(overdueAt):
		c.move(n, heartbeat.Closed, entryStuck, describe(n.Entry()))
	default:
		c.removeEntry(n)
	}
}

// confirmedAgainAt is zero while the verdict that closed the node stands unbroken.
// After a restart, or a look that differs, it must be reached afresh.
func confirmedAgainAt(n *node, v verdict) time.Time {
	if n.SteadyClock().Before(n.Since) {
		return time.Time{}
	}
	return v.confirmAt
}

func isForced(n *node) bool { return n.Departure.Force && !n.Departure.By.After(n.Since) }

// removeEntry takes the next step towards an empty head. Services can outlive
// their task, so a node that still works is drained like any other.
func (c *Core) removeEntry(n *node) {
	entry := n.Entry()
	failed := entry.Health == hpcclient.Failed
	switch {
	case entry.Silent() || entry.Phase == hpcclient.Removing:
	case entry.Phase == hpcclient.Online && (!failed || n.Notes.order.step != hpcclient.Drain):
		// A head may refuse to remove an online node or to drain a dead one, so both are tried in turn.
		c.order(n, hpcclient.Drain)
	case failed || entry.Activity == hpcclient.Idle || !entry.InService() && entry.Activity != hpcclient.Busy:
		// Saved first, so that after a restart the entry's absence is known to be our doing.
		n.RuleOutJobs()
		c.order(n, hpcclient.Remove)
	}
}
