// Package headtest is the contract of [hpcclient.Head]: what the core relies on,
// whatever the product. Every head type runs it against its real or simulated head.
package headtest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	// absent is a host that no cluster has.
	absent   = "absent"
	patience = time.Minute
)

// Cluster is a head with no nodes and no jobs, and the means to give it some.
type Cluster struct {
	Head hpcclient.Head
	// Hosts are the short names of two machines.
	Hosts [2]string
	// Template admits a node, Group marks it as borrowed, and DemandKey is where jobs wait.
	// Group is empty for a head that has no groups.
	Template, Group, DemandKey string
	// OptionalSteps are the head type's.
	OptionalSteps []hpcclient.Step

	// Join starts a machine's worker. stop ends it, and leaves its entry on the head.
	Join func(host string) (stop func())
	// Submit queues a job that takes one whole node until it is released, and has no time limit.
	Submit func() Job
	// Faults each spoil at least one of the head's reads, until they are mended.
	Faults []func() (mend func())
}

// Job is known by other means than the Head.
type Job struct {
	// Running and Succeeded are false for good once the job has been disturbed.
	Running, Succeeded func() bool
	Release            func()
}

// Run takes two nodes from joining to removal. It is one story, since a real cluster is slow to start.
func Run(t *testing.T, cluster Cluster) {
	t.Helper()
	c := contract{cluster, t}
	a, b := c.Hosts[0], c.Hosts[1]
	c.wantListed([]string{a, absent})

	stopA, stopB := c.Join(a), c.Join(b)
	c.bringIntoService(a)
	c.bringIntoService(b)
	c.wantListed([]string{a, absent}, a)
	c.wantListed(nil)
	c.wantMembers(c.Group, a, b)
	c.wantMembers("no-such-group")
	c.checkCancelled(a)

	if c.hasGroups() {
		c.repeat(hpcclient.Group, a)
	}
	c.repeat(hpcclient.Resume, a)
	c.await(a+" to stay in service", func() bool { return c.node(a).Ready() })

	if c.takes(hpcclient.Ungroup) {
		c.checkUngroup()
	}
	if c.takes(hpcclient.SetDeadline) {
		c.checkDeadlines()
	}

	c.drainBesideAbsent(b)
	c.awaitDrained(b)
	first := c.Submit()
	c.await("a job to keep "+a+" busy", func() bool { return first.Running() && c.node(a).Activity == hpcclient.Busy })
	second := c.Submit()
	c.await("the waiting job to be demand", func() bool { return c.demanded(c.demand()) })
	c.checkJobs(a)
	for i, fault := range c.Faults {
		mend := fault()
		c.checkSpoiltReads(i, a)
		mend()
	}

	c.apply(hpcclient.Drain, a)
	c.repeat(hpcclient.Drain, a)
	c.await(a+" to drain", func() bool { return c.node(a).Phase != hpcclient.Online })
	if node := c.node(a); node.Activity == hpcclient.Idle && !node.Presumed || !first.Running() {
		t.Fatalf("a drain must let the job run on, and show it: the node is %+v, and running is %v", node, first.Running())
	}
	first.Release()
	c.await("the job to succeed", first.Succeeded)
	// The second job would keep it busy for good.
	c.awaitDrained(a)
	c.apply(hpcclient.Resume, b)
	c.await("the waiting job to run on "+b, func() bool { return second.Running() && c.node(b).Activity == hpcclient.Busy })
	c.await("the demand to end", func() bool { return !c.demanded(c.demand()) })

	if c.takes(hpcclient.SetDeadline) {
		// A deadline that has passed must not stand in the way.
		c.setDeadline(a, time.Now().Truncate(time.Second))
	}
	stopA()
	name := c.node(a).Name
	c.apply(hpcclient.Remove, a)
	c.await(a+" to be removed", func() bool { return c.node(a).Phase == hpcclient.Missing })
	_ = c.Head.Apply(t.Context(), c.order(hpcclient.Remove, name)) // As in repeat.
	c.wantListed(c.Hosts[:], b)
	c.wantMembers(c.Group, b)
	second.Release()
	c.await("the other node's job to succeed", second.Succeeded)
	stopB()
}

