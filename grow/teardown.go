package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// adoptionTime is how long a forced teardown waits to hear of tasks that it does not know.
const adoptionTime = 4 * time.Second

// teardown follows the end of a teardown. Its start is a claim on every node.
// To leave the lender kills every task, so it must first have listed them all.
type teardown struct {
	force, finished bool
	// asked is set while the list is awaited, and listed once it has come with no stray task in it.
	asked, listed bool
	// stray is the id of the last task that could not be adopted, and sawStray is set if it came since we asked.
	stray    string
	sawStray bool
}

func (t *teardown) noteStray(taskID string) {
	if t != nil {
		t.stray, t.sawStray, t.listed = taskID, true, false
	}
}

func (l *lifecycle) tasksListed() {
	if t := l.policy.teardown; t != nil && t.asked {
		t.asked, t.listed = false, !t.sawStray
	}
}

func (l *lifecycle) advanceTeardown() {
	t := l.policy.teardown
	if t == nil || !l.lender.connected {
		return
	}
	finished := t.listed
	switch {
	case t.force:
		finished = l.reached(l.lender.since.Add(adoptionTime))
		l.wakeAt(l.lender.since.Add(adoptionTime))
	case !t.listed && !t.asked:
		t.asked, t.sawStray, l.plan.Lender.ListTasks = true, false, true
	}
	if !finished && t.stray != "" {
		l.raise(ReasonStrayTask, Event{}, "unregistering would kill "+t.stray+"; end it, or give --force")
	}

	for n := range l.table.All() {
		at, needsRead := givenBackAt(n, t.force, l.head.nodesErr != nil)
		l.wakeAt(at)
		if needsRead {
			l.head.awaitNode(n, at)
		}
		finished = finished && l.reached(at) && (!needsRead || n.WasReadSince(at))
	}
	l.plan.Lender.Leave = finished
	if finished && !t.finished {
		l.tellOfKeptEntries()
	}
	t.finished = finished
}

func (l *lifecycle) tellOfKeptEntries() {
	for n := range l.table.All() {
		if n.OwnsEntry && n.Entry().IsPinned() {
			l.emit(Noticed, ReasonEntryKept, about(n), "no controller will remove it now: delete it on the head once it is not needed")
		}
	}
}

// givenBackAt says when a teardown is done with a node, and whether that takes a read from then on.
func givenBackAt(n *node, force, headIsDown bool) (at time.Time, needsRead bool) {
	settle := n.Notes.pool.SettleTime
	switch {
	case holdsMachine(n):
		return never, false
	case force && headIsDown:
		return time.Time{}, false
	case isDisowned(n) && n.Entry().Ready():
		return n.Notes.reappearance.since.Add(settle), true
	case n.Entry().Phase != hpcclient.Missing && force:
		return n.Since.Add(settle), false
	case n.Entry().Phase != hpcclient.Missing && n.State == heartbeat.Closed:
		return entryStuckAt(n), false
	case n.Entry().Phase != hpcclient.Missing:
		return never, false
	}
	// The services stop a moment after the task, and may bring the entry back until then.
	return later(n.Since, n.Notes.order.doneAt).Add(settle), true
}
