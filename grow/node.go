package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

type node = heartbeat.Node[notes]

// notes is what the core knows about a node that need not survive a restart.
type notes struct {
	pool  *pool
	task  taskNotes
	order orderNotes
	// recall is the lender's last request for the machine.
	recall *Recall
	lease  *lease
	// offer describes the machine, unless it was borrowed before this start.
	offer *Offer
	// claimedAt is the last round in which a claim chose the node.
	claimedAt time.Time

	// clash is set while the entry with the node's name looks like someone else's.
	clash bool
	// sighted is set while an entry that may be the node's own waits for a second read.
	sighted      bool
	reappearance reappearance
	// admitted is set once a new entry is approved.
	admitted bool

	// isSample is set if the machine was borrowed in the hope that it is larger than its like.
	isSample bool
	// reusesEntry is set if the entry of the host's last life was pinned.
	reusesEntry bool
	// jobsEndBy is the latest that the node's jobs can end, or zero if that is not known.
	jobsEndBy time.Time
	// restoredAt is the start, for a node from the saved state. Any order may have been under way then.
	restoredAt time.Time
	// pinnedAt is when the entry was last seen pinned.
	pinnedAt time.Time
	// activity is the last that was logged, at activityAt.
	activity   hpcclient.Activity
	activityAt time.Time
	// readyAt is when the node was last seen to have gone online as it was asked to.
	readyAt time.Time
	// kept is set while the idle node is kept for demand, and keptUntil is when that last ended.
	kept      bool
	keptUntil time.Time
	// tookJobAt is when a node that was kept for demand was first seen busy.
	tookJobAt time.Time

	// The rest is the lifecycle's bookkeeping.
	counted    poolCounts
	awaitsSave bool
	alert      nodeAlert
	places     [setSlots]int32
	wakeAt     time.Time
	timerPlace int
}

func isStaying(n *node) bool {
	return n.State == heartbeat.Provisioning || n.State == heartbeat.Running
}

// holdsMachine leaves out a machine that was given up and that the lender cannot
// reach, or one dead machine would keep a pool at its maximum from healing.
func holdsMachine(n *node) bool {
	givenUp := n.State == heartbeat.Closed || n.State == heartbeat.Closing && n.Notes.task.unreachable
	return !n.TaskEnded && !givenUp
}

// mayHaveJob reports whether the node's last read, or the lack of one, leaves room for a job.
func mayHaveJob(n *node) bool {
	return n.Entry().Activity != hpcclient.Idle && (n.MayHoldJob() || n.WasInService && n.ReadAt().IsZero())
}

// isTakenOffline reports whether someone else took the node out of service.
func isTakenOffline(n *node) bool {
	entry := n.Entry()
	return (!n.Resuming || hasOthersReason(entry)) && (entry.Phase == hpcclient.Offline || entry.Phase == hpcclient.Draining)
}

// hasOthersReason reports whether the head says that the node's drain is not ours to undo.
func hasOthersReason(entry *hpcclient.Node) bool { return entry.Fault != "" || entry.DrainedFor != "" }

// isInPool reports whether the entry has the pool's groups. One without them that went
// online, or into another group, would later pass for someone else's.
func isInPool(n *node) bool { return n.Entry().InGroups(n.Notes.pool.groups...) }

// isMisplaced reports whether an idle node has left the pool's groups, or they it.
func isMisplaced(n *node) bool {
	entry := n.Entry()
	return entry.Ready() && entry.Activity == hpcclient.Idle && !isInPool(n)
}

// isDisowned reports whether both the node's task and its entry have gone. An
// entry of its name is then either brought back by services that outlived the
// task, or made by whoever borrowed the machine next.
func isDisowned(n *node) bool { return n.State == heartbeat.Closed && n.TaskEnded && !n.OwnsEntry }

// settledAt is when the head's demand can be trusted to know of the node, and of its job.
func settledAt(n *node) time.Time {
	p, from := n.Notes.pool, later(n.Since, n.Notes.readyAt)
	if n.Notes.tookJobAt.After(p.figureChangedAt) {
		from = later(from, n.Notes.tookJobAt)
	}
	if shownAt := p.subtraction.shownAt; from.Before(shownAt) && n.Entry().Activity == hpcclient.Idle {
		return from
	}
	return from.Add(p.SettleTime)
}

// isSettling reports whether the head's last figure was asked for too early to know of the node.
func isSettling(n *node) bool { return n.Notes.pool.figureAskedAt.Before(settledAt(n)) }

// lastChange is the time from which a read shows the effect of the node's last move and order.
func lastChange(n *node) time.Time {
	if n.Notes.order.underWay {
		return never
	}
	return later(n.Since, n.Notes.order.doneAt)
}

// overdueAt is when a drain or a close has taken too long.
func overdueAt(n *node) time.Time { return n.StateClock().Add(n.Notes.pool.HeartbeatTimeout) }

// recalledAt is when the node must start to drain for the lender, or never.
func recalledAt(n *node, now time.Time) time.Time {
	if r := n.Notes.recall; r != nil && now.Before(r.Until) && r.Window.comingAt(now) {
		return r.Window.Start.Add(-n.Notes.pool.MaintenanceNotice)
	}
	return never
}
