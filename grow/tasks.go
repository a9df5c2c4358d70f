package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

const firstKillRetry, longestKillRetry = 2 * time.Second, time.Minute

// taskNotes follows one node's task.
type taskNotes struct {
	// unsent is set from the decision to launch until the row is saved. With it go the
	// offer, the words for the log, and the row of the host's last life, if there was one.
	unsent           bool
	offerID, purpose string
	replaced         *node
	// inFlight is set from the launch until the lender has been heard to know the task.
	inFlight bool
	started  bool
	// unreachable tasks may or may not be running.
	unreachable bool
	// final is set by an end that the lender never takes back.
	final bool
	// hasNamesake is set if another task waits for the node's name.
	hasNamesake bool
	kill        Backoff
}

func taskOf(n *node) Task { return Task{ID: n.TaskID, MachineID: n.MachineID} }

// borrow records the decision. The task goes out once the row is saved.
func (l *lifecycle) borrow(p *pool, b borrowing) {
	// If the last entry of this name went without our doing, the head may only be leaving
	// it out. It would then take jobs as soon as the host is up, whichever host that is.
	vanished := b.row != nil && b.row.WasInService
	inService := b.check.entry.InService() || vanished
	offered := b.Offer.machine(b.name).usable
	n := l.mustAdd(heartbeat.Record{
		Host: b.Host, Pool: p.Name, TaskID: newTaskID(p.Name, b.Host, b.cores, l.now), MachineID: b.MachineID,
		Cores: b.cores, Sockets: b.sockets, MemoryMB: offered.MemoryMB, GPUs: offered.GPUs, Setup: p.SetupDigest,
		State: heartbeat.Provisioning, Reason: b.reason,
		OwnsEntry: b.check.entry.Phase != hpcclient.Missing || inService, WasInService: inService, NeedsIdleAnswer: true,
		InheritsEntry: b.check.entry.Phase == hpcclient.Offline && b.check.entry.Health != hpcclient.Failed,
		// The drain on a pinned entry is our own, from the host's last life.
		Resuming: b.check.entry.IsPinned(),
	})
	n.Notes.task = taskNotes{unsent: true, offerID: b.ID, purpose: b.detail, replaced: b.row}
	n.Notes.offer = new(*b.Offer)
	n.Notes.reusesEntry, n.Notes.isSample = b.check.entry.IsPinned(), b.isSample
}

func (l *lifecycle) launch(n *node) {
	task := n.Notes.task
	n.Notes.task = taskNotes{inFlight: true, hasNamesake: task.hasNamesake}
	l.announce(n, task.purpose)
	l.updateWatch(n)
	l.plan.Lender.Launches = append(l.plan.Lender.Launches, Launch{Task: taskOf(n), Pool: n.Pool, Host: n.Host, OfferID: task.offerID})
}

// cancelLaunch takes back a launch that the lender has not been told of, as if it had never been decided.
func (l *lifecycle) cancelLaunch(n *node) {
	l.lender.decline(n.Notes.task.offerID, ReasonLaunchLost, 0)
	l.plan.Lender.ListTasks = l.plan.Lender.ListTasks || n.Notes.task.hasNamesake
	l.forget(n)
	l.returned = append(l.returned, n)
	if earlier := n.Notes.task.replaced; earlier != nil {
		// Its name was freed just now.
		_, _ = l.add(earlier.Record)
	}
}

// kill is the only place where a task is ended. It is repeated until the lender confirms.
func (l *lifecycle) kill(n *node) {
	task := &n.Notes.task
	l.emitAction("kill", n, task.kill.Tries)
	task.kill.Tried(l.now, firstKillRetry, longestKillRetry)
	l.plan.Lender.Kills = append(l.plan.Lender.Kills, taskOf(n))
}

// endTask closes a node whose task is no more.
func (l *lifecycle) endTask(n *node, why heartbeat.Reason, detail string) {
	task := &n.Notes.task
	l.plan.Lender.ListTasks = l.plan.Lender.ListTasks || task.hasNamesake
	*task = taskNotes{final: task.final}
	n.Update(func(r *heartbeat.Record) { r.TaskEnded = true })
	l.returned = append(l.returned, n)
	if n.State != heartbeat.Closing && n.State != heartbeat.Closed {
		l.noteIfBusy(n)
		l.move(n, heartbeat.Closing, why, detail)
	}
}

// reconnect asks the lender about every task, since anything may have happened meanwhile.
func (l *lifecycle) reconnect() {
	l.allowForGap(l.lender.since, "there was no connection to the lender")
	l.plan.Lender.Held = nil
	for n := range l.table.All() {
		if !n.TaskEnded && !n.Notes.task.unsent {
			n.Notes.task.kill = Backoff{}
			l.plan.Lender.Held = append(l.plan.Lender.Held, taskOf(n))
			l.wake(n)
		}
	}
	if t := l.policy.teardown; t != nil {
		*t = teardown{force: t.force}
	}
}

