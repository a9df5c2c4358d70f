package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Invariant 1: a job is never ended unless an operator or a configured deadline
// forces it. The one excuse is a head that denied the job on every route, again and again.

func (j *judge) killsGoOut(kills []grow.Task) {
	for _, kill := range kills {
		if h := j.sim.Machines.hostOf(kill.MachineID); h != nil && j.about(h.NodeName()).denials >= 2 {
			j.about(h.NodeName()).misledAt = j.sim.Now
		}
	}
}

func (j *judge) killArrives(task *Task) {
	if entry := task.Host.Entry(); entry != nil && j.losesJob(entry, task) {
		j.sim.violate(1, "the task on "+task.Host.Name+" was killed under a job")
	}
}

func (j *judge) removeArrives(entry *Entry) {
	if task := entry.host.task; task != nil && j.losesJob(entry, task) {
		j.sim.violate(1, entry.Name+" was removed under a job")
	}
}

func (j *judge) losesJob(entry *Entry, task *Task) bool {
	if entry.usedCores == 0 || !task.Host.servicesUp || j.forced[task.ID] {
		return false
	}
	t, timeout := j.about(entry.Name), j.pools[task.Pool].DrainTimeout
	due := slices.IndexFunc(j.mayForce, func(by time.Time) bool { return !j.sim.Now.Add(time.Millisecond).Before(by) })
	// A machine that the lender then loses touch with does not count as given back, so one in reach is taken.
	outOfReach := slices.IndexFunc(j.reclaimed, func(forced *Task) bool { return j.lastWord[forced.ID] == grow.TaskUnreachable })
	isImmediate := j.sim.Disk.Nodes[entry.Name].Departure.IsImmediate()
	switch {
	case timeout > 0 && j.sim.Now.Sub(t.drainAskedAt) >= timeout-time.Millisecond:
	case isImmediate && due >= 0:
		j.mayForce, j.reclaimed = slices.Delete(j.mayForce, due, due+1), append(j.reclaimed, task)
	case isImmediate && outOfReach >= 0:
		j.reclaimed[outOfReach] = task
	case t.denials >= 2 || j.sim.Now.Sub(t.misledAt) <= j.sim.Latency || t.failedReads >= 2 && j.isDeadToTheLender(task, t.isBusy):
		j.sim.Deceived++
	default:
		return true
	}
	// The same holds for the repeats of this kill.
	j.forced[task.ID] = true
	return false
}

// isDeadToTheLender asks for more against a head that shows the job, as it does on a dead node until it gives that up.
func (j *judge) isDeadToTheLender(task *Task, isShownBusy bool) bool {
	word := cmp.Or(j.lastWord[task.ID], grow.TaskRunning)
	return word == grow.TaskLost || !word.IsAlive() && !isShownBusy
}

func (j *judge) toldEntries(hosts []string, answer []hpcclient.Node, err error) {
	if err != nil && len(answer) == 0 {
		return
	}
	for _, host := range hosts {
		name := j.sim.nodeName(host)
		j.toldEntry(name, entriesNamed(name, answer))
	}
}

// toldEntry takes what one reply lists under a name.
func (j *judge) toldEntry(name string, entries []hpcclient.Node) {
	t, truth := j.about(name), j.sim.Head.Entries[name]
	if t.denials++; truth != nil && truth.usedCores == 0 && !j.sim.Head.showsInService(truth) {
		// To deny a job that neither runs nor could start is no lie.
		t.denials = 0
	}
	if t.failedReads++; !slices.ContainsFunc(entries, func(entry hpcclient.Node) bool { return entry.Health == hpcclient.Failed }) {
		t.failedReads = 0
	}
	t.isBusy = slices.ContainsFunc(entries, func(entry hpcclient.Node) bool { return entry.Activity == hpcclient.Busy })
	denied := slices.ContainsFunc(entries, func(entry hpcclient.Node) bool { return j.denies(name, entry) })
	for _, entry := range entries {
		// A double that is not even approved yet says nothing against the denial beside it.
		isNew := entry.Phase == hpcclient.Unapproved || entry.Phase == hpcclient.Preparing
		if !j.denies(name, entry) && (!denied || !isNew) {
			t.denials = 0
		}
		if entry.InService() && entry.InGroups(j.sim.Config.OwnerGroup) {
			t.servedAt = j.sim.Now
		}
		if entry.Presumed && truth != nil && truth.host != nil && truth.host.task != nil && t.servedAt.Before(truth.host.task.Launched) {
			t.silentAt = j.sim.Now
		}
		if entry.Activity != "" {
			t.lastBusy = t.isBusy
		}
	}
}

// entriesNamed relies on the head to list a node's doubles beside it.
func entriesNamed(name string, answer []hpcclient.Node) []hpcclient.Node {
	for first := range answer {
		end := first
		for end < len(answer) && answer[end].Name == name {
			end++
		}
		if end > first {
			return answer[first:end]
		}
	}
	return []hpcclient.Node{{}}
}

// denies reports whether each route said what it would truly say of a node with no job.
func (j *judge) denies(name string, shown hpcclient.Node) bool {
	head, t := j.sim.Head, j.about(name)
	truth := head.Entries[name]
	if truth == nil || truth.foreign {
		return false
	}
	task := truth.host.task
	if task == nil {
		// An entry that is left out takes jobs as soon as its host is up.
		return shown.Phase == hpcclient.Missing
	}
	givesNoWord := head.IdleOmitsOffline || t.silentAt.After(task.Launched)
	failed, calledIdle := shown.Health == hpcclient.Failed, shown.Activity == hpcclient.Idle && (!shown.Presumed || givesNoWord)
	switch {
	case t.servedAt.Before(task.Launched) && !shown.InGroups(j.sim.Config.OwnerGroup) && !j.untracked[task.ID]:
		// The head has never shown the machine as one of our nodes.
		return true
	case shown.Activity == hpcclient.Busy:
		return false
	case shown.InService():
		return calledIdle && (failed || shown.Phase == hpcclient.Starting)
	}
	return failed || calledIdle || t.refusals > 0
}

func (j *judge) toldOfTask(event grow.LenderEvent) {
	if change, ok := event.(grow.TaskChanged); ok {
		j.lastWord[change.Task.ID] = change.Status
	}
}

func (j *judge) toldOutcome(order grow.Order, err error) {
	for _, name := range order.Names {
		if t := j.about(j.sim.nodeName(name)); order.Step == hpcclient.Drain && errors.Is(err, hpcclient.ErrRefused) {
			t.refusals++
		} else if order.Step == hpcclient.Drain {
			t.refusals = 0
		}
	}
}
