package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

const (
	firstTaskRetry   = 2 * time.Second
	longestTaskRetry = time.Minute
	// taskSweep is how often Mesos is asked about every task, in case an update was missed.
	taskSweep = 10 * time.Minute
)

// taskNotes follows one node's task.
type taskNotes struct {
	// unsent is set from the decision to launch until the row is saved.
	unsent bool
	// purpose is told with the launch.
	purpose string
	// offers are those of the launch, kept until Mesos has been heard to know the task.
	offers  []string
	started bool
	// unreachable tasks may or may not be running.
	unreachable bool
	// final is set by an end that Mesos never takes back.
	final bool
	// hasNamesake is set if another task waits for the node's name.
	hasNamesake bool

	doubted   bool
	reconcile backoff
	kill      backoff
}

func taskOf(n *node) Task { return Task{ID: n.TaskID, AgentID: n.AgentID} }

// followTask launches the node's task once that is safe, and asks about it while it is in doubt.
func (c *Core) followTask(n *node) {
	task := &n.Notes.task
	switch {
	case task.unsent && c.saves.err != nil:
		c.withdraw(n, "the state could not be saved")
	case task.unsent && n.Saved():
		task.unsent, task.doubted = false, true
		event := about(n)
		event.To = n.State
		c.tell(Transition, n.Reason, event, task.purpose)
		task.reconcile.tried(c.now, firstTaskRetry, longestTaskRetry)
		c.plan.Launches = append(c.plan.Launches, Launch{Task: taskOf(n), Pool: n.Pool, Host: n.Host, OfferIDs: task.offers})
	case task.doubted && c.mesos.connected && c.due(task.reconcile.next):
		task.reconcile.tried(c.now, firstTaskRetry, longestTaskRetry)
		c.due(task.reconcile.next)
		c.plan.Reconcile = append(c.plan.Reconcile, taskOf(n))
	}
}

// withdraw gives up a launch that Mesos has not been told of. The machine was
// never borrowed, so its row stays only to see to an entry that it would have reused.
func (c *Core) withdraw(n *node, detail string) {
	if n.OwnsEntry {
		c.endTask(n, leftover, detail)
		return
	}
	c.decline(n.Notes.task.offers, launchLost, 0)
	n.Notes.task = taskNotes{}
	n.Update(func(r *heartbeat.Record) { r.State, r.TaskEnded = heartbeat.Closed, true })
	c.nodes.Forget(n)
	c.moved = true
}

// endTask closes a node whose task is no more.
func (c *Core) endTask(n *node, why reason, detail string) {
	task := &n.Notes.task
	if task.offers != nil {
		// If the launch was lost on the way, its offers are still ours.
		c.decline(task.offers, launchLost, 0)
	}
	if task.hasNamesake {
		c.mesos.nextSweep = c.now
	}
	*task = taskNotes{final: task.final}
	n.Update(func(r *heartbeat.Record) { r.TaskEnded = true })
	if n.State != heartbeat.Closing && n.State != heartbeat.Closed {
		c.tellIfBusy(n)
		c.move(n, heartbeat.Closing, why, detail)
	}
}

// kill is the only place where a task is ended. It is repeated until Mesos confirms.
func (c *Core) kill(n *node) {
	task := &n.Notes.task
	if !c.mesos.connected || c.saves.err != nil || !n.Saved() {
		return
	}
	// After a restart or an outage, the verdict may be days old.
	if !c.due(task.kill.next) || !isForced(n) && !c.lookedSince(n, c.now.Add(-c.freshness())) {
		return
	}
	c.tellAction("kill", n.Reason, about(n), attempt(task.kill.tries))
	task.kill.tried(c.now, firstTaskRetry, longestTaskRetry)
	c.due(task.kill.next)
	c.plan.Kills = append(c.plan.Kills, taskOf(n))
}

// sweepTasks asks about the tasks we know, and for any that we do not.
func (c *Core) sweepTasks() {
	if !c.mesos.connected || !c.due(c.mesos.nextSweep) {
		return
	}
	c.mesos.nextSweep = c.now.Add(taskSweep)
	c.plan.ReconcileAll = true
	c.doubtAll()
}

func (c *Core) doubtAll() {
	for _, n := range c.nodes.All() {
		c.doubt(n)
	}
}

// doubt has Mesos asked about the node's task in the next round.
func (c *Core) doubt(n *node) {
	if task := &n.Notes.task; !n.TaskEnded && !task.unsent && !task.doubted {
		c.rouse(n)
		task.doubted, task.reconcile = true, backoff{next: task.reconcile.next}
		c.due(later(task.reconcile.next, c.now.Add(time.Nanosecond)))
	}
}
