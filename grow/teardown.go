package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Mesos's list of tasks has no end marker, and after a master's restart it lacks
// those whose agents are not back. A question about a task that never was is
// answered after that list, and only once no agent is awaited.
const (
	rollCallTask = "hpcpool-roll-call"
	// rollCalls is more than one, since the list may be lost and the answer not.
	rollCalls = 2
)

type leaving struct {
	force bool
	// answersDue counts the roll calls that must yet end without a stray task.
	answersDue int
	asking     backoff
	// stray is the id of the last task that could not be adopted.
	stray string
}

// TearDown gives every node back, after which a plan says to unregister.
// With force, it waits neither for jobs nor for a head that does not answer.
func (c *Core) TearDown(force bool, now time.Time) {
	c.tick(now)
	c.leaving = &leaving{force: force, answersDue: rollCalls}
}

func (c *Core) finishTeardown() {
	if c.leaving == nil || !c.mesos.connected {
		return
	}
	// Unregistering kills every task, so those we do not know get time to be adopted.
	finished := c.due(c.mesos.since.Add(2 * firstTaskRetry))
	finished = c.callRoll() && finished
	for _, n := range c.nodes.All() {
		if c.leaving.force && n.State != heartbeat.Closed && !isForced(n) && !n.TaskEnded {
			c.giveBack(n, teardown, true)
			c.plan.Wake = c.now
		}
		finished = c.isGivenBack(n) && finished
	}
	c.plan.Unregister = finished
}

func (c *Core) isGivenBack(n *node) bool {
	switch {
	case holdsMachine(n):
		return false
	case c.leaving.force && c.looks.err != nil:
		return true
	case isDisowned(n) && n.Entry().Ready():
		return c.lookedSince(n, n.Notes.comeback.since.Add(n.Notes.pool.SettleTime))
	case n.Entry().Phase != hpcclient.Missing:
		return c.isEntryStuck(n) || c.leaving.force && c.due(n.Since.Add(n.Notes.pool.SettleTime))
	}
	// The services stop a moment after the task, and may bring the entry back until then.
	return c.lookedSince(n, later(n.Since, n.Notes.order.doneAt).Add(n.Notes.pool.SettleTime))
}

// callRoll reports whether Mesos is known to run no task beside those in the table.
func (c *Core) callRoll() bool {
	l := c.leaving
	if l.force || l.answersDue == 0 {
		return true
	}
	if l.stray != "" {
		c.raise(strayTask, Event{}, "unregistering would kill "+l.stray+"; end it, or give --force")
	}
	if c.due(l.asking.next) {
		l.asking.tried(c.now, firstTaskRetry, longestTaskRetry)
		c.due(l.asking.next)
		c.plan.ReconcileAll = true
		c.plan.Reconcile = append(c.plan.Reconcile, Task{ID: rollCallTask})
	}
	return false
}

// hearRollCall follows the updates for tasks that are not in the table.
func (l *leaving) hearRollCall(update Update) {
	switch {
	case l == nil:
	case update.Task.ID == rollCallTask:
		l.answersDue = max(0, l.answersDue-1)
	case update.Status.alive():
		// The answer that follows this very list does not count.
		l.answersDue, l.stray = rollCalls+1, update.Task.ID
	}
}
