package controller

import (
	"context"
	"errors"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
)

// headOfOne lists one node in every group.
type headOfOne struct {
	hpcclient.Head
	node     hpcclient.Node
	nodesErr error
}

func (h headOfOne) Members(context.Context, string) ([]hpcclient.Node, error) {
	member := h.node
	member.Activity = ""
	return []hpcclient.Node{member}, nil
}

func (h headOfOne) Nodes(context.Context, []string) ([]hpcclient.Node, error) {
	return []hpcclient.Node{h.node}, h.nodesErr
}

func TestATeardownUnregistersOnlyOnceJobsAreRuledOut(t *testing.T) {
	givenUp := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", State: heartbeat.Closed}}}
	returned := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", State: heartbeat.Closed, TaskEnded: true}}}
	for name, test := range map[string]struct {
		node     hpcclient.Node
		nodesErr error
		held     []grow.NodeStatus
		ruledOut bool
	}{
		"alive":                   {node: hpcclient.Node{Health: hpcclient.Healthy, Activity: hpcclient.Idle}},
		"of unknown health":       {},
		"dead, with a job":        {node: hpcclient.Node{Health: hpcclient.Failed, Activity: hpcclient.Busy}},
		"dead, with no answer":    {node: hpcclient.Node{Health: hpcclient.Failed}, nodesErr: errors.New("down")},
		"dead":                    {node: hpcclient.Node{Health: hpcclient.Failed, Activity: hpcclient.Idle}, ruledOut: true},
		"given up, but back":      {node: hpcclient.Node{Health: hpcclient.Healthy}, held: givenUp},
		"with its task seen dead": {node: hpcclient.Node{Health: hpcclient.Healthy}, held: returned, ruledOut: true},
		"of another controller":   {node: hpcclient.Node{Health: hpcclient.Healthy, Groups: []string{"Render"}}, ruledOut: true},
	} {
		test.node.Name = "cn01"
		settings := &config.Settings{Head: headOfOne{node: test.node, nodesErr: test.nodesErr}}
		settings.Policy.Pools, settings.Policy.OwnerGroup = []grow.Pool{{Name: "default"}}, "Mesos"
		if err := ruleOutJobs(t.Context(), settings, test.held); (err == nil) != test.ruledOut {
			t.Errorf("a node %s gave %v", name, err)
		}
	}
}

type headWithoutGroups struct{ headOfOne }

func (headWithoutGroups) Members(context.Context, string) ([]hpcclient.Node, error) { return nil, nil }

func TestATeardownAsksAHeadWithoutGroupsAboutANodeThatWasGivenUp(t *testing.T) {
	busy := hpcclient.Node{Name: "cn01", Health: hpcclient.Healthy, Activity: hpcclient.Busy}
	settings := &config.Settings{Head: headWithoutGroups{headOfOne{node: busy}}}
	givenUp := []grow.NodeStatus{{Record: heartbeat.Record{Name: "CN01", Host: "cn01.corp", State: heartbeat.Closed}}}
	if err := ruleOutJobs(t.Context(), settings, givenUp); err == nil {
		t.Error("its job was ruled out")
	}
}
