package headtest

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func (c contract) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c contract) demand() map[string]hpcclient.Demand {
	c.t.Helper()
	demand, err := c.Head.Demand(c.t.Context())
	c.must(err)
	return demand
}

func (c contract) demanded(demand map[string]hpcclient.Demand) bool {
	d := demand[c.DemandKey]
	return d.Cores+d.Nodes+d.Sockets > 0 || len(d.Jobs) > 0
}

func (c contract) nodes(hosts ...string) []hpcclient.Node {
	c.t.Helper()
	nodes, err := c.Head.Nodes(c.t.Context(), hosts)
	c.must(err)
	return nodes
}

// node is the zero Node if the host is not listed.
func (c contract) node(host string) *hpcclient.Node {
	c.t.Helper()
	var node hpcclient.Node
	for _, listed := range c.nodes(host) {
		node = node.Merge(listed)
	}
	return &node
}

func (c contract) order(step hpcclient.Step, names ...string) hpcclient.Order {
	return hpcclient.Order{Step: step, Names: names, Template: c.Template, Groups: []string{c.Group}}
}

func (c contract) apply(step hpcclient.Step, host string) {
	c.t.Helper()
	c.must(c.Head.Apply(c.t.Context(), c.order(step, c.node(host).Name)))
}

// repeat ignores the error: a head may refuse what is done already, so long as it undoes nothing.
func (c contract) repeat(step hpcclient.Step, host string) {
	c.t.Helper()
	_ = c.Head.Apply(c.t.Context(), c.order(step, c.node(host).Name))
}

// await polls, since a Head announces nothing.
func (c contract) await(what string, done func() bool) {
	c.t.Helper()
	for poll, late := time.Tick(20*time.Millisecond), time.After(patience); !done(); {
		select {
		case <-poll:
		case <-late:
			c.t.Fatalf("waited %s for %s; the nodes are %+v", patience, what, c.nodes(c.Hosts[:]...))
		}
	}
}

func (c contract) awaitDrained(host string) {
	c.t.Helper()
	c.await(host+" to be offline and idle", func() bool {
		node := c.node(host)
		return node.Phase == hpcclient.Offline && node.Activity == hpcclient.Idle
	})
}

func (c contract) wantListed(asked []string, want ...string) {
	c.t.Helper()
	if nodes := c.nodes(asked...); !areOf(nodes, want) {
		c.t.Errorf("asked for %v, the head lists %+v; want %v", asked, nodes, want)
	}
}

func (c contract) wantMembers(group string, want ...string) {
	c.t.Helper()
	if !c.hasGroups() {
		want = nil
	}
	members, err := c.Head.Members(c.t.Context(), group)
	c.must(err)
	if !areOf(members, want) || slices.ContainsFunc(members, func(node hpcclient.Node) bool { return node.Activity != "" || !node.InGroups(group) }) {
		c.t.Errorf("the members of %s are %+v; want %v, in that group and with no activity", group, members, want)
	}
}

// areOf reports whether there is one entry for each host, and no other.
func areOf(nodes []hpcclient.Node, hosts []string) bool {
	return len(nodes) == len(hosts) && !slices.ContainsFunc(hosts, func(host string) bool {
		return !slices.ContainsFunc(nodes, func(node hpcclient.Node) bool { return strings.EqualFold(node.Name, host) })
	})
}
