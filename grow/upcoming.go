package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Work that the head holds back until a known time is prepared for. Nothing is forecast.

// upcoming has the jobs that are soon to start. Machines are borrowed for those that are
// due within a lead time. For the rest, and for those that may never start, idle nodes are only kept.
type upcoming struct{ due, soon []jobShape }

func (u upcoming) equal(other upcoming) bool {
	return slices.Equal(u.due, other.due) && slices.Equal(u.soon, other.soon)
}

// measureJoin keeps the slowest setup, and lets it fade as quicker ones follow.
func (p *pool) measureJoin(n *node, now time.Time) {
	if n.Reason != ReasonAdopted {
		// A longer time was spent while the controller was away.
		p.record.JoinTime = max(min(now.Sub(n.BorrowedAt), p.ProvisionTimeout), p.record.JoinTime-p.record.JoinTime/10)
	}
}

// leadTime is how long before that many nodes are needed they must be borrowed.
func (p *pool) leadTime(nodes int) time.Duration {
	join := p.record.JoinTime + p.record.JoinTime/4
	if join == 0 {
		join = p.ProvisionTimeout
	}
	return join*time.Duration(ceilDiv(nodes, max(p.MaxProvisioning, 1))) + p.SettleTime
}

func (s *sizer) upcomingOf(p *pool) upcoming {
	var due, soon hpcclient.Demand
	var last time.Time
	for _, job := range p.reported.Upcoming {
		wait := job.At.Sub(s.now) - p.leadTime(max(job.Nodes, 1))
		if wait <= 0 && !job.Dependent {
			due.Jobs = append(due.Jobs, job.Job)
		}
		if wait <= p.patience() {
			soon.Jobs, last = append(soon.Jobs, job.Job), later(last, job.At)
		}
	}
	if soon.Jobs == nil {
		return upcoming{}
	}
	var u upcoming
	u.due, _ = planned(due, p.bound.Limits, p.sizes.largest())
	u.soon, _ = planned(soon, p.bound.Limits, p.sizes.largest())
	// In a chain of jobs, each takes over the nodes of the one before.
	for n := range s.lifecycle.table.All() {
		if len(u.soon) > 0 && n.Notes.pool == p && n.Notes.counted.ready > 0 && !p.arriving.has(n) && mayHaveJob(n) && !freeAt(n).After(last) {
			u.soon, _ = pack(u.soon, machineOf(n))
		}
	}
	return u
}

// planAhead adds to the lack, and to the nodes that are kept. Jobs that wait now come first.
func planAhead(p *pool, queued coverage, kept []*node) (coverage, []*node) {
	coverWith := func(jobs []jobShape) coverage {
		both := p.demand
		both.jobs = slices.Concat(both.jobs, jobs)
		return coverDemand(p, both, nil)
	}
	var packed []*node
	if len(p.upcoming.due) > 0 {
		cover := coverWith(p.upcoming.due)
		if packed = cover.packed; queued.lack.none() {
			queued.lack, queued.isAhead = cover.lack, true
		}
	}
	if len(p.upcoming.soon) > 0 {
		packed = append(packed, coverWith(p.upcoming.soon).packed...)
	}
	if packed == nil {
		return queued, kept
	}
	isKept := make(map[*node]bool, len(kept))
	for _, n := range kept {
		isKept[n] = true
	}
	for _, n := range packed {
		if !isKept[n] {
			isKept[n], kept = true, append(kept, n)
		}
	}
	return queued, kept
}
