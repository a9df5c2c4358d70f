package mesos

import (
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

const (
	// agentReadGap spares the master, for which the list of agents is costly.
	agentReadGap = 5 * time.Second
	// sizeShelfLife allows for an agent that restarts with more CPUs under its old id.
	sizeShelfLife = 5 * time.Minute
	// listShelfLife ends the trust in a list when the next is overdue.
	listShelfLife = 3 * agentReadGap
)

// agentBook has what the operator API last said of the agents.
type agentBook struct {
	// cpus are the totals, for agents without a cores attribute.
	cpus map[string]float64
	// list is for the room. It holds only while isCurrent.
	list      []framework.Agent
	isCurrent bool

	busy                        bool
	askedAt, answeredAt, readAt time.Time
	err                         error
}

// AgentsListed reports the answer to [Master.ListAgents].
func (n *Negotiator) AgentsListed(agents []framework.Agent, err error, now time.Time) {
	b := &n.agents
	b.busy, b.answeredAt, b.err = false, now, err
	b.list, b.isCurrent, n.room.changed = nil, err == nil, true
	if err == nil {
		b.list, b.cpus, b.readAt = agents, make(map[string]float64, len(agents)), now
		for _, agent := range agents {
			b.cpus[agent.ID] = agent.Total.CPUs
		}
	}
}

func (n *Negotiator) expireAgents() {
	b := &n.agents
	if b.isCurrent && n.reached(b.readAt.Add(listShelfLife)) {
		b.list, b.isCurrent, n.room.changed = nil, false, true
	}
	if n.now.Sub(b.readAt) > sizeShelfLife {
		b.cpus = nil
	}
}

func (n *Negotiator) listAgents() {
	if b := &n.agents; !b.busy && n.now.Sub(b.askedAt) >= agentReadGap {
		b.busy, b.askedAt = true, n.now
		n.master.ListAgents()
	}
}
