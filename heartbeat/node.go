package heartbeat

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Node is one row of a [Table]. Change its Record only through its methods,
// which keep track of what has to be saved.
type Node[Notes any] struct {
	Record
	// Notes is the table owner's own bookkeeping. It is not saved.
	Notes Notes

	table *Table[Notes]
	// A node is unsaved while it has changes that are not yet taken, or that
	// were taken and are still being written.
	changed, writing bool

	entry       hpcclient.Node
	readAt      time.Time
	priorReadAt time.Time
	seenAt      time.Time
	idleSince   time.Time
	deadSince   time.Time
	// steadySince is when the head first gave the answer that it has given ever since.
	steadySince time.Time
	graceFrom   time.Time
	lastBusy    bool
	// busyPhase is the phase in which the node last had a job.
	busyPhase hpcclient.Phase
	diedBusy  bool
}

// Move puts the node in its next state. An illegal move is a bug, and panics.
func (n *Node[Notes]) Move(next State, reason Reason, now time.Time) {
	if !n.State.leadsTo(next) {
		panic(fmt.Sprintf("heartbeat: %s cannot go from %s to %s (%s)", n.Name, n.State, next, reason))
	}
	n.Update(func(r *Record) { r.State, r.Reason, r.Since = next, reason, now })
}

// Update changes the record, and marks it unsaved if that made a difference.
func (n *Node[Notes]) Update(change func(*Record)) {
	before := n.Record
	change(&n.Record)
	if n.Record != before {
		n.table.markChanged(n)
	}
}

// Saved reports whether the record as it stands would survive a crash.
func (n *Node[Notes]) Saved() bool { return !n.changed && !n.writing }

// Observe takes in the head's answer. It may describe any moment between the two
// times, so it is only as fresh as the first, and starts clocks at the second.
func (n *Node[Notes]) Observe(entry hpcclient.Node, askedAt, answeredAt time.Time) {
	hidesJob := n.MayHideJob && entry.Activity == ""
	if entry.Presumed && !n.mayPresumeIdle(entry) {
		entry.Activity, hidesJob = "", !n.NeedsIdleAnswer && (n.MayHideJob || entry.Phase == hpcclient.Offline)
	}
	if hidesJob != n.MayHideJob {
		n.Update(func(r *Record) { r.MayHideJob = hidesJob })
	}
	if n.readAt.IsZero() || !entry.SameStatus(&n.entry) {
		n.steadySince = answeredAt
	}
	switch {
	case !entry.LooksDead():
		n.seenAt, n.deadSince, n.diedBusy = askedAt, time.Time{}, false
	case n.deadSince.IsZero():
		n.deadSince, n.diedBusy = answeredAt, n.entry.Activity == hpcclient.Busy
	}
	n.entry, n.readAt, n.priorReadAt = entry, askedAt, n.readAt

	switch {
	case entry.Activity == hpcclient.Idle:
		n.lastBusy = false
		if n.idleSince.IsZero() {
			n.idleSince = answeredAt
		}
	case entry.Activity == hpcclient.Busy:
		n.lastBusy, n.busyPhase, n.idleSince = true, entry.Phase, time.Time{}
	case entry.InService() && entry.Health != hpcclient.Failed:
		// It could have taken a job, and the head did not say that it has none.
		n.lastBusy = true
	}
	if (entry.InService() || n.lastBusy) && !n.WasInService {
		n.Update(func(r *Record) { r.WasInService = true })
	}
}

// mayPresumeIdle lets silence end a job only after a drain. A head that takes a
// node from busy straight to offline may not wait for jobs.
func (n *Node[Notes]) mayPresumeIdle(entry hpcclient.Node) bool {
	return !n.NeedsIdleAnswer && !n.MayHideJob && (!n.lastBusy || entry.Phase == hpcclient.Offline && n.busyPhase != hpcclient.Online)
}

// DiedBusy reports whether the node had a job when the head last showed it alive.
func (n *Node[Notes]) DiedBusy() bool { return n.diedBusy || n.entry.Activity == hpcclient.Busy }

// MayHoldJob reports whether nothing seen so far rules out a job on the node.
// Being left out of a reply does not.
func (n *Node[Notes]) MayHoldJob() bool { return n.lastBusy || n.Resuming }

// RuleOutJobs records the verdict that the node has no job and can get none.
func (n *Node[Notes]) RuleOutJobs() {
	n.lastBusy = false
	n.Update(func(r *Record) { r.WasInService, r.Resuming = false, false })
}

// Entry returns the head's last answer about the node. The next answer overwrites it, and nothing else may.
func (n *Node[Notes]) Entry() *hpcclient.Node { return &n.entry }

// ReadAt returns when the last read that was answered was asked, or zero.
func (n *Node[Notes]) ReadAt() time.Time { return n.readAt }

// WasReadSince reports whether the head has answered a read that was asked at or after that time.
func (n *Node[Notes]) WasReadSince(at time.Time) bool {
	return !n.readAt.IsZero() && !n.readAt.Before(at)
}

// SecondReadFrom returns from when a read would be the second that was asked at or after that time.
// Until there is a first, that is the time itself.
func (n *Node[Notes]) SecondReadFrom(at time.Time) time.Time {
	if n.WasReadSince(at) && n.priorReadAt.Before(at) {
		return n.readAt.Add(time.Nanosecond)
	}
	return at
}

// SeenAt returns the node's last heartbeat: when the head last showed it alive.
func (n *Node[Notes]) SeenAt() time.Time { return n.seenAt }

// RestartClocks restarts all the node's clocks, for after a time in which nobody read it.
func (n *Node[Notes]) RestartClocks(now time.Time) { n.graceFrom = now }

// StateClock returns when the clock on the node's present state started.
func (n *Node[Notes]) StateClock() time.Time { return later(n.Since, n.graceFrom) }

// IdleClock returns when the idle clock started, if the node was idle at the
// last read. Time spent idle in an earlier state does not count.
func (n *Node[Notes]) IdleClock() (start time.Time, idle bool) {
	return later(n.idleSince, n.StateClock()), n.entry.Activity == hpcclient.Idle
}

// SteadyClock returns since when every read has given the same answer.
func (n *Node[Notes]) SteadyClock() time.Time { return later(n.steadySince, n.graceFrom) }

// QuietClock returns since when no read has shown a job, or a change that could hide one.
func (n *Node[Notes]) QuietClock() time.Time {
	if n.entry.Activity == hpcclient.Idle {
		return later(n.idleSince, n.graceFrom)
	}
	return n.SteadyClock()
}

// DeadClock returns since when the node has been missing, unapproved or failed
// at every read, if it was at the last.
func (n *Node[Notes]) DeadClock() (start time.Time, dead bool) {
	return later(n.deadSince, n.graceFrom), n.LooksDead()
}

// LooksDead reports whether the dead clock runs.
func (n *Node[Notes]) LooksDead() bool { return !n.deadSince.IsZero() }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
