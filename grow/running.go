package grow

import (
	"hash/crc32"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A running node stays until it has looked dead, or been idle, for its timeout.

func runningMove(n *node, c *conditions) step {
	p := n.Notes.pool
	if !n.LooksDead() && n.Entry().Activity == hpcclient.Busy {
		return step{}
	}
	deadSince, dead := n.DeadClock()
	idleSince, idle := n.IdleClock()
	switch {
	case dead:
		deadline := deadSince.Add(p.HeartbeatTimeout)
		return step{action: startDrain, reason: ReasonUnhealthy, at: deadline, needs: mayShrink | healthTrusted}.afterRead(n, deadline)
	case n.Entry().Fault != "":
		return step{action: startDrain, reason: ReasonFaulty, needs: mayShrink}.afterRead(n, confirmedAt(n))
	case n.Resuming && idle && !isTakenOffline(n):
		deadline := idleSince.Add(p.HeartbeatTimeout)
		return step{action: startDrain, reason: ReasonResumeTimeout, at: deadline}.afterRead(n, deadline)
	case idle:
		return idleMove(n, idleSince, c)
	case n.Entry().Activity == "" && isOutOfOurHands(n):
		// The head may never say more of it, and only a drain raises the alert.
		return idleMove(n, n.SteadyClock(), c)
	}
	return step{}
}

// isOutOfOurHands reports whether the node is out of service, and no order of ours will bring it back.
func isOutOfOurHands(n *node) bool {
	return isTakenOffline(n) || !n.Entry().InService() && !needsResume(n)
}

// needsResume reports whether the node is still in a drain that was cancelled.
func needsResume(n *node) bool {
	phase := n.Entry().Phase
	return (phase == hpcclient.Offline || phase == hpcclient.Draining) && !isTakenOffline(n) && isInPool(n)
}

func idleMove(n *node, since time.Time, c *conditions) step {
	p := n.Notes.pool
	// A job that has just stopped asking for more needs a moment to start.
	deadline := later(since.Add(p.IdleTimeout), n.Notes.keptUntil.Add(p.SettleTime))
	// A node may have been kept long past its deadline, so its last read may be old.
	s := step{action: startDrain, at: deadline, readAfter: later(deadline, c.freshFrom), needs: mayShrink}
	switch {
	case isMisplaced(n):
		s.reason = ReasonLeftGroup
	case !n.Entry().Ready():
		s.reason, s.restsHost = ReasonTakenOffline, true
	case n.Notes.kept || n.Lease != "" || n.Entry().Reservation != "" || !p.demand.none() && isSettling(n):
		return step{}
	default:
		s.reason, s.cancellable, s.needs = ReasonIdle, true, mayShrink|hasSurplus
		s.at = later(s.at, since.Add(p.idleTimeout()))
		s.readAfter = later(s.readAfter, s.at)
	}
	return s
}

// ageMove spreads the nodes' ends over the last fifth of the maximum age, so that those borrowed together leave one by one.
func ageMove(n *node) step {
	p := n.Notes.pool
	if p.MaxAge == 0 {
		return step{}
	}
	const shares = 1 << 10
	spread := p.MaxAge / 5
	share := crc32.ChecksumIEEE([]byte(n.Name)) % shares
	// Without a notice, the return itself would end late.
	notice := min(max(p.MaintenanceNotice, time.Minute), spread)
	end := n.BorrowedAt.Add(p.MaxAge)
	if end.Before(p.maxAgeSince) {
		// It was too old already when the age was set.
		end = p.maxAgeSince.Add(spread + notice)
	}
	due := end.Add(-spread / shares * time.Duration(share))
	return step{action: startDrain, reason: ReasonMaxAge, at: due.Add(-notice), dueBack: due, needs: mayShrink}
}

// runningCall undoes a drain that was cancelled, and follows the node's lease.
func runningCall(n *node, c *conditions) step {
	entry := n.Entry()
	switch {
	case n.LooksDead():
		return step{}
	case needsResume(n):
		return order(n, hpcclient.Resume)
	case !entry.Deadline.IsZero():
		return order(n, hpcclient.SetDeadline)
	}

	switch wanted, added := leaseGroup(n), n.AddedGroup; {
	case added != "" && added != wanted && c.canUngroup && entry.InGroups(added):
		return order(n, hpcclient.Ungroup)
	case !isInPool(n):
		// A reply that lacks the pool's groups may lack the lease's by mistake too.
	case added != "" && added != wanted:
		return step{action: forgetGroup}.afterRead(n, confirmedAt(n))
	case wanted != "" && !entry.InGroups(wanted):
		return order(n, hpcclient.Group)
	}
	return step{}
}
