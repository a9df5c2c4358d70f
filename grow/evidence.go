package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A task is killed only on evidence from two sources that agree and have lasted.
// One source is the node's status. The other is the head's word on its jobs, a
// refused drain, Mesos, or our own record that it was never in service.

// refusalsNeeded is more than one, since any one reply may be wrong.
const refusalsNeeded = 2

// verdict is what the looks at a leaving node add up to.
type verdict struct {
	// why is empty while the node may have a job.
	why reason
	// confirmAt is the earliest time of a look that makes the verdict final.
	confirmAt time.Time
}

func (c *Core) judge(n *node) verdict {
	p, entry := n.Notes.pool, n.Entry()
	v := verdict{why: grounds(n), confirmAt: confirmedAt(n)}
	switch {
	case entry.Activity == hpcclient.Idle && !entry.Presumed && n.WasInService:
		v.confirmAt = later(v.confirmAt, n.QuietClock().Add(c.config.PollInterval))
	case n.WasInService:
		// Silence is weaker than an answer, and must last longer.
		v.confirmAt = later(v.confirmAt, n.QuietClock().Add(p.SettleTime))
	}
	if n.Resuming && n.WasInService || entry.InService() {
		// An order that was never seen to work may yet do so.
		v.confirmAt = later(v.confirmAt, later(n.StateClock(), n.Notes.order.resumedAt).Add(p.SettleTime))
	}
	switch deadSince, _ := n.DeadClock(); v.why {
	case unhealthy:
		patience := p.HeartbeatTimeout
		if n.SetupFailed {
			patience = min(patience, p.ProvisionTimeout)
		}
		v.confirmAt = later(v.confirmAt, deadSince.Add(patience))
	case stuckDrain:
		v.confirmAt = later(v.confirmAt, n.SteadyClock().Add(p.HeartbeatTimeout))
	}
	return v
}

// confirmedAt is the earliest time of a second look that gives the present answer.
func confirmedAt(n *node) time.Time { return n.SteadyClock().Add(time.Nanosecond) }

// grounds says why the last look allows a kill, or nothing.
func grounds(n *node) reason {
	entry := n.Entry()
	isIdle := entry.Activity == hpcclient.Idle
	switch {
	case entry.Activity == hpcclient.Busy || n.Notes.sighted:
	case !n.WasInService:
		return neverJoined
	case entry.Phase == hpcclient.Offline && isIdle && entry.Health != hpcclient.Failed:
		return drained
	case entry.Phase == hpcclient.Starting && isIdle:
		return stuckDrain
	case isDead(n) && (!n.Notes.pool.braked || n.SetupFailed):
		return unhealthy
	}
	return ""
}

// isDead is for a node that the head does not call busy.
func isDead(n *node) bool {
	entry, order := n.Entry(), &n.Notes.order
	isIdle, failed := entry.Activity == hpcclient.Idle, entry.Health == hpcclient.Failed
	switch {
	case entry.InService():
		return failed && (n.Notes.task.unreachable || isIdle && (entry.Phase != hpcclient.Online || order.step == hpcclient.Drain))
	case entry.Phase == hpcclient.Rejected:
		return false
	case isIdle || failed:
		return true
	}
	return hasLostItsEntry(n) && order.refusedDrains >= refusalsNeeded && !order.mayBeDrained
}

// hasLostItsEntry reports whether the status suggests that the node's entry was deleted.
func hasLostItsEntry(n *node) bool {
	phase := n.Entry().Phase
	return n.OwnsEntry && n.WasInService && (phase == hpcclient.Missing || phase == hpcclient.Unapproved || phase == hpcclient.Preparing)
}

// keptInDoubt says why a node that should have left is kept.
func keptInDoubt(n *node) (alert reason, detail string) {
	const wayOut = "; it is kept until that changes, its task ends, or 'hpcpool drain --force' returns it"
	entry := n.Entry()
	detail = describe(entry)
	switch {
	case entry.Silent():
		return busyMissing, detail + ", and nothing rules out a job" + wayOut
	case entry.Health == hpcclient.Failed && entry.Activity == hpcclient.Busy:
		detail += ", but with a job"
	case entry.Activity == hpcclient.Busy:
		return drainOverdue, detail + "; it is kept until its job ends"
	case entry.Activity != hpcclient.Idle:
		detail += ", but does not call it idle, and Mesos does not say that it is gone"
	case entry.Phase == hpcclient.Draining:
		detail += ", as if it had a job, but also calls it idle"
	default:
		detail += " although it was told to drain, so a job could start at any moment"
	}
	return evidenceConflict, detail + wayOut
}
