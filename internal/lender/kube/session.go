package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	inboxSize = 1024
	// mostCalls bounds the load on the API server.
	mostCalls = 16
)

// session is one spell in which we hold the lease and have missed no change. Anything in doubt
// ends it, since the next starts from a fresh list. Its goroutine owns it, and others use the inbox.
type session struct {
	*live
	report func(grow.LenderEvent)

	cluster *cluster
	offers  offerBook
	room    roomBook
	tasks   map[string]*task
	// unsettled tasks have changed, or wait for a time.
	unsettled map[string]*task
	// nextEventsRead is zero unless a pod is in the making.
	nextEventsRead time.Time
	// templates are those that the offers were made for.
	templates *map[string]*corev1.Pod
	// listedAt and connectedAt are the start and the end of the first list.
	listedAt, connectedAt time.Time
	leaving               bool
	wake                  time.Time

	ctx     context.Context
	end     context.CancelCauseFunc
	inbox   chan func()
	calls   chan struct{}
	helpers sync.WaitGroup
}

func newSession(l *live, report func(grow.LenderEvent)) *session {
	return &session{
		live: l, report: report, cluster: newCluster(), offers: newOfferBook(), room: newRoomBook(),
		tasks: map[string]*task{}, unsettled: map[string]*task{},
		templates: l.templates.Load(), inbox: make(chan func(), inboxSize), calls: make(chan struct{}, mostCalls),
	}
}

// run returns nil once a plan's Leave is done.
func (s *session) run(ctx context.Context) error {
	s.ctx, s.end = context.WithCancelCause(ctx)
	defer s.helpers.Wait()
	defer s.end(nil)
	if err := s.connect(); err != nil {
		return cmp.Or(context.Cause(s.ctx), err)
	}
	for !s.leaving {
		s.step()
		var wake <-chan time.Time
		if !s.wake.IsZero() {
			wake = time.After(time.Until(s.wake))
		}
		select {
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case input := <-s.inbox:
			input()
			for range len(s.inbox) {
				(<-s.inbox)()
			}
		case <-s.Added:
			for _, plan := range s.Take() {
				s.apply(plan)
			}
		case <-wake:
		}
	}
	return s.leave()
}

func (s *session) connect() error {
	// A dry run must not disturb a live controller.
	if !s.dryRun {
		if err := s.elect(s.ctx); err != nil {
			return err
		}
		s.helpers.Go(func() { s.end(s.lease.keep(s.ctx)) })
	}
	s.listedAt = time.Now()
	for _, resource := range []string{"nodes", "pods"} {
		version, err := s.list(s.ctx, resource, func(object runtime.Object) { s.observe(object, false) })
		if err != nil {
			return err
		}
		s.helpers.Go(func() {
			s.end(fmt.Errorf("the watch of %s ended: %w", resource, s.follow(s.ctx, resource, version, func(object runtime.Object, deleted bool) {
				s.post(func() { s.observe(object, deleted) })
			})))
		})
	}
	// Plans made without a connection launch on void offers. But for output, they ask for nothing that the next will not.
	for _, plan := range s.Take() {
		s.readOutput(plan.ReadOutput)
		s.launch(plan.Launches)
	}
	// The core must know who holds each machine before it acts on rows that may be out of date.
	s.settleTasks(time.Now())
	s.connectedAt = time.Now()
	s.report(grow.Connected{LenderID: s.ID(), Detail: fmt.Sprintf("Kubernetes namespace %s, as %s", s.namespace, s.name)})
	if len(s.tasks) > 0 {
		s.call(func() func() { return s.noteFailure(s.protect(s.ctx)) })
	}
	return nil
}

