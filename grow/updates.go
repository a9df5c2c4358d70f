package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Update is Mesos's word on a task.
type Update struct {
	Task    Task
	Status  TaskStatus
	Message string
}

// TaskStatus sorts Mesos's task states by what they mean for a node.
type TaskStatus string

const (
	// TaskPending tasks are known to Mesos and have not started.
	TaskPending TaskStatus = "pending"
	// TaskRunning tasks have started, and may be being killed.
	TaskRunning TaskStatus = "running"
	// TaskUnreachable tasks are on an agent that Mesos has lost touch with.
	TaskUnreachable TaskStatus = "unreachable"
	// TaskUnknown tasks are on an agent that Mesos has no record of.
	TaskUnknown TaskStatus = "unknown"
	// TaskLost tasks never arrived, or vanished, through no fault of their own. They may come back.
	TaskLost TaskStatus = "lost"
	// TaskKilled tasks were ended by us or by Mesos's operator.
	TaskKilled TaskStatus = "killed"
	// TaskFailed tasks could not start, or exited with any status.
	TaskFailed TaskStatus = "failed"
)

func (s TaskStatus) alive() bool { return s == TaskPending || s == TaskRunning }

// Updated reports a task's status. Updates may come late, twice or not at all.
func (c *Core) Updated(update Update, now time.Time) {
	c.tick(now)
	identity, ours := parseTaskID(update.Task.ID)
	var n *node
	if ours {
		n = c.nodes.Get(identity.host)
	}
	switch {
	case n != nil && n.TaskID == update.Task.ID:
		c.applyUpdate(n, update)
	case !update.Status.alive():
		c.leaving.hearRollCall(update)
	case ours && (n == nil || n.TaskEnded):
		c.adopt(identity, update)
	default:
		c.leaving.hearRollCall(update)
		c.tell(Noticed, strayTask, Event{TaskID: update.Task.ID, Host: identity.host},
			"its id names no host, or one whose name is taken; it is left running")
		if n != nil && n.Host != identity.host {
			c.makeRoom(n, identity.host)
		}
	}
}

// makeRoom gives back a node whose name another of our machines has too, as can
// happen after the state is lost. Only then can the other be adopted.
func (c *Core) makeRoom(n *node, other string) {
	n.Notes.task.hasNamesake = true
	if n.State == heartbeat.Provisioning || n.State == heartbeat.Running {
		c.drain(n, nameCollision, false, other+" runs a task of ours too, and is adopted once the name is free")
	}
}

// adopt assumes the worst about jobs until the head has been asked.
func (c *Core) adopt(identity taskIdentity, update Update) {
	n, err := c.add(heartbeat.Record{
		Host: identity.host, Pool: identity.pool, TaskID: update.Task.ID, AgentID: update.Task.AgentID,
		Cores: identity.cores, Sockets: 1,
		State: heartbeat.Provisioning, Reason: adopted, WasInService: true, NeedsIdleAnswer: true,
	}, "")
	if err == nil {
		// The update may be an old one, for a task that has ended since.
		n.Notes.task = taskNotes{started: update.Status == TaskRunning, doubted: true}
	}
}

func (c *Core) applyUpdate(n *node, update Update) {
	c.rouse(n)
	task := &n.Notes.task
	neverStarted := n.State == heartbeat.Provisioning && task.offers != nil
	switch status := update.Status; {
	case task.final:
	case status.alive():
		c.taskIsAlive(n, status)
	case n.TaskEnded:
	case status == TaskFailed && n.State == heartbeat.Provisioning:
		task.final, task.offers = true, nil
		c.endTask(n, setupFailed, update.Message)
		c.blame(n, update.Message)
	case status == TaskFailed || status == TaskKilled:
		task.final, task.offers = true, nil
		c.endTask(n, taskEnded, update.Message)
	case status != TaskUnreachable && neverStarted:
		c.endTask(n, launchLost, update.Message)
	case status == TaskLost, status == TaskUnknown && (n.State == heartbeat.Closing || n.State == heartbeat.Closed):
		c.endTask(n, taskEnded, update.Message)
	default:
		// The node may well be at work. The head decides, and Mesos is asked again.
		if !task.unreachable {
			c.tell(Noticed, taskUnreachable, about(n), update.Message)
		}
		task.unreachable, task.doubted = true, true
	}
}

func (c *Core) taskIsAlive(n *node, status TaskStatus) {
	task := &n.Notes.task
	cameBack := n.TaskEnded || task.unreachable
	task.offers, task.unreachable = nil, false
	task.started = task.started || status == TaskRunning
	// News of a task that was thought dead may be stale, so it is checked once more.
	if task.doubted = !task.started || n.TaskEnded; cameBack {
		// A kill sent meanwhile was forgotten.
		task.kill, task.reconcile = backoff{}, backoff{}
		n.Update(func(r *heartbeat.Record) { r.TaskEnded = false })
	}
	if n.State == heartbeat.Closed || n.State == heartbeat.Closing && n.Reason == launchLost && cameBack {
		c.drain(n, taskCameBack, false, "")
	}
}
