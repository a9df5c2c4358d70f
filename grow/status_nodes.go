package grow

import (
	"iter"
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

func nodeStatus(n *node, c *conditions, isSurplus bool) NodeStatus {
	row := NodeStatus{
		Record: n.Record, Entry: *n.Entry(), ReadAt: n.ReadAt(), SeenAt: n.SeenAt(), MayHoldJob: n.MayHoldJob(),
		Unreachable: n.Notes.task.unreachable, Unsent: n.Notes.task.unsent, Misplaced: n.State == heartbeat.Running && isMisplaced(n),
	}
	p := n.Notes.pool
	row.Outdated, row.ToBeRecycled = holdsMachine(n) && !p.removed && n.Setup != "" && n.Setup != p.SetupDigest, isToBeRecycled(n)
	if n.State == heartbeat.Draining && c.now.Before(takesJobsUntil(n)) {
		row.TakesJobsUntil = n.Departure.OpenUntil
	}
	if !isSurplus {
		row.KeptFor = keptFor(n)
	}
	if since, _ := n.IdleClock(); p.warm && row.KeptFor == "" && isReadyAndIdle(n) {
		row.Warm = !c.now.Before(since.Add(p.IdleTimeout))
	}
	isLeaving := n.State == heartbeat.Closing || n.State == heartbeat.Closed
	if next := nextMove(n, c); row.KeptFor == "" && !isLeaving && !next.at.IsZero() && (next.needs&healthTrusted == 0 || !n.Notes.pool.braked) {
		row.Deadline, row.DeadlineReason = next.at, next.reason
	}
	return row
}

func isReadyAndIdle(n *node) bool {
	_, idle := n.IdleClock()
	return n.State == heartbeat.Running && idle && n.Entry().Ready()
}

// keptFor is for a node that is not surplus.
func keptFor(n *node) heartbeat.Reason {
	switch p := n.Notes.pool; {
	case !isReadyAndIdle(n):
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

// surplusNodes returns the idle nodes that their pools can do without: as many
// as are surplus, of those whose idle timeouts end first.
func surplusNodes(nodes iter.Seq[*node]) map[*node]bool {
	var unneeded []*node
	for n := range nodes {
		if p := n.Notes.pool; p.surplus() > 0 && !p.record.HoldsStill() && n.Notes.counted.readyIdle > 0 && !n.Notes.kept && n.Lease == "" {
			unneeded = append(unneeded, n)
		}
	}
	slices.SortStableFunc(unneeded, func(a, b *node) int {
		aSince, _ := a.IdleClock()
		bSince, _ := b.IdleClock()
		return aSince.Compare(bSince)
	})
	surplus, taken := map[*node]bool{}, map[*pool]int{}
	for _, n := range unneeded {
		taken[n.Notes.pool]++
		surplus[n] = taken[n.Notes.pool] <= n.Notes.pool.surplus()
	}
	return surplus
}
