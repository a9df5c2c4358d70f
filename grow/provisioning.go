package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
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
	deadline := provisionDeadline(n)
	if n.WasInService && (entry.Phase == hpcclient.Unapproved || entry.Phase == hpcclient.Preparing) {
		// A new entry passes through offline, which is no administrator's doing.
		n.Update(func(r *heartbeat.Record) { r.Resuming = true })
	}
	switch {
	case entry.Ready() && inGroups:
		c.acquit(n)
		c.move(n, heartbeat.Running, joined, "after "+span(c.now.Sub(n.BorrowedAt)))
	case c.lookedSince(n, deadline) && c.mesos.connected && c.saves.err == nil:
		cause := fmt.Sprintf("not ready after %s: %s", span(p.ProvisionTimeout), progress(n))
		c.drain(n, provisionTimeout, false, cause)
		n.Update(func(r *heartbeat.Record) { r.SetupFailed = true })
		c.blame(n, cause)
	case n.WasInService && outOfService(n):
		if c.lookedSince(n, confirmedAt(n)) {
			c.drain(n, takenOffline, false, "before it was ready")
		}
	case entry.Phase == hpcclient.Unapproved:
		c.admit(n)
	case !inGroups && (entry.Phase == hpcclient.Offline || entry.Phase == hpcclient.Online):
		c.order(n, hpcclient.Group)
	case entry.Phase == hpcclient.Offline:
		c.bringOnline(n)
	}
}

// provisionDeadline gives a node some time after a gap, but restarts cannot put it off for ever.
func provisionDeadline(n *node) time.Time {
	timeout := n.Notes.pool.ProvisionTimeout
	return later(n.Since.Add(timeout), n.StateClock().Add(timeout/5))
}

func (c *Core) bringOnline(n *node) {
	// The node has had no job, so silence on it shows that the head does not answer for offline nodes.
	silent := n.Entry().Presumed && n.Notes.order.resumedAt.IsZero() && n.Reason != adopted
	if silent && !c.lookedSince(n, confirmedAt(n)) {
		return
	}
	// From here on the node may get a job, and a restart must know that.
	n.Update(func(r *heartbeat.Record) {
		r.WasInService, r.Resuming, r.NeedsIdleAnswer = true, true, r.NeedsIdleAnswer && !silent
	})
	c.order(n, hpcclient.Resume)
}

// admit counts an attempt before it is sent, since one that seems to fail may still rebuild the node.
func (c *Core) admit(n *node) {
	o := &n.Notes.order
	var wait time.Duration
	for range n.Admits {
		wait = max(3*wait, n.Notes.pool.SettleTime, 2*c.config.PollInterval)
	}
	// The head gets time to show the last attempt.
	if !o.admitCounted && n.Notes.task.started && n.Admits < maxAdmits && c.lookedSince(n, later(n.AdmittedAt, o.doneAt).Add(wait)) {
		o.admitCounted = true
		n.Update(func(r *heartbeat.Record) { r.Admits, r.AdmittedAt = r.Admits+1, c.now })
	}
	if o.admitCounted {
		c.order(n, hpcclient.Admit)
	}
}

// confirmResume notes that the node has been seen online since it was asked to be.
func (c *Core) confirmResume(n *node) {
	if n.Resuming && n.Entry().Phase == hpcclient.Online {
		n.Update(func(r *heartbeat.Record) { r.Resuming = false })
		n.Notes.readyAt = c.now
	}
}

// progress says how far a node has got.
func progress(n *node) string {
	entry := n.Entry()
	switch {
	case n.Notes.clash:
		return "another node has its name on the head"
	case entry.Phase == hpcclient.Missing && !n.Notes.task.started:
		return "its task has not started"
	case entry.Phase == hpcclient.Unapproved && n.Admits > 0:
		return "still unapproved after " + counted(n.Admits, "template assignment")
	}
	return describe(entry)
}

func describe(entry hpcclient.Node) string {
	if entry.Phase == hpcclient.Missing {
		return "the head does not list it"
	}
	text := "the head shows it " + string(entry.Phase)
	if entry.Health == hpcclient.Failed {
		text += " and in error"
	}
	return text
}