func (l *lifecycle) taskChanged(change TaskChanged) {
	identity, isOurs := parseTaskID(change.Task.ID)
	var n *node
	if isOurs {
		n = l.table.Get(identity.host)
	}
	switch {
	case n != nil && n.TaskID == change.Task.ID:
		l.followTask(n, change)
		l.wake(n)
	case !change.Status.IsAlive():
	case isOurs && (n == nil || n.TaskEnded):
		l.adopt(identity, change)
	default:
		l.policy.teardown.noteStray(change.Task.ID)
		l.emit(Noticed, ReasonStrayTask, Event{TaskID: change.Task.ID, Host: identity.host},
			"its id names no host, or one whose name is taken; it is left running")
		if n == nil {
			return
		}
		// On the same host, this is an earlier launch that arrived after it was called lost.
		if n.Notes.task.hasNamesake = true; n.Host != identity.host {
			// Two of our machines have one name, as can happen after the state is lost.
			l.depart(n, heartbeat.Departure{}, ReasonNameCollision, identity.host+" runs a task of ours too, and is adopted once the name is free")
		}
	}
}

// adopt assumes the worst about jobs until the head has been asked.
func (l *lifecycle) adopt(identity taskIdentity, change TaskChanged) {
	n := l.mustAdd(heartbeat.Record{
		Host: identity.host, Pool: identity.pool, TaskID: change.Task.ID, MachineID: change.Task.MachineID,
		Cores: identity.cores, Sockets: 1,
		State: heartbeat.Provisioning, Reason: ReasonAdopted, WasInService: true, NeedsIdleAnswer: true,
	})
	n.Notes.task.started = change.Status == TaskRunning
	l.announce(n, "")
}

func (l *lifecycle) followTask(n *node, change TaskChanged) {
	task := &n.Notes.task
	isLeaving := n.State == heartbeat.Closing || n.State == heartbeat.Closed
	switch status := change.Status; {
	case task.final:
	case status.IsAlive():
		// A node that was closed for its task's end has had no verdict.
		hasComeBack := n.State == heartbeat.Closed || n.TaskEnded && !isForced(n)
		if n.TaskEnded || task.unreachable {
			// A kill sent meanwhile was forgotten.
			task.kill = Backoff{}
			n.Update(func(r *heartbeat.Record) { r.TaskEnded = false })
		}
		task.inFlight, task.unreachable, task.started = false, false, task.started || status == TaskRunning
		if hasComeBack {
			l.startDrain(n, heartbeat.Departure{}, ReasonTaskCameBack, "")
		}
	case n.TaskEnded:
	case status == TaskFailed || status == TaskKilled || status == TaskLost || status == TaskRefused || status == TaskUnknown && (isLeaving || task.inFlight):
		l.loseTask(n, change)
	case !task.unreachable:
		// The node may well be at work, so the head decides.
		task.unreachable = true
		l.emit(Noticed, ReasonTaskUnreachable, about(n), change.Message)
	}
}

// loseTask closes a node whose task has ended, and judges its host if that was not our doing.
func (l *lifecycle) loseTask(n *node, change TaskChanged) {
	task, from, status := &n.Notes.task, n.State, change.Status
	task.final = status == TaskFailed || status == TaskKilled
	why := ReasonTaskEnded
	switch {
	case status == TaskFailed && from == heartbeat.Provisioning:
		why = ReasonSetupFailed
	case status == TaskRefused || !task.final && task.inFlight:
		why = ReasonLaunchLost
	}
	l.endTask(n, why, change.Message)

	switch {
	case status == TaskRefused || n.BorrowedAt.Before(l.lender.idSince):
		// A new id drops all the tasks of the last one.
	case status == TaskFailed && from == heartbeat.Provisioning:
		l.quarantine.recordFailedSetup(n, change.Message)
	case from == heartbeat.Provisioning:
		l.quarantine.recordLostLaunch(n, change.Message)
	case status != TaskKilled && (from == heartbeat.Running || from == heartbeat.Draining && !n.SetupFailed):
		l.quarantine.rest(n, "its task ended: "+change.Message, true)
	}
}

func (l *lifecycle) recall(recalls []Recall) {
	byMachine := map[string]*node{}
	for n := range l.table.All() {
		if !n.TaskEnded {
			byMachine[n.MachineID] = n
		}
	}
	for _, recall := range recalls {
		answer := RecallAnswer{ID: recall.ID}
		if n := byMachine[recall.MachineID]; n != nil {
			n.Notes.recall = &recall
			// We end no job for a window, so we cannot promise a machine that has one.
			answer.Late = l.reached(recalledAt(n, l.now)) && n.MayHoldJob()
			l.wake(n)
		}
		l.plan.Lender.Answers = append(l.plan.Lender.Answers, answer)
	}
}
