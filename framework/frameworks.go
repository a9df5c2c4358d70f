package framework

import (
	"context"
)

// Framework is one that is registered with the master.
type Framework struct {
	ID, Name, Principal string
	// Connected is set while its scheduler is subscribed.
	Connected bool
	// HasTasks does not count tasks on unreachable agents.
	HasTasks bool
}

type listedFramework struct {
	Info struct {
		ID        wireID `json:"id"`
		Name      string `json:"name"`
		Principal string `json:"principal"`
	} `json:"framework_info"`
	Connected bool       `json:"connected"`
	Allocated []struct{} `json:"allocated_resources"`
}

func (w listedFramework) framework() Framework {
	return Framework{
		ID: w.Info.ID.Value, Name: w.Info.Name, Principal: w.Info.Principal,
		Connected: w.Connected, HasTasks: len(w.Allocated) > 0,
	}
}

// Frameworks lists the frameworks through the leader's operator API. It needs no
// subscription. The master silently leaves out those that its ACLs hide, and
// after a restart those whose agents it awaits.
func (s *Scheduler) Frameworks(ctx context.Context) ([]Framework, error) {
	return listing[listedFramework, Framework]{"frameworks", "frameworks", listedFramework.framework}.ask(ctx, s, callGetFrameworks)
}

// AwaitedAgents returns the hosts that a restarted master has not heard from
// yet, and has not given up on.
func (s *Scheduler) AwaitedAgents(ctx context.Context) ([]string, error) {
	type agentInfo struct {
		Hostname string `json:"hostname"`
	}
	host := func(w agentInfo) string { return printable(w.Hostname) }
	return listing[agentInfo, string]{"agents", "recovered_agents", host}.ask(ctx, s, callGetAgents)
}
