package grow

import (
	"cmp"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// rank orders nodes by what it costs to give them back, the cheapest first.
type rank struct {
	// useless is set for a machine that the lender cannot reach, and so would not get.
	useless bool
	// stays is unset for a node that costs nothing more: its machine is on its way back in time, whatever the claim does.
	stays  bool
	leased bool
	// paused is set if the claim would have to wait for the node's pool.
	paused bool
	// lostWork is set only for a claim that would end jobs.
	lostWork float64
	freeAt   time.Time
	// job keeps the nodes of one job together.
	job string
	// stepsLeft puts first a node that is further on its way out, so that a claim with force does not take another in its place.
	stepsLeft  int
	usefulness int
}

func (r rank) compare(other rank) int {
	return cmp.Or(falseFirst(r.useless, other.useless), falseFirst(r.stays, other.stays), falseFirst(r.leased, other.leased),
		falseFirst(r.paused, other.paused), cmp.Compare(r.lostWork, other.lostWork), r.freeAt.Compare(other.freeAt),
		cmp.Compare(r.stepsLeft, other.stepsLeft), cmp.Compare(r.job, other.job), cmp.Compare(r.usefulness, other.usefulness))
}

// rankOf is for machines that are due at that time, or as soon as may be if it is zero.
func rankOf(n *node, due time.Time) rank {
	r := rank{leased: n.Lease != "", freeAt: freeAt(n), stepsLeft: one(isStaying(n)) + one(n.State != heartbeat.Closing), usefulness: usefulness(n)}
	if jobs := n.Entry().Jobs; len(jobs) > 0 {
		r.job = jobs[0].ID
	}
	r.stays = isStaying(n) || !isSure(n, due) || due.IsZero() && !isCommitted(n) && mayHaveJob(n)
	return r
}

// isCommitted reports whether the node leaves whatever happens.
func isCommitted(n *node) bool {
	return !isStaying(n) && (n.State != heartbeat.Draining || !n.Departure.Cancellable)
}

// isSure reports whether the node will be free in time. With no deadline, any known time will do.
func isSure(n *node, due time.Time) bool {
	free := freeAt(n)
	if due.IsZero() {
		return free.Before(never) || isCommitted(n)
	}
	return free.Add(n.Notes.pool.SettleTime).Before(due)
}

// freeAt is when the node's jobs will have ended: zero if it has none, and never if that is not known.
func freeAt(n *node) time.Time {
	switch at := n.Notes.jobsEndBy; {
	case !mayHaveJob(n) || n.State == heartbeat.Closing || n.Departure.IsImmediate():
		return time.Time{}
	case at.IsZero() || at.Add(time.Minute).Before(n.ReadAt()):
		// A head may let a job run past its limit, and takes a moment to end one.
		return never
	default:
		return at
	}
}

// jobsEndBy follows a read. A head may fail to tell a node's jobs now and then, which
// changes nothing if it could start only those that end by a deadline.
func jobsEndBy(n *node) (at time.Time) {
	entry := n.Entry()
	for _, job := range entry.Jobs {
		at = later(at, cmp.Or(job.EndsBy, never))
	}
	switch before := n.Notes.jobsEndBy; {
	case entry.Activity == hpcclient.Idle:
		return entry.Deadline
	case len(entry.Jobs) > 0 || before.IsZero():
		return at
	case !entry.Deadline.IsZero() || entry.Phase == hpcclient.Draining:
		return later(before, entry.Deadline)
	}
	return time.Time{}
}

// isLeasedUntilBefore reports whether the node can see its lease out, and still be back in time.
func isLeasedUntilBefore(n *node, due time.Time) bool {
	l := n.Notes.lease
	return l != nil && !l.Until.IsZero() && l.Until.Add(n.Notes.pool.handOverTime()).Before(due)
}

// atRiskFrom is when a deadline that was set at since must be doubted. Work whose end is not known is given some time.
func atRiskFrom(n *node, since, due time.Time) time.Time {
	switch {
	case isSure(n, due):
		// Even an idle node cannot go at once.
		return later(due, since.Add(3*n.Notes.pool.SettleTime))
	case len(n.Entry().Jobs) > 0:
		return since
	}
	return since.Add(min(n.Notes.pool.HeartbeatTimeout, due.Sub(since)/2))
}

func usefulness(n *node) int {
	switch {
	case n.MayHoldJob():
		return 3
	case n.Entry().Reservation != "":
		return 2
	case n.Entry().Ready():
		return 1
	}
	return 0
}

// lostWork is the core-seconds that ending the node's jobs at that time would waste.
// A job frees all its nodes, so its loss is shared among as many of them as are wanted.
func lostWork(n *node, wanted int, at time.Time) (lost float64) {
	switch jobs := n.Entry().Jobs; {
	case freeAt(n).Before(at):
		return 0
	case len(jobs) == 0:
		return at.Sub(cmp.Or(n.Notes.activityAt, n.BorrowedAt)).Seconds() * float64(n.Cores)
	}
	for _, job := range n.Entry().Jobs {
		if job.EndsBy.IsZero() || !job.EndsBy.Before(at) || job.EndsBy.Before(n.ReadAt()) {
			lost += at.Sub(job.Started).Seconds() * float64(job.Cores) / float64(max(min(job.Nodes, wanted), 1))
		}
	}
	return lost
}
