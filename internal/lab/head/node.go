package head

import (
	"container/list"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// NodeState is where a node is in its life on the head.
type NodeState string

// The states of a node that is not in Azure.
const (
	Unknown      NodeState = "Unknown"
	Provisioning NodeState = "Provisioning"
	Offline      NodeState = "Offline"
	Starting     NodeState = "Starting"
	Online       NodeState = "Online"
	Draining     NodeState = "Draining"
	Removing     NodeState = "Removing"
	Rejected     NodeState = "Rejected"
)

// Health is the head's opinion of a node, apart from its state.
type Health string

// The kinds of health.
const (
	OK           Health = "OK"
	Error        Health = "Error"
	Transitional Health = "Transitional"
	Unapproved   Health = "Unapproved"
)

// healthLag is the least time that Quirks.HealthLagsOnline adds.
const healthLag = 300 * time.Millisecond

// node is the head's entry for a machine.
type node struct {
	*machine
	id       string
	state    NodeState
	template string
	groups   []string // replaced, never changed in place
	foreign  bool
	warming  bool // Online, but not yet OK
	step     *world.Timer
	readAt   time.Time // zero until its status is asked for

	jobs      []*job
	usedCores int
	listings  map[*capacity]*list.Element
}

func (n *node) busy() bool { return n.up() && len(n.jobs) > 0 }

func (n *node) frozen() bool { return n.state == n.frozenState }

func (h *Head) addNode(m *machine) *node {
	n := &node{machine: m, id: world.NewUUID().String(), state: Unknown, groups: []string{}, listings: map[*capacity]*list.Element{}}
	h.nodes[n.name] = n
	if !h.Quirks.UnapprovedUngrouped {
		h.join(n, computeNodes)
	}
	return n
}

func (h *Head) join(n *node, group string) {
	if find(n.groups, group) == "" {
		h.change(n.machine, func() { n.groups = append(slices.Clip(n.groups), group) })
	}
}

func (h *Head) shownState(n *node) NodeState {
	if n.state == Draining && h.Quirks.OfflineAtOnce && !n.frozen() {
		return Offline
	}
	return n.state
}

func (h *Head) health(n *node) Health {
	state := h.shownState(n)
	unapproved := state == Unknown || state == Rejected
	switch {
	case unapproved && (!n.dead || h.Quirks.UnapprovedHidesError):
		return Unapproved
	case n.dead || n.Setup == world.SetupStaysInError:
		return Error
	case state == Offline || state == Online && !n.warming:
		return OK
	}
	return Transitional
}

func (h *Head) provision(n *node, template string) {
	n.template = template
	h.join(n, computeNodes)
	h.enter(n, Provisioning)
}

func (h *Head) enter(n *node, state NodeState) {
	n.step.Stop()
	h.change(n.machine, func() { n.state, n.warming = state, state == Online && h.Quirks.HealthLagsOnline })
	h.proceed(n)
}

// proceed starts the clock on a state that ends by itself.
func (h *Head) proceed(n *node) {
	if n.step.Pending() {
		return
	}
	delay := h.StepTime
	if n.warming {
		delay = max(delay, healthLag)
	} else if n.state != Provisioning && n.state != Starting && n.state != Draining && n.state != Removing {
		return
	}
	n.step = h.world.After(delay, func() { h.completeStep(n) })
}

func (h *Head) completeStep(n *node) {
	switch {
	case n.warming:
		h.change(n.machine, func() { n.warming = false })
	case n.frozen():
	case n.state == Provisioning && (n.Setup == world.SetupTemplateFails || !n.up()):
		n.template = ""
		h.enter(n, Unknown)
	case n.state == Provisioning, n.state == Draining && len(n.jobs) == 0:
		h.enter(n, Offline)
	case n.state == Starting:
		h.enter(n, Online)
	case n.state == Removing:
		delete(h.nodes, n.name)
		const heartbeatsUntilDead = 3
		h.world.After(h.DeadAfter/heartbeatsUntilDead, func() { h.contact(n.machine) })
	}
}
