package grow

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// NodeStatus is one row of the node table.
type NodeStatus struct {
	heartbeat.Record
	// Entry is the head's last answer, if ReadAt is not zero.
	Entry  hpcclient.Node
	ReadAt time.Time
	// SeenAt is the last heartbeat.
	SeenAt      time.Time
	MayHoldJob  bool
	Unreachable bool
	// Troubled nodes have an alert, are unreachable, or are running and failed or missing on the head.
	Troubled bool
	// Unsent launches wait for a save. They have no event yet, and may be taken back without one.
	Unsent bool
	// Misplaced nodes are idle outside their pool's groups, and so serve no demand.
	Misplaced bool
	// Deadline is when the node will meet DeadlineReason if nothing changes, or zero.
	Deadline       time.Time
	DeadlineReason heartbeat.Reason
	// KeptFor says why an idle node is not on its way out: demand, upcoming work, a lease, the minimum, a spare, a pause or a reservation.
	KeptFor heartbeat.Reason
	// Warm nodes are past the idle timeout, and stay while the lender has room.
	Warm bool
	// Outdated nodes were set up with other settings than their pool has now. ToBeRecycled ones await their turn, or are leaving.
	Outdated, ToBeRecycled bool
	// TakesJobsUntil is set for a draining node on which the head still starts jobs that end by then.
	TakesJobsUntil time.Time
}

// A survey describes nodes at one moment, and works out only once what they have in common.
type survey struct {
	*lifecycle
	// alerted has the names of the nodes with an alert.
	alerted map[string]bool
	pools   map[*pool]*poolSurvey
}

type poolSurvey struct {
	conditions
	// needed has those that the minimum and the spares keep, of the nodes that may be surplus.
	needed map[*node]bool
}

func (c *Core) newSurvey() survey {
	s := survey{lifecycle: c.lifecycle, alerted: map[string]bool{}, pools: map[*pool]*poolSurvey{}}
	for _, held := range c.round.alerts {
		s.alerted[held.Node] = true
	}
	return s
}

func (s survey) of(p *pool) *poolSurvey {
	if s.pools[p] == nil {
		s.pools[p] = &poolSurvey{s.conditions(p), neededNodes(p)}
	}
	return s.pools[p]
}

func (s survey) describe(n *node, row *NodeStatus) {
	pool := s.of(n.Notes.pool)
	row.Record, row.Entry, row.ReadAt, row.SeenAt = n.Record, *n.Entry(), n.ReadAt(), n.SeenAt()
	row.MayHoldJob, row.Unreachable, row.Unsent, row.Troubled = n.MayHoldJob(), n.Notes.task.unreachable, n.Notes.task.unsent, s.isTroubled(n)
	row.Misplaced, row.Outdated, row.ToBeRecycled = n.State == heartbeat.Running && isMisplaced(n), isOutdated(n), isToBeRecycled(n)
	if n.State == heartbeat.Draining && s.now.Before(takesJobsUntil(n)) {
		row.TakesJobsUntil = n.Departure.OpenUntil
	}
	if row.KeptFor = pool.keptFor(n); row.KeptFor == "" {
		row.Warm = pool.isWarm(n)
		row.Deadline, row.DeadlineReason = pool.deadline(n)
	}
}

// addUp gives a pool the figures that change with the time or with the other nodes, and so cannot be kept as counts.
func (s survey) addUp(p *pool, status *PoolStatus) {
	if p.counts.idle.Nodes == 0 && p.record.RecycleBefore.IsZero() {
		return
	}
	pool := s.of(p)
	status.Kept = map[heartbeat.Reason]int{}
	for n := range s.table.All() {
		if n.Notes.pool != p {
			continue
		}
		status.ToBeRecycled += one(isToBeRecycled(n))
		if !isReadyAndIdle(n) {
			continue
		}
		status.Misplaced += one(isMisplaced(n))
		if why := pool.keptFor(n); why != "" {
			status.Kept[why]++
			continue
		}
		status.WarmNodes += one(pool.isWarm(n))
		// No deadline comes before the idle timeout's end, which spares working out most of them.
		if since, _ := n.IdleClock(); status.NextToGo != "" && !since.Add(p.idleTimeout()).Before(status.NextToGoAt) {
			continue
		}
		if at, why := pool.deadline(n); why == ReasonIdle && (status.NextToGo == "" || at.Before(status.NextToGoAt)) {
			status.NextToGo, status.NextToGoAt = n.Name, at
		}
	}
}

