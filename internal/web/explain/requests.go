package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// requests explains the leases and reclaims that bear on a pool or, without a name, on any.
func (v View) requests(pool string) (sections []Section) {
	for _, l := range v.Leases {
		if l.State != grow.LeaseEnded && (pool == "" || l.Pool == pool) {
			sections = append(sections, v.lease(l))
		}
	}
	for _, r := range v.Reclaims {
		if pool == "" || r.Pool == "" || r.Pool == pool {
			sections = append(sections, v.Reclaim(r))
		}
	}
	return sections
}

func (v View) lease(l grow.LeaseStatus) Section {
	s := newSection("lease", l.Name)
	s.Pool = l.Pool
	nodes := units.Counted(l.Nodes, "node")
	switch l.State {
	case grow.LeaseEnded:
		s.says(OK, "Lease %s ended at %s", l.Name, v.ago(l.Until))
		return s
	case grow.LeaseScheduled:
		s.says(OK, "Lease %s is to have %s ready %s", l.Name, nodes, v.ahead(l.From))
		s.fact("Borrowing starts %s", v.ahead(l.BeginsAt))
	case grow.LeaseReady:
		s.says(OK, "Lease %s has its %s ready: %s", l.Name, nodes, firstFew(l.Hosts))
	case grow.LeaseStarting:
		s.says(Waiting, "Lease %s has %d of its %s ready, and %d on the way", l.Name, len(l.Hosts), nodes, l.Coming)
	case grow.LeaseShort:
		s.says(Attention, "Lease %s is short: it has %d of its %s ready, and %d on the way", l.Name, len(l.Hosts), nodes, l.Coming)
		s.remedy(v.remedy(grow.ReasonLeaseShort, names{pool: l.Pool}))
	}
	end := "it is deleted"
	if !l.Until.IsZero() {
		end = v.clock(l.Until)
	}
	s.fact("It holds nodes of pool %s from %s until %s, and they are then ordinary nodes again", l.Pool, v.clock(l.From), end)
	if l.Group != "" {
		s.fact("Work can be aimed at them by the group %s", l.Group)
	}
	return s
}

// Reclaim explains a reclaim, which need not have been made.
func (v View) Reclaim(r grow.ReclaimStatus) Section {
	s := newSection("reclaim", strconv.Itoa(r.ID))
	s.Pool = r.Pool
	what := fmt.Sprintf("Reclaim %d wants %s back %s", r.ID, units.Counted(r.Nodes, "machine"), v.ahead(r.By))
	switch r.Outlook {
	case grow.Met:
		s.says(OK, "Reclaim %d is met, with %s back", r.ID, units.Counted(r.Returned, "machine"))
	case grow.OnTime:
		s.says(Waiting, "%s; the deadline can be met without ending a job", what)
	case grow.Uncertain:
		because := "the head does not say when jobs end"
		if len(r.Chosen) < r.Nodes-r.Returned || slices.ContainsFunc(r.Chosen, func(n grow.ChosenNode) bool { return n.Unreachable }) {
			because = "too few machines are left for it within the lender's reach"
		}
		s.says(Waiting, "%s; whether the deadline can be met is not known, since %s", what, because)
	case grow.AtRisk:
		s.says(Attention, "%s; the deadline cannot be met unless jobs end early", what)
	case grow.Overdue:
		s.says(Attention, "Reclaim %d was due at %s, and lacks %d of its %s", r.ID, v.ago(r.By), r.Nodes-r.Returned, units.Counted(r.Nodes, "machine"))
	}
	if r.Returned > 0 && r.Outlook != grow.Met {
		s.fact("So far it has %d", r.Returned)
	}
	v.describePlan(&s, r)

	scope, end := cmp.Or(r.Pool, "all pools together"), "the reclaim is cancelled"
	if r.Pool != "" {
		scope = "pool " + scope
	}
	if !r.Until.IsZero() {
		end = v.clock(r.Until)
	}
	if len(r.Named) > 0 {
		s.fact("Until %s, it keeps out %s", end, firstFew(r.Named))
	}
	if r.MaxNodes < grow.Unlimited {
		s.fact("Until %s, %s may hold at most %s", end, scope, units.Counted(r.MaxNodes, "node"))
	}
	if len(r.Squeezes) > 0 {
		s.Level = Attention
		s.fact("That leaves too few for the lease %s", firstFew(r.Squeezes))
	}
	s.remedy(fmt.Sprintf("'hpcpool reclaim cancel %d' ends it.", r.ID))
	return s
}

func (v View) describePlan(s *Section, r grow.ReclaimStatus) {
	var idle, inTime, unknown, late, leased, unreachable []string
	for _, n := range r.Chosen {
		switch {
		case n.Unreachable:
			unreachable = append(unreachable, n.Name)
		case n.SeesLeaseOut && n.InTime:
			inTime = append(inTime, n.Name+" (after its lease)")
		case !n.Busy:
			idle = append(idle, n.Name)
		case n.InTime:
			inTime = append(inTime, n.Name)
		case len(n.Jobs) == 0:
			unknown = append(unknown, n.Name)
		default:
			late = append(late, n.Name+v.jobsOn(n.Jobs))
		}
		if n.Lease != "" && !n.SeesLeaseOut {
			leased = append(leased, n.Name)
		}
	}
	tell := func(format string, nodes []string) {
		if len(nodes) > 0 {
			s.fact(format, firstFew(nodes))
		}
	}
	tell("Free already: %s", idle)
	tell("Free in time: %s", inTime)
	tell("Busy, with no known end: %s", unknown)
	tell("In the way: %s", late)
	tell("Out of the lender's reach: %s", unreachable)
	tell("Taken from leases, since there are no others: %s", leased)
	if r.Hedges > 0 {
		s.fact("It drains %s more, keeps the first to be free, and brings back the rest", units.Counted(r.Hedges, "node"))
	}
	switch {
	case len(unknown)+len(late) == 0:
	case r.Force:
		s.fact("At the deadline it ends the jobs that are still in the way, choosing the least work lost")
	default:
		s.fact("No job is ended for it")
		s.remedy(v.remedy(grow.ReasonDeadlineAtRisk, names{}))
	}
}

// jobsOn writes " (job 7 until 19:00)", or "" if the head names no job.
func (v View) jobsOn(jobs []hpcclient.RunningJob) string {
	if len(jobs) == 0 {
		return ""
	}
	parts := make([]string, len(jobs))
	for i, job := range jobs {
		if parts[i] = "job " + job.ID + " until " + v.clock(job.EndsBy); job.EndsBy.IsZero() {
			parts[i] = "job " + job.ID + " without a time limit"
		}
	}
	return " (" + firstFew(parts) + ")"
}
