package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// A template that fails often works minutes later, once the node's name
// resolves. The waits between attempts triple from the settle time.
const maxAdmits = 5

func (c *Core) stepProvisioning(n *node) {
	if n.Notes.task.unsent {
		return
	}
	c.watch(n)
	p, entry := n.Notes.pool, n.Entry()
	if n.Notes.clash {
		c.raise(nameCollision, about(n), "the head lists a node of this name that is in service outside our group; it is left alone")
	}
	if c.leaveForMaintenance(n) || !c.current(n) {
		return
	}
	c.confirmResume(n)

	inGroups := entry.InGroups(p.groups...)
	deadline := n.StateClock().Add(p.ProvisionTimeout)
	switch {
	case entry.Ready() && inGroups:
		c.acquit(n)
		c.move(n, heartbeat.Running, joined, "after "+span(c.now.Sub(n.BorrowedAt)))
	case c.lookedSince(n, deadline) && c.mesos.connected && c.saves.err == nil:
		cause := fmt.Sprintf("not ready after %s: %s", span(p.ProvisionTimeout), progress(n))
		c.drain(n, provisionTimeout, cause)
		c.blame(n, cause)
	case n.Exposed && outOfService(n):
		c.drain(n, takenOffline, "before it was ready")
	case entry.Phase == heartbeat.Unapproved:
		c.admit(n)
	case !inGroups && (entry.Phase == heartbeat.Offline || entry.Phase == heartbeat.Online):
		c.order(n, Group)
	case entry.Phase == heartbeat.Offline:
		// From here on the node may get a job, and a restart must know that.
		vouched := entry.Activity == heartbeat.Idle && entry.Health == heartbeat.Healthy && !entry.Presumed
		n.Amend(func(r *heartbeat.Record) { r.Exposed, r.Resuming, r.Vouched = true, true, r.Vouched || vouched })
		c.order(n, Resume)
	}
}

func (c *Core) admit(n *node) {
	o := &n.Notes.order
	var wait time.Duration
	for range o.admits {
		wait = max(3*wait, n.Notes.pool.SettleTime, 2*c.config.PollInterval)
	}
	// A second template rebuilds the node, so the head gets time to show the first.
	if n.Notes.task.started && o.admits < maxAdmits && c.lookedSince(n, o.admittedAt.Add(wait)) {
		c.order(n, Admit)
	}
}

// confirmResume notes that the node has been seen online since it was asked to be.
func (c *Core) confirmResume(n *node) {
	if n.Resuming && n.Entry().Phase == heartbeat.Online {
		n.Amend(func(r *heartbeat.Record) { r.Resuming = false })
		n.Notes.readyAt = c.now
	}
}

// progress says how far a node has got.
func progress(n *node) string {
	entry := n.Entry()
	switch {
	case n.Notes.clash:
		return "another node has its name on the head"
	case entry.Phase == heartbeat.Missing && !n.Notes.task.started:
		return "its task has not started"
	case entry.Phase == heartbeat.Unapproved && n.Notes.order.admits > 0:
		return "still unapproved after " + counted(n.Notes.order.admits, "template assignment")
	}
	return describe(entry)
}

func describe(entry heartbeat.Entry) string {
	if entry.Phase == heartbeat.Missing {
		return "the head does not list it"
	}
	text := "the head shows it " + string(entry.Phase)
	if entry.Health == heartbeat.Failed {
		text += " and in error"
	}
	return text
}
