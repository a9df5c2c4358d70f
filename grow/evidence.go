package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// A task is killed only on evidence from two sources that agree and have lasted.
// One source is the node's status. The other is the head's word on its jobs, a
// refused drain, the lender, or our own record that it was never in service.

// refusalsNeeded is more than one, since any one reply may be wrong.
const refusalsNeeded = 2

// verdict is what the reads of a leaving node add up to.
type verdict struct {
	// reason is empty while the node may have a job.
	reason heartbeat.Reason
	// confirmAt is the earliest time of a read that makes the verdict final.
	confirmAt time.Time
	needs     gates
}

func judge(n *node, poll time.Duration) verdict {
	p, entry := n.Notes.pool, n.Entry()
	v := verdict{reason: grounds(n)}
	if v.reason == "" {
		return v
	}
	v.confirmAt = confirmedAt(n)
	lasts := func(since time.Time, d time.Duration) { v.confirmAt = later(v.confirmAt, since.Add(d)) }

	switch {
	case !n.WasInService:
		return v
	case entry.Activity == hpcclient.Idle && !entry.Presumed:
		lasts(n.QuietClock(), poll)
	default:
		// Silence is weaker than an answer, and must last longer. Its time before the drain counts.
		lasts(n.QuietClock(), p.SettleTime)
	}
	// A resume may land late, even after its repeat has worked. A look from before that shows nothing.
	resumedAt := n.Notes.order.resumedAt
	if n.Resuming || entry.InService() {
		resumedAt = later(resumedAt, n.StateClock())
	}
	v.confirmAt = later(v.confirmAt, n.SecondReadFrom(later(resumedAt, n.Notes.restoredAt).Add(p.SettleTime)))

	switch deadSince, _ := n.DeadClock(); {
	case v.reason == ReasonStuckDrain:
		lasts(n.SteadyClock(), p.HeartbeatTimeout)
	case v.reason == ReasonUnhealthy && n.SetupFailed:
		lasts(deadSince, min(p.HeartbeatTimeout, p.ProvisionTimeout))
	case v.reason == ReasonUnhealthy:
		lasts(deadSince, p.HeartbeatTimeout)
		v.needs = healthTrusted
	}
	return v
}

// confirmedAt is the earliest time of a second read that gives the present answer.
func confirmedAt(n *node) time.Time { return n.SteadyClock().Add(time.Nanosecond) }

// grounds says why the last read allows a kill, or nothing.
func grounds(n *node) heartbeat.Reason {
	entry := n.Entry()
	idle := entry.Activity == hpcclient.Idle
	switch {
	case entry.Activity == hpcclient.Busy || n.Notes.sighted:
	case !n.WasInService:
		return ReasonNeverJoined
	case entry.Phase == hpcclient.Offline && idle && entry.Health != hpcclient.Failed:
		return ReasonDrained
	case entry.Phase == hpcclient.Starting && idle:
		return ReasonStuckDrain
	case isDead(n):
		return ReasonUnhealthy
	}
	return ""
}

// isDead is for a node that the head does not call busy.
func isDead(n *node) bool {
	entry, o := n.Entry(), &n.Notes.order
	idle, failed := entry.Activity == hpcclient.Idle, entry.Health == hpcclient.Failed
	switch {
	case entry.InService():
		toldToDrain := entry.Phase != hpcclient.Online || o.step == hpcclient.Drain
		return failed && (n.Notes.task.unreachable || idle && toldToDrain)
	case entry.Phase == hpcclient.Rejected:
		return false
	case idle || failed:
		return true
	}
	return hasLostItsEntry(n) && o.refusedDrains >= refusalsNeeded && !o.mayBeDrained
}

// hasLostItsEntry reports whether the status suggests that the node's entry was deleted.
func hasLostItsEntry(n *node) bool {
	phase := n.Entry().Phase
	return n.OwnsEntry && n.WasInService && (phase == hpcclient.Missing || phase == hpcclient.Unapproved || phase == hpcclient.Preparing)
}