func (s *session) observe(object runtime.Object, deleted bool) {
	switch object := object.(type) {
	case *corev1.Node:
		if s.cluster.observeNode(object, deleted) {
			s.nodeChanged(object.Name)
		}
	case *corev1.Pod:
		// Not by its labels, which people change to take a pod out of a selection.
		isOurs := !s.dryRun && object.Namespace == s.namespace && object.Annotations[taskAnnotation] != "" &&
			object.Name == podName(s.name, object.Annotations[nodeAnnotation])
		if isOurs {
			s.observeOwnPod(object, deleted)
		}
		for _, name := range s.cluster.observePod(object, deleted, isOurs) {
			s.withdraw(name)
			if s.room.changed = true; isResident(object) {
				s.room.reshape(name)
			}
		}
		s.room.observePod(object, deleted)
	}
}

func (s *session) nodeChanged(name string) {
	s.withdraw(name)
	s.room.reshape(name)
	for _, t := range s.tasks {
		if t.MachineID == name {
			s.unsettled[t.ID] = t
		}
	}
}

func (s *session) apply(plan grow.LenderPlan) {
	for _, held := range plan.Held {
		if s.tasks[held.ID] == nil {
			s.report(grow.TaskChanged{Task: held, Status: grow.TaskLost, Message: "its pod is gone"})
		}
	}
	if len(plan.Held) > 0 || plan.ListTasks {
		// One that was told before may have met the row of an earlier task.
		for _, t := range s.tasks {
			t.told, t.recalled, s.unsettled[t.ID] = "", false, t
		}
		s.settleTasks(time.Now())
	}
	s.readOutput(plan.ReadOutput)
	s.launch(plan.Launches)
	s.offers.decline(plan.Declines, time.Now())
	for _, kill := range plan.Kills {
		s.kill(kill)
	}
	if plan.ListTasks {
		s.report(grow.TasksListed{})
	}
	s.offers.want(plan.Wanted)
	s.room.Set(plan.WatchRoom)
	s.leaving = s.leaving || plan.Leave
}

func (s *session) step() {
	now := time.Now()
	s.wake = time.Time{}
	if templates := s.live.templates.Load(); templates != s.templates {
		s.templates = templates
		clear(s.refusals)
		clear(s.offers.resting)
		s.offers.askAfresh()
		s.room.reshapeAll()
	}
	s.settleTasks(now)
	s.lookForMountFaults(now)
	s.makeOffers(now)
	s.followRoom(now)
	s.expireRefusals(now)
	s.SetAlert(grow.ReasonLaunchRefused, s.refusals.summary())
	s.alone.Store(s.cluster.rivals == 0)
}

// leave also deletes the pods that a forced teardown has not waited for.
func (s *session) leave() error {
	if !s.lease.isHeld() {
		// The owner's pods may be a successor's by now.
		return errLeaseOver
	}
	for _, t := range s.tasks {
		if t.pod != nil {
			if err := s.deletePod(s.ctx, t.pod, nil); err != nil {
				return err
			}
		}
	}
	// It may never have been allowed, and owns nothing now.
	_ = do(s.ctx, s.configMaps(http.MethodDelete).Name(ownerName(s.name)), nil)
	return unlessNotFound(do(s.ctx, s.budgets(http.MethodDelete).Name(s.name), nil))
}

func (s *session) wakeAt(at time.Time) {
	if s.wake.IsZero() || at.Before(s.wake) {
		s.wake = at
	}
}

func (s *session) post(input func()) {
	select {
	case s.inbox <- input:
	case <-s.ctx.Done():
	}
}

// call makes requests off the loop, which then runs the function that they return.
func (s *session) call(requests func() (then func())) {
	s.helpers.Go(func() {
		select {
		case s.calls <- struct{}{}:
		case <-s.ctx.Done():
			return
		}
		defer func() { <-s.calls }()
		if !s.lease.isHeld() {
			s.end(errLeaseOver)
			return
		}
		s.post(requests())
	})
}

func (s *session) noteFailure(err error) func() {
	return func() {
		if err != nil && s.ctx.Err() == nil {
			s.Notice(grow.ReasonCallFailed, withMend(err).Error())
		}
	}
}
