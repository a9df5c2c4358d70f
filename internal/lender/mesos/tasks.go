package mesos

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

const (
	firstReconcileRetry, longestReconcileRetry = 2 * time.Second, time.Minute
	// answersPerRetry is how many updates a master is trusted to send before the first retry.
	answersPerRetry = 2500
	// lookTime is each doubted task's share of the time between two looks at them all.
	lookTime = 50 * time.Microsecond
	// sweepInterval is how often Mesos is asked about every task, in case an update was missed.
	sweepInterval = 10 * time.Minute

	// Mesos's list of tasks has no end marker, and after a master's restart it lacks
	// those whose agents are not back. A question about a task that never was is
	// answered after that list, and only once no agent is awaited.
	rollCallTask = "hpcpool-roll-call"
	// rollCalls is more than one, since the list may be lost and the answer not.
	rollCalls = 2
)

// taskBook asks Mesos about each task until its state is certain, since updates may be lost.
type taskBook struct {
	byID, byAgent, doubted map[string]*task
	// No task is due to be asked about before nextQuestion.
	nextQuestion, nextSweep time.Time

	rollCallsDue int
	rollCall     grow.Backoff
	// listAsked is set once the core has asked for a list, and so waits for its end.
	listAsked bool
}

type task struct {
	framework.TaskRef
	// offerIDs are those of the launch, kept until Mesos has been heard to know the task.
	offerIDs []string
	retry    grow.Backoff
}

func newTaskBook() taskBook {
	return taskBook{byID: map[string]*task{}, byAgent: map[string]*task{}, doubted: map[string]*task{}}
}

func (b *taskBook) track(ref grow.Task) *task {
	t := b.byID[ref.ID]
	if t == nil {
		t = &task{TaskRef: framework.TaskRef{TaskID: ref.ID, AgentID: ref.MachineID}}
		b.byID[ref.ID], b.byAgent[ref.MachineID] = t, t
	}
	return t
}

func (b *taskBook) doubt(t *task) {
	b.doubted[t.TaskID] = t
	b.expect(t)
}

// asked leaves the master the time to answer for so many tasks, since to ask again would only add to its backlog.
func asked(retry *grow.Backoff, tasks int, now time.Time) {
	retry.Tried(now, firstReconcileRetry*time.Duration(1+tasks/answersPerRetry), longestReconcileRetry)
}

// expect has a question asked in time for the task.
func (b *taskBook) expect(t *task) {
	if t.retry.Next.Before(b.nextQuestion) {
		b.nextQuestion = t.retry.Next
	}
}

func (b *taskBook) drop(t *task) {
	delete(b.byID, t.TaskID)
	delete(b.doubted, t.TaskID)
	if b.byAgent[t.AgentID] == t {
		delete(b.byAgent, t.AgentID)
	}
}

func (n *Negotiator) update(update framework.Update) {
	b := &n.tasks
	if update.TaskID == rollCallTask {
		if b.rollCallsDue == 1 && b.listAsked {
			n.report(grow.TasksListed{})
		}
		b.rollCallsDue = max(0, b.rollCallsDue-1)
		return
	}

	change := grow.TaskChanged{Task: grow.Task{ID: update.TaskID, MachineID: update.AgentID}, Status: statusOf(update), Message: describeUpdate(update)}
	switch t := b.byID[update.TaskID]; {
	case t == nil && change.Status.IsAlive():
		// The update may be an old one, for a task that has ended since.
		b.doubt(b.track(change.Task))
	case t == nil:
	case change.Status == grow.TaskRunning:
		t.offerIDs, t.retry.Tries = nil, 0
		delete(b.doubted, t.TaskID)
	case change.Status == grow.TaskPending:
		t.offerIDs = nil
	case change.Status == grow.TaskUnreachable:
		b.doubt(t)
	default:
		if t.offerIDs != nil && (change.Status == grow.TaskLost || change.Status == grow.TaskUnknown) {
			// If the launch was lost on the way, its offers are still ours.
			n.master.Decline(t.offerIDs, 0)
		}
		b.drop(t)
	}
	n.report(change)
}

func (n *Negotiator) reconcile() {
	b := &n.tasks
	if n.reached(b.nextSweep) {
		b.nextSweep = n.now.Add(sweepInterval)
		n.master.Reconcile(nil)
		for _, t := range b.byID {
			// That list answers for most. Only those that it leaves out are asked about by name.
			if n.reached(t.retry.Next) {
				asked(&t.retry, len(b.byID), n.now)
			}
			b.doubt(t)
		}
	}
	if n.reached(b.nextQuestion) {
		n.askAboutDoubted()
	}
	if b.rollCallsDue > 0 && n.reached(b.rollCall.Next) {
		asked(&b.rollCall, len(b.byID), n.now)
		n.master.Reconcile(nil)
		n.master.Reconcile([]framework.TaskRef{{TaskID: rollCallTask}})
	}
	n.wakeAt(b.nextQuestion)
	n.wakeAt(b.rollCall.Next)
}

func (n *Negotiator) askAboutDoubted() {
	b := &n.tasks
	var due []framework.TaskRef
	b.nextQuestion = b.nextSweep
	for _, t := range b.doubted {
		if n.reached(t.retry.Next) {
			asked(&t.retry, len(b.doubted), n.now)
			due = append(due, t.TaskRef)
		}
		b.expect(t)
	}
	if rest := n.now.Add(lookTime * time.Duration(len(b.doubted))); b.nextQuestion.Before(rest) {
		b.nextQuestion = rest
	}
	if len(due) > 0 {
		slices.SortFunc(due, func(a, b framework.TaskRef) int { return cmp.Compare(a.TaskID, b.TaskID) })
		n.master.Reconcile(due)
	}
}

// agentFaults are the reasons with which an agent reports, in the states of a lost task,
// that it cannot run one: it lacks the user, say, or cannot set up the container.
var agentFaults = []string{"REASON_EXECUTOR_TERMINATED", "REASON_CONTAINER_UPDATE_FAILED", "REASON_GC_ERROR", "REASON_RESOURCES_UNKNOWN"}

func statusOf(update framework.Update) grow.TaskStatus {
	switch update.State {
	case framework.TaskStaging, framework.TaskStarting:
		return grow.TaskPending
	case framework.TaskRunning, framework.TaskKilling:
		return grow.TaskRunning
	case framework.TaskFinished, framework.TaskFailed, framework.TaskError:
		return grow.TaskFailed
	case framework.TaskKilled:
		return grow.TaskKilled
	case framework.TaskDropped, framework.TaskGone, framework.TaskLost, framework.TaskGoneByOperator:
		if slices.Contains(agentFaults, update.Reason) {
			return grow.TaskFailed
		}
		return grow.TaskLost
	case framework.TaskUnknown:
		return grow.TaskUnknown
	default:
		// A state that we do not know must not be taken for the task's end.
		return grow.TaskUnreachable
	}
}

func describeUpdate(update framework.Update) string {
	if update.Message == "" {
		return string(update.State)
	}
	return string(update.State) + ": " + lender.WithExitMeaning(update.Message)
}
