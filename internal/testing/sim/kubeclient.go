package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	lenders "github.com/hpcpool/hpcpool/internal/lender"
)

// kubeClient follows the rules of internal/lender/kube, which has goroutines and a clock and so cannot run here.
// Nothing keeps the two in step, so change this when a rule changes.
type kubeClient struct {
	*Kube
	report func(grow.LenderEvent)
	pools  []grow.Pool
	// present is nil between two sessions, and missed has the launches that were planned then.
	present *kubeSession
	missed  []grow.Launch
	retry   grow.Backoff
	// refusals has the pools whose pods start on no node.
	refusals map[string]*refusal
}

// kubeSession is one spell in which the client has missed no change.
type kubeSession struct {
	*kubeClient
	// A session is broken some time before the client knows it.
	broken bool
	// Nodes and pods have a watch each, so their changes may cross.
	nodeWatch, podWatch lane

	nodes      []*seenNode
	tasks      []*seenTask
	wanted     []grow.Want
	room       lenders.RoomWatch
	offersMade int
	// changed is set by any input. Without one, there is nothing to do before wake.
	changed bool
	wake    time.Time
}

func (k *Kube) session() *kubeSession {
	if k.client == nil {
		return nil
	}
	return k.client.present
}

func (k *Kube) attach(report func(grow.LenderEvent)) {
	k.client = &kubeClient{Kube: k, report: report, refusals: map[string]*refusal{}}
	report(grow.Disconnected{Standby: true})
	k.client.connectIn(0)
}

func (k *Kube) detach() { k.client = nil }

func (k *Kube) setPools(pools []grow.Pool) {
	k.client.pools = pools
	if s := k.session(); s != nil {
		clear(s.refusals)
		for _, n := range s.nodes {
			n.restsUntil = time.Time{}
		}
		s.askAfresh()
	}
}

func (k *Kube) leave() {
	for _, h := range k.Hosts {
		if h.pod != nil {
			k.delete(h.pod.task)
		}
	}
}

func (k *Kube) isAtRest() bool {
	isIdle := func(h *Host) bool { return h.pod != nil && !h.pod.running }
	return k.session() != nil && len(k.session().wanted) == 0 && !slices.ContainsFunc(k.Hosts, isIdle)
}

func (c *kubeClient) connectIn(d time.Duration) {
	c.sim.After(d+c.sim.Latency+c.sim.delay(), c.sim.report(func() {
		if c.isDown() {
			c.reconnect()
			return
		}
		s := &kubeSession{kubeClient: c, changed: true}
		for _, h := range c.Hosts {
			h.shownNode, s.nodes = h.node, append(s.nodes, &seenNode{Host: h, state: h.node})
			if p := h.pod; p != nil {
				p.shown = p.podState
				s.observePod(p.podState)
			}
		}
		for _, launch := range c.missed {
			s.launch(launch)
		}
		c.present, c.missed, c.retry = s, nil, grow.Backoff{}
		s.settleTasks()
		c.report(grow.Connected{LenderID: c.lenderID, Detail: "Kubernetes"})
	}))
}

func (c *kubeClient) reconnect() {
	c.present = nil
	c.sim.judge.forgetOffers()
	c.report(grow.Disconnected{Cause: errors.New("the API server does not answer"), Standby: true})
	c.retry.Tried(c.sim.Now, 500*time.Millisecond, 5*time.Second)
	c.connectIn(c.retry.Next.Sub(c.sim.Now))
}

func (s *kubeSession) end() {
	if !s.broken {
		s.broken = true
		s.podWatch.send(s.sim, s.input(s.reconnect))
	}
}

// input returns a function that gives an input to this session, if it still lasts.
func (s *kubeSession) input(take func()) func() {
	if s.client != s.kubeClient {
		return func() {}
	}
	return s.sim.report(func() {
		if s.present == s {
			s.changed = true
			take()
		}
	})
}

// watch delivers a change. A watch loses none, but may end instead.
func (s *kubeSession) watch(l *lane, observe func()) {
	if s.sim.chance(s.LossRate / 20) {
		s.end()
	}
	if !s.broken {
		l.send(s.sim, s.input(observe))
	}
}

func (s *kubeSession) showNode(h *Host) {
	state := h.node
	h.shownNode = state
	s.watch(&s.nodeWatch, func() { s.observeNode(h, state) })
}

func (s *kubeSession) showPod(p *pod) {
	state := p.podState
	p.shown = state
	s.watch(&s.podWatch, func() { s.observePod(state) })
}

func (k *Kube) apply(plan grow.LenderPlan) {
	s := k.session()
	if s == nil {
		k.client.missed = append(k.client.missed, plan.Launches...)
		return
	}
	for _, held := range plan.Held {
		if s.task(held.ID) == nil {
			s.report(grow.TaskChanged{Task: held, Status: grow.TaskLost, Message: "its pod is gone"})
		}
	}
	if len(plan.Held) > 0 || plan.ListTasks {
		for _, t := range s.tasks {
			t.told, t.recalled = "", false
		}
		s.settleTasks()
	}
	for _, launch := range plan.Launches {
		s.launch(launch)
	}
	for _, decline := range plan.Declines {
		s.decline(decline)
	}
	for _, task := range plan.Kills {
		s.kill(task)
	}
	if plan.ListTasks {
		s.report(grow.TasksListed{})
	}
	if slices.ContainsFunc(plan.Wanted, func(w grow.Want) bool { return w.Afresh }) {
		s.askAfresh()
	}
	s.room.Set(plan.WatchRoom)
	s.changed = s.changed || len(plan.Wanted) != len(s.wanted) || s.room.IsOwed()
	s.wanted = plan.Wanted
}

func (k *Kube) step() time.Time {
	s := k.session()
	if s == nil {
		return time.Time{}
	}
	if s.changed || !s.wake.IsZero() && s.reached(s.wake) {
		s.wake = time.Time{}
		s.settleTasks()
		s.makeOffers()
		s.tellRoom()
		s.changed = false
	}
	return s.wake
}

func (s *kubeSession) reached(at time.Time) bool { return !s.sim.Now.Before(at) }

func (s *kubeSession) wakeAt(at time.Time) {
	if !s.reached(at) && (s.wake.IsZero() || at.Before(s.wake)) {
		s.wake = at
	}
}
