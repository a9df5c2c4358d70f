package framework

import (
	"context"
	"slices"
	"strings"
)

// Agent is a machine that is registered with the master.
type Agent struct {
	ID, Host         string
	URL              string // as an [Offer]'s AgentURL
	Active           bool   // connected, and neither deactivated nor draining
	Attributes       []Attribute
	Total, Allocated Resources
	// Reserved has the parts of Total that are set aside, by role.
	Reserved map[string]Resources
}

// OpenTo returns what a role is offered of the idle agent: all but what is reserved for others than it and its ancestors.
func (a Agent) OpenTo(role string) Resources {
	open := a.Total
	for owner, part := range a.Reserved {
		if !strings.HasPrefix(role+"/", owner+"/") {
			open = Resources{roundAmount(open.CPUs - part.CPUs), roundAmount(open.MemoryMB - part.MemoryMB), roundAmount(open.GPUs - part.GPUs)}
		}
	}
	return open
}

type wireAgent struct {
	Info struct {
		ID         wireID          `json:"id"`
		Hostname   string          `json:"hostname"`
		Attributes []wireAttribute `json:"attributes"`
	} `json:"agent_info"`
	PID         string     `json:"pid"`
	Active      bool       `json:"active"`
	Deactivated bool       `json:"deactivated"`
	Total       []resource `json:"total_resources"`
	Allocated   []resource `json:"allocated_resources"`
}

func (w wireAgent) agent() Agent {
	return Agent{
		ID: w.Info.ID.Value, Host: w.Info.Hostname, URL: w.url(), Active: w.Active && !w.Deactivated,
		Attributes: attributes(w.Info.Attributes), Total: sum(w.Total), Allocated: sum(w.Allocated), Reserved: reservedParts(w.Total),
	}
}

// url reads a pid such as slave(1)@10.0.0.1:5051.
func (w wireAgent) url() string {
	if _, address, found := strings.Cut(w.PID, "@"); found {
		return "http://" + address
	}
	return ""
}

func reservedParts(entries []resource) (parts map[string]Resources) {
	for _, entry := range entries {
		if role := entry.reservedFor; role != "" {
			if parts == nil {
				parts = map[string]Resources{}
			}
			parts[role] = sum(slices.DeleteFunc(slices.Clone(entries), func(other resource) bool { return other.reservedFor != role }))
		}
	}
	return parts
}

// Agents lists the agents through the leader's operator API. It needs no
// subscription. A reply over 256 MiB is refused.
func (s *Scheduler) Agents(ctx context.Context) ([]Agent, error) {
	return agentList.ask(ctx, s, callGetAgents)
}

var agentList = listing[wireAgent, Agent]{"agents", "agents", wireAgent.agent}
