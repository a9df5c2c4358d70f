package grow

import (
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
	case isTakenOffline(n) && n.Entry().Activity == "":
		// The head may never say more of it, and only a drain raises the alert.
		return idleMove(n, n.SteadyClock(), c)
	}
	return step{}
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
	case n.Notes.kept || n.Entry().Reservation != "" || !p.demand.none() && isSettling(n):
		return step{}
	default:
		s.reason, s.cancellable, s.needs = ReasonIdle, true, mayShrink|hasSurplus
		s.at = later(s.at, since.Add(p.idleTimeout()))
		s.readAfter = later(s.readAfter, s.at)
	}
	return s
}

// runningCall undoes a drain that was cancelled.
func runningCall(n *node) step {
	dead := n.LooksDead()
	if phase := n.Entry().Phase; n.Resuming && !dead && !isTakenOffline(n) && (phase == hpcclient.Offline || phase == hpcclient.Draining) {
		return order(n, hpcclient.Resume)
	}
	return step{}
}