func (s survey) isTroubled(n *node) bool {
	entry := n.Entry()
	return s.alerted[n.Name] || n.Notes.task.unreachable || n.State == heartbeat.Running && (entry.Health == hpcclient.Failed || entry.Phase == hpcclient.Missing)
}

func isOutdated(n *node) bool {
	p := n.Notes.pool
	return n.Setup != p.SetupDigest && n.Setup != "" && !p.removed && holdsMachine(n)
}

// isWarm is for a node that is kept for nothing else.
func (s *poolSurvey) isWarm(n *node) bool {
	p := n.Notes.pool
	if !p.warm || !isReadyAndIdle(n) {
		return false
	}
	since, _ := n.IdleClock()
	return !s.now.Before(since.Add(p.IdleTimeout))
}

func (s *poolSurvey) deadline(n *node) (at time.Time, why heartbeat.Reason) {
	isLeaving := n.State == heartbeat.Closing || n.State == heartbeat.Closed
	if next := nextMove(n, &s.conditions); !isLeaving && !next.at.IsZero() && (next.needs&healthTrusted == 0 || !n.Notes.pool.braked) {
		return next.at, next.reason
	}
	return time.Time{}, ""
}

func isReadyAndIdle(n *node) bool {
	return n.Entry().Activity == hpcclient.Idle && n.State == heartbeat.Running && n.Entry().Ready()
}

func (s *poolSurvey) keptFor(n *node) heartbeat.Reason {
	switch p := n.Notes.pool; {
	case !isReadyAndIdle(n):
	case mayBeSurplus(n) && !s.needed[n]:
	case n.Entry().Reservation != "":
		return ReasonReserved
	case n.Lease != "":
		return ReasonLease
	case p.record.HoldsStill():
		return ReasonPaused
	case n.Notes.kept && p.demand.none():
		return ReasonUpcoming
	case n.Notes.kept:
		return ReasonDemand
	case isMisplaced(n):
	case p.bound.MinNodes > 0 && p.counts.ready-max(p.surplus(), 0) <= p.bound.MinNodes:
		return ReasonMinimum
	case p.bound.Spares > 0:
		return ReasonSpare
	}
	return ""
}

func mayBeSurplus(n *node) bool {
	p := n.Notes.pool
	return n.Notes.counted.readyIdle > 0 && !n.Notes.kept && n.Lease == "" && p.surplus() > 0 && !p.record.HoldsStill()
}

// neededNodes passes over as many as are surplus, of those whose idle timeouts end first.
func neededNodes(p *pool) map[*node]bool {
	surplus := p.surplus()
	if surplus <= 0 || p.bound.MinNodes+p.bound.Spares == 0 {
		return nil
	}
	type turn struct{ since, place int64 }
	nodes, turns := make([]*node, 0, p.counts.readyIdle), make([]turn, 0, p.counts.readyIdle)
	for _, set := range []*nodeSet{&p.idle, &p.arriving} {
		for n := range set.all() {
			if since, _ := n.IdleClock(); mayBeSurplus(n) {
				nodes, turns = append(nodes, n), append(turns, turn{since.UnixNano(), int64(len(nodes))})
			}
		}
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Or(cmp.Compare(a.since, b.since), cmp.Compare(a.place, b.place)) })
	needed := map[*node]bool{}
	for _, late := range turns[min(surplus, len(turns)):] {
		needed[nodes[late.place]] = true
	}
	return needed
}
