package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// LeaseStatus is a lease, and how it stands.
type LeaseStatus struct {
	Lease
	State LeaseState
	// BeginsAt is when borrowing starts for a lease that is scheduled.
	BeginsAt time.Time
	// Hosts are ready for its work, and Coming counts those that are on their way.
	Hosts  []string
	Coming int
}

// LeaseState sums up a lease.
type LeaseState string

// The states. A lease is short while its alert holds.
const (
	LeaseScheduled LeaseState = "scheduled"
	LeaseStarting  LeaseState = "starting"
	LeaseReady     LeaseState = "ready"
	LeaseShort     LeaseState = "short"
	LeaseEnded     LeaseState = "ended"
)

// LeaseStatuses describes every lease.
func (c *Core) LeaseStatuses() (statuses []LeaseStatus) {
	now := c.round.now
	for _, l := range c.policy.leases {
		status, beginsAt := LeaseStatus{Lease: l.Lease, State: LeaseStarting}, l.beginsAt(c.policy.findPool(l.Pool))
		for n := range l.members.all() {
			if isReadyForLease(n) {
				status.Hosts = append(status.Hosts, n.Host)
			} else if n.Notes.counted.coming+n.Notes.counted.ready > 0 {
				status.Coming++
			}
		}
		slices.Sort(status.Hosts)
		switch {
		case l.hasEndedAt(now):
			status.State = LeaseEnded
		case !l.Begun && now.Before(beginsAt):
			status.State, status.BeginsAt = LeaseScheduled, beginsAt
		case len(status.Hosts) >= l.Nodes:
			status.State = LeaseReady
		case l.isShort:
			status.State = LeaseShort
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// ReclaimStatus is a reclaim, and the plan for what it still lacks.
type ReclaimStatus struct {
	Reclaim
	// MaxNodes is what the reclaims together leave of its pool, or of all pools.
	MaxNodes int
	Outlook  Outlook
	// Chosen are the nodes that would go if nothing changed. Hedges counts those that are drained in case they are free sooner.
	Chosen []ChosenNode
	Hedges int
	// Squeezes names the leases that its limit leaves too little room for.
	Squeezes []string
}

// Outlook says whether a reclaim's machines will be back in time without ending a job.
type Outlook string

// The outlooks. Uncertain ones rest on work whose end is not known or on machines out of reach, and those at risk on jobs that may run past the deadline.
const (
	Met       Outlook = "met"
	OnTime    Outlook = "on-time"
	Uncertain Outlook = "uncertain"
	AtRisk    Outlook = "at-risk"
	Overdue   Outlook = "overdue"
)

// ChosenNode is one of a plan's nodes.
type ChosenNode struct {
	Name, Pool, Lease string
	// SeesLeaseOut is set if the lease ends before the node must go.
	SeesLeaseOut bool
	// Busy nodes are free at FreeAt, if that is known.
	Busy, InTime bool
	FreeAt       time.Time
	Jobs         []hpcclient.RunningJob
	// Unreachable machines cannot go back until the lender hears from them.
	Unreachable bool
}

// reclaimStatuses takes the policy, so that it can be one with a reclaim more.
func (s *shrinker) reclaimStatuses(pl *policy) (statuses []ReclaimStatus) {
	if len(pl.reclaims) == 0 {
		return nil
	}
	choices := s.choose(s.claims(pl))
	for _, r := range pl.reclaims {
		status := ReclaimStatus{Reclaim: r, MaxNodes: pl.ceilingAt(r.Pool, s.now), Outlook: OnTime}
		if i := slices.IndexFunc(choices, func(ch choice) bool { return ch.reclaim == r.ID }); i >= 0 {
			status.addPlan(choices[i])
		}
		status.Squeezes = pl.leasesSqueezedBy(&r, s.now)
		if r.Returned >= r.Nodes {
			status.Outlook = Met
		} else if s.reached(later(r.By, r.Since.Add(time.Minute))) || s.reached(r.By) && status.Outlook != OnTime {
			status.Outlook = Overdue
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (pl *policy) leasesSqueezedBy(r *Reclaim, now time.Time) (names []string) {
	competesAt := func(l *lease, at time.Time) bool { return l.holdsAt(at) && (r.Pool == "" || l.Pool == r.Pool) }
	for _, l := range pl.leases {
		at, leased := later(later(l.From, now), r.By), 0
		if l.From.After(now) {
			// The limit on borrowing holds before the deadline too.
			at = l.From
		}
		if !competesAt(l, at) || !r.holdsAt(at) {
			continue
		}
		for _, other := range pl.leases {
			leased += other.Nodes * one(competesAt(other, at))
		}
		if leased > pl.ceilingAt(r.Pool, at) {
			names = append(names, l.Name)
		}
	}
	return names
}

func (status *ReclaimStatus) addPlan(ch choice) {
	if status.Hedges = len(ch.hedges); len(ch.chosen) < ch.nodes {
		status.Outlook = Uncertain
	}
	for _, n := range ch.chosen {
		row := ChosenNode{Name: n.Name, Pool: n.Pool, Lease: n.Lease, SeesLeaseOut: isLeasedUntilBefore(n, ch.due), Busy: !freeAt(n).IsZero(), InTime: isSure(n, ch.due), Jobs: n.Entry().Jobs}
		if row.Unreachable = n.Notes.task.unreachable; row.Unreachable {
			row.InTime = false
		}
		if freeAt(n).Before(never) {
			row.FreeAt = freeAt(n)
		}
		status.Chosen = append(status.Chosen, row)
		switch {
		case row.InTime:
		case len(row.Jobs) > 0 && !row.Unreachable:
			status.Outlook = AtRisk
		case status.Outlook == OnTime:
			status.Outlook = Uncertain
		}
	}
}
