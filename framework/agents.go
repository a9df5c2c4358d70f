package framework

import (
	"context"
)

// Agent is a machine that is registered with the master.
type Agent struct {
	ID, Host         string
	Active           bool // connected, and neither deactivated nor draining
	Attributes       []Attribute
	Total, Allocated Resources
}

type wireAgent struct {
	Info struct {
		ID         wireID          `json:"id"`
		Hostname   string          `json:"hostname"`
		Attributes []wireAttribute `json:"attributes"`
	} `json:"agent_info"`
	Active      bool       `json:"active"`
	Deactivated bool       `json:"deactivated"`
	Total       []resource `json:"total_resources"`
	Allocated   []resource `json:"allocated_resources"`
}

func (w wireAgent) agent() Agent {
	return Agent{
		ID: w.Info.ID.Value, Host: w.Info.Hostname, Active: w.Active && !w.Deactivated,
		Attributes: attributes(w.Info.Attributes), Total: sum(w.Total), Allocated: sum(w.Allocated),
	}
}

// Agents lists the agents through the leader's operator API. It needs no
// subscription. A reply over 256 MiB is refused.
func (s *Scheduler) Agents(ctx context.Context) ([]Agent, error) {
	return agentList.ask(ctx, s, callGetAgents)
}

var agentList = listing[wireAgent, Agent]{"agents", "agents", wireAgent.agent}