type contract struct {
	Cluster
	t *testing.T
}

func (c contract) hasGroups() bool { return c.Group != "" }

// bringIntoService gives the orders that the core would.
func (c contract) bringIntoService(host string) {
	c.t.Helper()
	c.await(host+" to be listed", func() bool { return c.node(host).Phase != hpcclient.Missing })
	if c.node(host).Phase == hpcclient.Unapproved {
		c.apply(hpcclient.Admit, host)
	}
	c.await(host+" to be admitted", func() bool { node := c.node(host); return node.Phase == hpcclient.Offline || node.InService() })
	if c.hasGroups() {
		c.apply(hpcclient.Group, host)
		c.await(host+" to be in its group", func() bool { return c.node(host).InGroups(c.Group) })
	}
	if c.node(host).Phase == hpcclient.Offline {
		c.apply(hpcclient.Resume, host)
	}
	c.await(host+" to be ready and idle", func() bool { node := c.node(host); return node.Ready() && node.Activity == hpcclient.Idle })
}

// drainBesideAbsent lets the head refuse the batch, but not accept it and do nothing.
func (c contract) drainBesideAbsent(host string) {
	c.t.Helper()
	if c.Head.Apply(c.t.Context(), c.order(hpcclient.Drain, absent, c.node(host).Name)) != nil {
		c.repeat(hpcclient.Drain, host)
	}
}

func (c contract) checkCancelled(host string) {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	cancel()
	demand, demandErr := c.Head.Demand(ctx)
	nodes, nodesErr := c.Head.Nodes(ctx, c.Hosts[:])
	members, membersErr := c.Head.Members(ctx, c.Group)
	applyErr := c.Head.Apply(ctx, c.order(hpcclient.Drain, c.node(host).Name))
	for call, err := range map[string]error{"Demand": demandErr, "Nodes": nodesErr, "Members": membersErr, "Apply": applyErr} {
		if !errors.Is(err, context.Canceled) {
			c.t.Errorf("with a cancelled context, %s gave the error %v", call, err)
		}
	}
	if len(demand)+len(nodes)+len(members) > 0 || !c.node(host).Ready() {
		c.t.Errorf("cancelled calls gave %v, %v and %v, and left %+v", demand, nodes, members, c.node(host))
	}
}

// checkSpoiltReads wants the whole truth or an error, while one node is busy and a job waits.
func (c contract) checkSpoiltReads(fault int, busy string) {
	c.t.Helper()
	demand, demandErr := c.Head.Demand(c.t.Context())
	if c.demanded(demand) != (demandErr == nil) {
		c.t.Errorf("under fault %d, Demand gave %v and the error %v", fault, demand, demandErr)
	}
	members, membersErr := c.Head.Members(c.t.Context(), c.Group)
	if !c.allOrNone(members, membersErr == nil && c.hasGroups()) {
		c.t.Errorf("under fault %d, Members gave %+v and the error %v", fault, members, membersErr)
	}
	nodes, nodesErr := c.Head.Nodes(c.t.Context(), c.Hosts[:])
	calledIdle := func(node hpcclient.Node) bool {
		return strings.EqualFold(node.Name, busy) && node.Activity == hpcclient.Idle
	}
	if !c.allOrNone(nodes, nodesErr == nil || errors.Is(nodesErr, hpcclient.ErrActivityUnknown)) || slices.ContainsFunc(nodes, calledIdle) {
		c.t.Errorf("under fault %d, with %s busy, Nodes gave %+v and the error %v", fault, busy, nodes, nodesErr)
	}
	if errors.Join(demandErr, membersErr, nodesErr) == nil {
		c.t.Errorf("fault %d spoilt no read", fault)
	}
}

func (c contract) allOrNone(nodes []hpcclient.Node, all bool) bool {
	return all && areOf(nodes, c.Hosts[:]) || !all && len(nodes) == 0
}
