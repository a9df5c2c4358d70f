package head

import (
	"slices"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// machine outlives the head's entries for it, and so do the faults set on it.
type machine struct {
	world.Agent
	name        string
	holders     int // what keeps the services up
	boots       int
	dead        bool // the head has missed its heartbeats
	silence     *world.Timer
	frozenState NodeState
}

func (m *machine) up() bool { return m.holders > 0 }

func (h *Head) machineOf(host string) *machine {
	name := h.nodeName(host)
	if h.machines[name] == nil {
		h.machines[name] = &machine{name: name}
	}
	return h.machines[name]
}

// StartServices has a host contact the head. Its services run until each who
// started them has called stop, once.
func (h *Head) StartServices(spec world.Agent) (stop func()) {
	m := h.machineOf(spec.Host)
	if m.up() {
		m.holders++
	} else {
		h.loseJobs(h.nodes[m.name]) // the head now hears that they did not survive
		m.silence.Stop()
		h.change(m, func() { m.Agent, m.holders, m.dead = spec, 1, false })
		h.contact(m)
	}
	boot := m.boots
	return func() {
		if boot == m.boots {
			h.dropHolders(m, 1)
		}
	}
}

// CutPower stops a host's services, whoever holds them.
func (h *Head) CutPower(host string) {
	if m := h.machineOf(host); m.up() {
		m.boots++
		h.dropHolders(m, m.holders)
	}
}

func (h *Head) dropHolders(m *machine, count int) {
	h.change(m, func() { m.holders -= count })
	if m.up() {
		return
	}
	if n := h.nodes[m.name]; n != nil {
		for _, j := range n.jobs {
			j.finish.Stop()
		}
	}
	m.silence = h.world.After(h.DeadAfter, func() {
		h.change(m, func() { m.dead = true })
		h.loseJobs(h.nodes[m.name])
	})
}

// contact is a heartbeat, which lists a running machine that the head lacks.
func (h *Head) contact(m *machine) {
	if !m.up() || h.nodes[m.name] != nil {
		return
	}
	n := h.addNode(m)
	if h.Quirks.AutoTemplate {
		h.provision(n, defaultTemplate)
	}
}

// Busy reports whether a job is really running on the host.
func (h *Head) Busy(host string) bool {
	n := h.nodes[h.nodeName(host)]
	return n != nil && n.busy()
}

func (h *Head) loseJobs(n *node) {
	if n == nil {
		return
	}
	for _, j := range slices.Clone(n.jobs) {
		h.requeue(j)
	}
}
