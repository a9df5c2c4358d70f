package framework

import (
	"slices"
	"time"
)

// maxIDsPerCall bounds the work that one call gives the master's single thread.
const maxIDsPerCall = 1000

// Launch starts tasks on offers of one agent. What the tasks leave is not
// offered again for 5 s. If the launch is malformed or refused there is a
// [CallFailed] event, and the offers are declined so that they hold no machine.
//
// Like every method that returns nothing, Launch only queues its call. Calls
// reach the master in the order made, except among launches in a row or kills in
// a row. They are dropped if there is no subscription or it ends first, and are
// never retried.
func (s *Scheduler) Launch(offers []Offer, tasks ...Task) {
	sub := s.subscribed()
	if sub == nil {
		return
	}
	ids := convert(offers, func(o Offer) wireID { return wireID{o.ID} })
	decline := wireCall{Type: callDecline, Decline: &wireOfferAnswer{OfferIDs: ids}}
	described, err := describeLaunch(offers, tasks)
	if err != nil {
		sub.failures.push(CallFailed{Call: string(callAccept), Err: err})
		if len(ids) > 0 {
			sub.enqueue(sub.calls, decline)
		}
		return
	}
	accept := wireCall{Type: callAccept, Accept: &wireOfferAnswer{
		OfferIDs:   ids,
		Operations: []wireOperation{{Type: "LAUNCH", Launch: wireLaunch{described}}},
	}}
	sub.push(sub.calls, callAccept, func() {
		if !sub.send(accept) && sub.ctx.Err() == nil {
			sub.send(decline)
		}
	})
}

// Decline gives offers back, and asks not to see as much or less of those
// agents for the time given, or until [Scheduler.Revive].
func (s *Scheduler) Decline(offerIDs []string, refuse time.Duration) {
	for ids := range slices.Chunk(wireIDs(offerIDs), maxIDsPerCall) {
		s.enqueue(wireCall{Type: callDecline, Decline: &wireOfferAnswer{OfferIDs: ids, Filters: refuseFor(refuse)}})
	}
}

// Kill asks for a task to be ended. Mesos forgets a kill that it cannot deliver,
// so repeat it until an [Update] says that the task has ended.
func (s *Scheduler) Kill(task TaskRef) {
	s.enqueue(wireCall{Type: callKill, Kill: new(task.describe())})
}

// Reconcile asks for an [Update] on each task. With no tasks it asks about all
// that the master holds, which leaves out the unreachable ones.
func (s *Scheduler) Reconcile(tasks []TaskRef) {
	if len(tasks) == 0 {
		s.enqueue(wireCall{Type: callReconcile, Reconcile: &wireReconcile{}})
	}
	for refs := range slices.Chunk(convert(tasks, TaskRef.describe), maxIDsPerCall) {
		s.enqueue(wireCall{Type: callReconcile, Reconcile: &wireReconcile{refs}})
	}
}

// Revive asks for offers in these roles, and clears their filters. No roles means all.
func (s *Scheduler) Revive(roles []string) {
	s.enqueue(wireCall{Type: callRevive, Revive: &wireRoles{slices.Clone(roles)}})
}

// Suppress stops new offers in these roles. No roles means all.
func (s *Scheduler) Suppress(roles []string) {
	s.enqueue(wireCall{Type: callSuppress, Suppress: &wireRoles{slices.Clone(roles)}})
}

// AnswerInverseOffers tells the master whether the framework will leave those
// agents in time, and asks not to be asked again for the time given.
func (s *Scheduler) AnswerInverseOffers(ids []string, accept bool, refuse time.Duration) {
	for chunk := range slices.Chunk(wireIDs(ids), maxIDsPerCall) {
		answer := &wireInverseAnswer{OfferIDs: chunk, Filters: refuseFor(refuse)}
		if accept {
			s.enqueue(wireCall{Type: callAcceptInverse, AcceptInverse: answer})
		} else {
			s.enqueue(wireCall{Type: callDeclineInverse, DeclineInverse: answer})
		}
	}
}

func (s *Scheduler) enqueue(call wireCall) {
	if sub := s.subscribed(); sub != nil {
		sub.enqueue(sub.calls, call)
	}
}
