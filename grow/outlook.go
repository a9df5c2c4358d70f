package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// What lies ahead of each node if nothing changes, for the status. Nothing is decided here.

// surplusNodes returns the idle nodes that their pools can do without: as many
// as are surplus, of those whose idle timeouts end first.
func (c *Core) surplusNodes() map[*node]bool {
	unneeded := slices.DeleteFunc(slices.Clone(c.active), func(n *node) bool {
		p := n.Notes.pool
		return p.want.surplus <= 0 || p.record.Paused || !c.nodes.Holds(n) || !isReadyAndIdle(n) || isMisplaced(n) || isKeptForDemand(n)
	})
	slices.SortStableFunc(unneeded, func(a, b *node) int {
		aSince, _ := a.IdleClock()
		bSince, _ := b.IdleClock()
		return aSince.Compare(bSince)
	})
	surplus, taken := map[*node]bool{}, map[*pool]int{}
	for _, n := range unneeded {
		if p := n.Notes.pool; taken[p] < p.want.surplus {
			surplus[n] = true
			taken[p]++
		}
	}
	return surplus
}

func isReadyAndIdle(n *node) bool {
	_, isIdle := n.IdleClock()
	return n.State == heartbeat.Running && isIdle && n.Entry().Ready()
}

func isKeptForDemand(n *node) bool {
	p := n.Notes.pool
	return !p.demand.none() && !n.Notes.neededAt.Before(p.demandChangedAt)
}

// keptFor is for a node that is not surplus.
func keptFor(n *node) reason {
	p := n.Notes.pool
	switch {
	case !isReadyAndIdle(n):
		return ""
	case p.record.Paused:
		return paused
	case isKeptForDemand(n):
		return forDemand
	case isMisplaced(n):
		return ""
	case p.limits.MinNodes > 0 && p.census.ready-max(p.want.surplus, 0) <= p.limits.MinNodes:
		return forMinimum
	case p.limits.Spares > 0:
		return forSpare
	}
	return ""
}

func (c *Core) nextDeadline(n *node) (time.Time, reason) {
	p := n.Notes.pool
	deadSince, dead := n.DeadClock()
	idleSince, isIdle := n.IdleClock()
	switch v := c.judge(n); {
	case n.State == heartbeat.Closing || n.State == heartbeat.Closed:
	case n.State == heartbeat.Provisioning:
		return provisionDeadline(n), provisionTimeout
	case n.State == heartbeat.Running && dead && !p.braked:
		return deadSince.Add(p.HeartbeatTimeout), unhealthy
	case n.State == heartbeat.Running && isIdle && !dead:
		return idleSince.Add(p.IdleTimeout), idle
	case n.State == heartbeat.Draining && (v.why == unhealthy || v.why == stuckDrain):
		return v.confirmAt, v.why
	case n.State == heartbeat.Draining && n.Departure.Force:
		return n.Departure.By, drainTimeout
	}
	return time.Time{}, ""
}
