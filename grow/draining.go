package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// A draining node takes no more jobs. It is released on a verdict (see evidence.go), or by force.

func drainingMove(n *node, c *conditions) step {
	var onVerdict, byForce step
	if v := judge(n, c.poll); v.reason != "" {
		onVerdict = step{action: release, reason: v.reason, at: v.confirmAt, needs: savesWork | v.needs}.afterRead(n, v.confirmAt)
	}
	switch d := n.Departure; {
	case d.IsImmediate():
		return step{action: release, reason: ReasonForced}
	case d.Force:
		byForce = step{action: release, reason: ReasonDrainTimeout, at: d.By, needs: savesWork}.afterRead(n, d.By)
	}
	return c.sooner(onVerdict, byForce)
}

func drainingCall(n *node, c *conditions) step {
	if shutAt := takesJobsUntil(n); c.now.Before(shutAt) {
		if !n.Entry().Deadline.Equal(n.Departure.OpenUntil) {
			return order(n, hpcclient.SetDeadline)
		}
		drain := order(n, hpcclient.Drain)
		drain.at = later(drain.at, shutAt)
		return drain
	}

	o, phase := &n.Notes.order, n.Entry().Phase
	// If the head still knows an entry that seems to be gone, a drain stops new jobs there. If not, it is refused.
	isKnown := o.step == hpcclient.Drain && o.accepted && o.situation == situationOf(n)
	isBlind := hasLostItsEntry(n) && o.refusedDrains < refusalsNeeded && !isKnown
	if phase == hpcclient.Online || phase == hpcclient.Starting || isBlind {
		return order(n, hpcclient.Drain)
	}
	return step{}
}

// takesJobsUntil is when a node that the head holds to a deadline must be drained after all.
// That is at once if the deadline cannot be set.
func takesJobsUntil(n *node) time.Time {
	const mostTries = 2
	until, o := n.Departure.OpenUntil, &n.Notes.order
	hasFailed := !n.Entry().Deadline.Equal(until) && o.situation == situationOf(n) && (o.failures > 0 || o.retry.Tries >= mostTries)
	if until.IsZero() || !n.Entry().Ready() || hasFailed {
		return time.Time{}
	}
	if since, idle := n.IdleClock(); idle {
		return earlier(until, since.Add(n.Notes.pool.IdleTimeout))
	}
	return until
}

// drainingAlert says why a node that should have left is kept.
func drainingAlert(n *node) nodeAlert {
	const wayOut = "; it is kept until that changes, its task ends, or 'hpcpool drain --force' returns it"
	if grounds(n) != "" || n.ReadAt().IsZero() {
		return nodeAlert{}
	}
	p, entry := n.Notes.pool, n.Entry()
	alert := nodeAlert{reason: ReasonEvidenceConflict, at: later(overdueAt(n), takesJobsUntil(n).Add(p.SettleTime))}
	if since, dead := n.DeadClock(); dead {
		// The time for which it looked dead before the drain counts.
		alert.at = later(since.Add(p.HeartbeatTimeout), n.StateClock().Add(p.SettleTime))
	}
	switch {
	case entry.Silent():
		alert.reason, alert.detail = ReasonBusyNodeMissing, ", and nothing rules out a job"+wayOut
	case entry.Activity == hpcclient.Busy && entry.Health == hpcclient.Failed:
		alert.detail = ", but with a job" + wayOut
	case entry.Activity == hpcclient.Busy:
		return busyDrainAlert(n, alert.at)
	case entry.Activity != hpcclient.Idle:
		alert.detail = ", but does not call it idle, and the lender does not say that it is gone" + wayOut
	case entry.Phase == hpcclient.Draining:
		alert.detail = ", as if it had a job, but also calls it idle" + wayOut
	default:
		alert.detail = " although it was told to drain, so a job could start at any moment" + wayOut
	}
	return alert
}

// busyDrainAlert is for a drain that waits for a job, and would be overdue at that time.
func busyDrainAlert(n *node, at time.Time) nodeAlert {
	switch d := n.Departure; {
	case d.Hedge || d.Excess && !d.Due.IsZero():
		// Its claim raises one alert for all its nodes.
		return nodeAlert{}
	case !d.Due.IsZero():
		return nodeAlert{ReasonDeadlineAtRisk, atRiskFrom(n, n.Since, d.Due), "; it is due back at " + timestamp(d.Due) + ", and has " + describeJobs(n, d.Due)}
	case d.Force:
		return nodeAlert{ReasonDrainOverdue, at, "; its job is ended at " + timestamp(d.By)}
	case n.Entry().Phase == hpcclient.Online:
		return nodeAlert{ReasonDrainOverdue, at, " although it was told to drain, so it may go on taking jobs"}
	case n.Notes.recall != nil:
		return nodeAlert{ReasonDrainOverdue, at, "; it is kept until its job ends"}
	}
	// A long job is what a drain is there to wait for.
	return nodeAlert{}
}

// isExemptFromTimeout is for a node that is drained ahead of its time, or only in case.
func isExemptFromTimeout(d heartbeat.Departure) bool { return !d.Due.IsZero() || d.Hedge }

// withDrainTimeout applies the pool's setting, which a reload may change in mid-drain.
func withDrainTimeout(n *node, d heartbeat.Departure) heartbeat.Departure {
	if p := n.Notes.pool; !p.unknown && !d.IsImmediate() {
		d.By, d.Force = (time.Time{}), p.DrainTimeout > 0 && !isExemptFromTimeout(d)
		if d.Force {
			d.By = n.Since.Add(p.DrainTimeout)
		}
	}
	return d
}
