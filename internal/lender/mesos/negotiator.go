// Package mesos borrows machines from Apache Mesos.
package mesos

import (
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// Master takes a negotiator's calls. None of them blocks.
type Master interface {
	Launch(offers []framework.Offer, launch grow.Launch)
	Decline(offerIDs []string, wait time.Duration)
	AnswerInverseOffers(ids []string, accept bool, wait time.Duration)
	// Reconcile asks about these tasks or, with none, about all that the master knows.
	Reconcile(tasks []framework.TaskRef)
	Kill(task framework.TaskRef)
	Suppress(roles []string)
	Revive(roles []string)
	// ListAgents is answered with [Negotiator.AgentsListed].
	ListAgents()
}

// Negotiator translates between Mesos's scheduler protocol and the core's lender
// events and plans. It does no I/O and reads no clock, so the simulation drives it too.
// Call Step after any other method, and at the time that Step returns.
type Negotiator struct {
	// Adopting is for a framework that may have tasks of which the core knows nothing. Each
	// subscription then lists them until no agent is awaited: Mesos does not tell of one that is back.
	Adopting bool

	master Master
	report func(grow.LenderEvent)
	now    time.Time
	wake   time.Time

	frameworkID string
	subscribed  bool
	offers      offerBook
	agents      agentBook
	pools       []grow.Pool
	room        roomBook
	// roles are sorted by name.
	roles []*role
	tasks taskBook
}

// NewNegotiator returns a negotiator for the saved framework, or for a new one if the id is empty.
func NewNegotiator(frameworkID string, master Master, report func(grow.LenderEvent)) *Negotiator {
	n := &Negotiator{master: master, report: report, frameworkID: frameworkID}
	n.reset()
	return n
}

func (n *Negotiator) reset() {
	n.subscribed, n.offers, n.roles, n.tasks = false, newOfferBook(), nil, newTaskBook()
	n.room.RoomWatch = lender.RoomWatch{}
}

// recallGap is how soon Mesos should ask for a machine again. It does not say that
// a window is called off, but only stops asking, so a recall lapses after three gaps.
const recallGap = time.Minute

// Handle takes one event from the scheduler.
func (n *Negotiator) Handle(event framework.Event, now time.Time) {
	n.now = now
	switch event := event.(type) {
	case framework.Subscribed:
		n.reset()
		// The core is left a moment to say which tasks it holds, so that one list answers for them too.
		n.tasks.nextSweep = now.Add(firstReconcileRetry)
		if event.FrameworkID != n.frameworkID {
			// A new framework has no tasks to ask about.
			n.tasks.nextSweep = now.Add(sweepInterval)
		}
		if n.Adopting {
			n.tasks.rollCallsDue = rollCalls
		}
		n.frameworkID, n.subscribed = event.FrameworkID, true
		n.report(grow.Connected{LenderID: event.FrameworkID, Detail: "framework id " + event.FrameworkID})
	case framework.Disconnected:
		n.reset()
		n.report(grow.Disconnected{Cause: event.Err})
	case framework.Offers:
		n.addOffers(event.Offers)
	case framework.Rescinded:
		n.rescind(event.OfferID)
	case framework.InverseOffers:
		recalls := make([]grow.Recall, len(event.Offers))
		for i, offer := range event.Offers {
			recalls[i] = grow.Recall{ID: offer.ID, MachineID: offer.AgentID, Window: grow.Window(offer.Window), Until: now.Add(3 * recallGap)}
		}
		n.report(grow.Recalled{Recalls: recalls})
	case framework.Update:
		n.update(event)
	case framework.CallFailed:
		n.report(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonCallFailed, Detail: event.Call + ": " + event.Err.Error()})
	}
}

// Apply carries out a plan, but for ReadOutput and Leave. The plan may be older than the last event.
func (n *Negotiator) Apply(plan grow.LenderPlan, now time.Time) {
	n.now = now
	for _, launch := range plan.Launches {
		n.launch(launch)
	}
	if !n.subscribed {
		return
	}
	for _, task := range plan.Held {
		n.tasks.track(task)
	}
	if len(plan.Held) > 0 {
		n.tasks.nextSweep = now
	}
	for _, decline := range plan.Declines {
		n.decline(decline)
	}
	for _, answer := range plan.Answers {
		n.master.AnswerInverseOffers([]string{answer.ID}, !answer.Late, recallGap)
	}
	for _, task := range plan.Kills {
		n.master.Kill(n.tasks.track(task).TaskRef)
	}
	if plan.ListTasks {
		n.tasks.rollCallsDue, n.tasks.listAsked = rollCalls, true
	}
	n.want(plan.Wanted)
	n.room.Set(plan.WatchRoom)
}

// Step makes the calls that are due, and returns when the next is, or zero.
func (n *Negotiator) Step(now time.Time) time.Time {
	n.now, n.wake = now, time.Time{}
	if n.subscribed {
		n.expireAgents()
		n.reportOffers()
		n.followRoom()
		n.reconcile()
		for _, r := range n.roles {
			n.steer(r)
		}
	}
	return n.wake
}

func (n *Negotiator) reached(at time.Time) bool { return !n.now.Before(at) }

func (n *Negotiator) wakeAt(at time.Time) {
	if at.After(n.now) && (n.wake.IsZero() || at.Before(n.wake)) {
		n.wake = at
	}
}
