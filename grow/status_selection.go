package grow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Selection says which nodes to describe. The zero value selects none, and only one field may be set.
type Selection struct {
	// Name selects the node that a host of this name would be on the head.
	Name string
	// Urgent selects up to so many of those that most need a look, in that order.
	Urgent int
	// All selects every node, the oldest row first.
	All bool
}

// NodeStatuses describes the selected nodes.
func (c *Core) NodeStatuses(selection Selection) []NodeStatus {
	return c.newSurvey().statuses(selection)
}

// NodeNames lists every row, for a caller that needs no more of them.
func (c *Core) NodeNames() []string {
	names := make([]string, 0, c.lifecycle.table.Len())
	for n := range c.lifecycle.table.All() {
		names = append(names, n.Name)
	}
	return names
}

func (s survey) statuses(selection Selection) []NodeStatus {
	var nodes []*node
	switch {
	case selection.All:
		nodes = slices.AppendSeq(make([]*node, 0, s.table.Len()), s.table.All())
	case selection.Urgent > 0:
		nodes = s.mostUrgent(selection.Urgent)
	case s.table.Get(selection.Name) != nil:
		nodes = []*node{s.table.Get(selection.Name)}
	}
	rows := make([]NodeStatus, len(nodes))
	for i, n := range nodes {
		s.describe(n, &rows[i])
	}
	return rows
}

// statesByUrgency come after the nodes in trouble.
var statesByUrgency = []heartbeat.State{heartbeat.Draining, heartbeat.Closing, heartbeat.Provisioning, heartbeat.Running, heartbeat.Closed}

type urgency struct {
	*node
	rank int
}

func (u urgency) compare(other urgency) int {
	if order := cmp.Or(u.rank-other.rank, u.Since.Compare(other.Since)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(u.Pool, other.Pool), strings.Compare(u.Name, other.Name))
}

// mostUrgent sorts only the nodes that beat those which it has found so far.
func (s survey) mostUrgent(count int) (nodes []*node) {
	var found []urgency
	var toBeat urgency
	keepBest := func() {
		slices.SortFunc(found, urgency.compare)
		if len(found) >= count {
			found, toBeat = found[:count], found[count-1]
		}
	}
	for n := range s.table.All() {
		next := urgency{n, -1}
		if !s.isTroubled(n) {
			next.rank = slices.Index(statesByUrgency, n.State)
		}
		if toBeat.node == nil || next.compare(toBeat) < 0 {
			if found = append(found, next); len(found)/2 >= count {
				keepBest()
			}
		}
	}
	keepBest()
	for _, u := range found {
		nodes = append(nodes, u.node)
	}
	return nodes
}
