package headtest

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func (c contract) takes(step hpcclient.Step) bool { return slices.Contains(c.OptionalSteps, step) }

// applyTwice is for the optional steps, which must not refuse what is done already.
func (c contract) applyTwice(order hpcclient.Order, host string) {
	c.t.Helper()
	order.Names = []string{c.node(host).Name}
	for range 2 {
		c.must(c.Head.Apply(c.t.Context(), order))
	}
}

// checkUngroup takes one of two ready nodes out of a further group, and then the other.
func (c contract) checkUngroup() {
	c.t.Helper()
	const group = "course"
	for _, host := range c.Hosts {
		c.must(c.Head.Apply(c.t.Context(), hpcclient.Order{Step: hpcclient.Group, Names: []string{c.node(host).Name}, Groups: []string{group}}))
		c.await(host+" to be in both groups", func() bool { return c.node(host).InGroups(c.Group, group) })
	}
	for i, host := range c.Hosts {
		c.applyTwice(hpcclient.Order{Step: hpcclient.Ungroup, Groups: []string{group}}, host)
		c.await(host+" to leave the group", func() bool { return !c.node(host).InGroups(group) })
		c.wantMembers(group, c.Hosts[i+1:]...)
		if node := c.node(host); !node.InGroups(c.Group) || !node.Ready() {
			c.t.Errorf("a node that leaves one group must stay in the others, and in service: it is %+v", node)
		}
	}
}

func (c contract) setDeadline(host string, deadline time.Time) {
	c.t.Helper()
	c.applyTwice(hpcclient.Order{Step: hpcclient.SetDeadline, Deadline: deadline}, host)
	c.await(host+" to show the deadline "+deadline.String(), func() bool { return c.node(host).Deadline.Equal(deadline) })
	if node := c.node(host); node.IsPinned() {
		c.t.Errorf("a deadline must not pin the entry: it is %+v", node)
	}
}

// checkDeadlines gives two ready nodes deadlines of their own, and lifts them.
func (c contract) checkDeadlines() {
	c.t.Helper()
	a, b, now := c.Hosts[0], c.Hosts[1], time.Now().Truncate(time.Second)
	shared := now.Add(time.Hour)
	c.setDeadline(a, shared)
	c.setDeadline(b, shared)
	for _, deadline := range []time.Time{now.Add(2 * time.Hour), now.Add(-time.Hour), now.Add(time.Minute), {}} {
		c.setDeadline(a, deadline)
		if other := c.node(b); !other.Deadline.Equal(shared) || !other.Ready() {
			c.t.Errorf("after %s got the deadline %v, the other node is %+v", a, deadline, other)
		}
	}
	c.setDeadline(b, time.Time{})
}

// checkJobs is for a node that has one job, of which the head need not tell.
func (c contract) checkJobs(host string) {
	c.t.Helper()
	jobs := c.node(host).Jobs
	if len(jobs) > 1 || len(jobs) == 1 && (jobs[0].ID == "" || jobs[0].Nodes != 1 || !jobs[0].EndsBy.IsZero()) {
		c.t.Errorf("%s has one job of one node, with no time limit, but shows %+v", host, jobs)
	}
}
