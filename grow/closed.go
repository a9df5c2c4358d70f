package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A closed node's machine is the lender's again. Its row stays for a while, since
// services that outlive their task can bring its entry back. So can whoever borrows
// the machine next, so an entry that reappears is removed only once it stays dead.

const (
	closedMemory = 15 * time.Minute
	// maxQuietRemovals is how often an entry may come back before the operator is told.
	maxQuietRemovals = 8
)

// reappearance follows an entry that has a disowned node's name.
type reappearance struct {
	// since starts an unbroken run of reads that showed it dead, or alive.
	since time.Time
	dead  bool
}

func (r *reappearance) follow(entry *hpcclient.Node, now time.Time) {
	dead := entry.Phase == hpcclient.Unapproved || entry.Phase == hpcclient.Preparing || entry.Health == hpcclient.Failed
	switch {
	case entry.Silent():
		*r = reappearance{}
	case entry.Phase == hpcclient.Removing && r.dead:
	case r.since.IsZero() || dead != r.dead:
		*r = reappearance{since: now, dead: dead}
	}
}

// removableAt is when the entry has been dead for longer than a new owner would
// leave it so. It is zero for the node's own entry, and never if there is nothing to remove.
func removableAt(n *node) time.Time {
	p, entry, back := n.Notes.pool, n.Entry(), n.Notes.reappearance
	switch {
	case entry.Phase == hpcclient.Missing || entry.IsPinned() || isDisowned(n) && !back.dead:
		return never
	case !isDisowned(n):
		return time.Time{}
	case entry.InService():
		return back.since.Add(p.HeartbeatTimeout)
	case entry.Phase == hpcclient.Preparing:
		return back.since.Add(p.ProvisionTimeout)
	}
	return back.since.Add(p.SettleTime)
}

func closedMove(n *node) step {
	// A task that may come back is remembered until the lender says that it will not, and an entry until it is gone.
	if !n.TaskEnded || n.OwnsEntry && n.Entry().IsPinned() || removableAt(n).Before(never) {
		return step{}
	}
	at := later(n.StateClock(), n.Notes.order.doneAt).Add(closedMemory)
	return step{action: forget, at: at}.afterRead(n, at)
}

func closedCall(n *node, c *conditions) step {
	if n.Entry().IsPinned() && n.Entry().Fault != "" && n.Notes.order.situation != situationOf(n) {
		// The quarantine stands for the fault. With our drain in its place, the entry can serve again after that.
		return order(n, hpcclient.Drain)
	}
	// An entry that stays must not keep what we gave it.
	switch entry := n.Entry(); {
	case !n.OwnsEntry || !entry.IsPinned():
	case !entry.Deadline.IsZero():
		return order(n, hpcclient.SetDeadline)
	case n.AddedGroup != "" && c.canUngroup && entry.InGroups(n.AddedGroup):
		return order(n, hpcclient.Ungroup)
	}
	if at := removableAt(n); at.Before(never) {
		return removalCall(n).afterRead(n, at)
	}
	return step{}
}

// entryStuckAt is when the head has had its time to drop the entry.
func entryStuckAt(n *node) time.Time {
	o := &n.Notes.order
	switch {
	case n.OwnsEntry && n.TaskEnded || o.retry.Tries > maxQuietRemovals:
		return time.Time{}
	case n.Entry().Activity == hpcclient.Busy:
		return never
	}
	return later(later(n.StateClock(), n.Notes.reappearance.since), o.doneAt).Add(n.Notes.pool.HeartbeatTimeout)
}

func closedAlert(n *node) nodeAlert {
	if n.Entry().Phase == hpcclient.Missing {
		return nodeAlert{}
	}
	at := later(later(removableAt(n), entryStuckAt(n)), n.Notes.pinnedAt.Add(n.Notes.pool.HeartbeatTimeout))
	return nodeAlert{ReasonEntryStuck, at, "; removal is tried again and again"}
}
