package grow

import (
	"github.com/hpcpool/hpcpool/heartbeat"
)

func (c *Core) stepClosing(n *node) {
	c.watch(n)
	task := &n.Notes.task
	overdueAt := n.StateClock().Add(n.Notes.pool.HeartbeatTimeout)

	if !n.TaskEnded {
		if c.backInUse(n) {
			c.drain(n, backInUse, describe(n.Entry()))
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

	if !c.current(n) {
		return
	}
	gone := n.Entry().Phase == heartbeat.Missing
	switch {
	case !n.TaskEnded && c.due(overdueAt):
		n.Amend(func(r *heartbeat.Record) { r.Claimed = r.Claimed && !gone })
		c.move(n, heartbeat.Closed, taskUnreachable, "")
	case n.TaskEnded && gone:
		n.Amend(func(r *heartbeat.Record) { r.Claimed = false })
		c.move(n, heartbeat.Closed, returned, "held for "+span(c.now.Sub(n.BorrowedAt)))
	case n.TaskEnded && c.due(overdueAt):
		c.move(n, heartbeat.Closed, entryStuck, describe(n.Entry()))
	default:
		c.removeEntry(n)
	}
}

// backInUse reports whether the verdict that allowed the kill has been
// overtaken, as when an administrator puts the node online between two attempts.
func (c *Core) backInUse(n *node) bool {
	if isForced(n) || n.LookedAt().IsZero() {
		return false
	}
	return n.MayHoldJob() || n.Entry().Ready() && n.Reason != stuckDrain
}

// isWrittenOff reports whether the entry shows only the job that was given up
// with the dead node. Some heads show it there until they requeue it.
func isWrittenOff(n *node, entry heartbeat.Entry) bool {
	return n.State == heartbeat.Closing && n.Reason == unhealthy && entry.Activity == heartbeat.Busy &&
		(entry.Health == heartbeat.Failed || entry.Phase == heartbeat.Removing)
}

func isForced(n *node) bool { return n.Reason == forced || n.Reason == drainTimeout }

// removeEntry takes the next step towards an empty head. Services can outlive
// their task, so a node that still works is drained like any other.
func (c *Core) removeEntry(n *node) {
	entry := n.Entry()
	failed := entry.Health == heartbeat.Failed
	switch {
	case entry.Silent() || entry.Phase == heartbeat.Removing:
	case entry.Phase == heartbeat.Online && (!failed || n.Notes.order.step != Drain):
		// A head may refuse to remove an online node or to drain a dead one, so both are tried in turn.
		c.order(n, Drain)
	case failed || entry.Activity == heartbeat.Idle:
		c.order(n, Remove)
	}
}
