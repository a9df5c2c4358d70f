package mesos

import (
	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// roomBook follows the room by the list of agents, since offers show it only to one who holds them.
// Mesos has no queue, so no work of the owner's is ever seen to wait.
type roomBook struct {
	lender.RoomWatch
	changed bool
	// complained is set from the log's word on a failed read until one succeeds.
	complained bool
}

// SetPools gives the pools whose room may be watched. That of any other is not known.
func (n *Negotiator) SetPools(pools []grow.Pool) { n.pools, n.room.changed = pools, true }

func (n *Negotiator) followRoom() {
	b, agents := &n.room, &n.agents
	if !b.IsOn() {
		return
	}
	// Counting from the answer gives a slow master its rest too.
	due := agents.answeredAt.Add(agentReadGap)
	if n.wakeAt(due); n.reached(due) {
		n.listAgents()
	}
	if agents.err == nil {
		b.complained = false
	} else if !b.complained && !agents.busy {
		b.complained = true
		n.report(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonCallFailed, Detail: "the lender's room is not known, so no node is kept warm: " + agents.err.Error()})
	}

	var known []grow.Pool
	if agents.isCurrent {
		known = n.pools
		n.wakeAt(agents.readAt.Add(listShelfLife))
	}
	if b.changed || b.IsOwed() {
		b.changed = false
		b.Tell(known, func(pool *grow.Pool) grow.Room { return roomFor(pool, agents.list) }, n.report)
	}
}

// roomFor counts as free an agent that is on offer to someone, since the owner can have it by taking that offer or the next.
func roomFor(pool *grow.Pool, agents []framework.Agent) grow.Room {
	room := grow.Room{Pool: pool.Name}
	for _, agent := range agents {
		if agent.Active && objection(pool, agent, agent.OpenTo(pool.Role)) == "" {
			if room.Total++; agent.Allocated == (framework.Resources{}) {
				room.Free++
			}
		}
	}
	return room
}
