package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	// closedMemory is how long a closed node's entry is watched for coming back.
	closedMemory = 15 * time.Minute
	// maxQuietRemovals is how often an entry may come back before the operator is told.
	maxQuietRemovals = 8
)

func (c *Core) stepClosed(n *node) {
	if c.now.Before(n.Since.Add(n.Notes.pool.SettleTime)) {
		c.watch(n)
	}
	listed := n.Entry().Phase != hpcclient.Missing
	if listed && (!isDisowned(n) || c.isAbandoned(n)) {
		if c.isEntryStuck(n) {
			c.raise(entryStuck, about(n), describe(n.Entry())+"; removal is tried again and again")
		}
		c.removeEntry(n)
		return
	}
	if !listed && n.OwnsEntry && c.current(n) {
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = false })
	}
	// A task that may come back is remembered until Mesos says that it will not.
	quietSince := later(n.StateClock(), n.Notes.order.doneAt)
	if c.lookedSince(n, quietSince.Add(closedMemory)) && n.TaskEnded && !n.Notes.order.busy && !n.Notes.comeback.dead {
		c.nodes.Forget(n)
	}
}

// isDisowned reports whether both the node's task and its entry have gone. An
// entry of its name is then either brought back by services that outlived the
// task, or made by whoever borrowed the machine next.
func isDisowned(n *node) bool { return n.State == heartbeat.Closed && n.TaskEnded && !n.OwnsEntry }

// comeback follows an entry that has a disowned node's name.
type comeback struct {
	// since starts an unbroken run of looks that showed it dead, or alive.
	since time.Time
	dead  bool
}

func (b *comeback) follow(entry hpcclient.Node, now time.Time) {
	dead := entry.Phase == hpcclient.Unapproved || entry.Phase == hpcclient.Preparing || entry.Health == hpcclient.Failed
	switch {
	case entry.Silent():
		*b = comeback{}
	case entry.Phase == hpcclient.Removing && b.dead:
	case b.since.IsZero() || dead != b.dead:
		*b = comeback{since: now, dead: dead}
	}
}

// isAbandoned reports whether the entry has been dead for longer than a new owner would leave it so.
func (c *Core) isAbandoned(n *node) bool {
	back, p := n.Notes.comeback, n.Notes.pool
	patience := p.SettleTime
	switch entry := n.Entry(); {
	case entry.InService():
		patience = p.HeartbeatTimeout
	case entry.Phase == hpcclient.Preparing:
		patience = p.ProvisionTimeout
	}
	return back.dead && c.lookedSince(n, back.since.Add(patience))
}

// isEntryStuck reports whether the head has had its time to drop a closed node's entry.
func (c *Core) isEntryStuck(n *node) bool {
	order := &n.Notes.order
	if n.Reason == entryStuck || order.retry.tries > maxQuietRemovals {
		return true
	}
	return n.Entry().Activity != hpcclient.Busy && c.due(later(later(n.StateClock(), n.Notes.comeback.since), order.doneAt).Add(n.Notes.pool.HeartbeatTimeout))
}
