package head

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Faults makes things go wrong on the head's side. Its methods take the world's
// lock, and a host by its full or short name in any case.
type Faults struct{ h *Head }

// Faults gives the head's faults.
func (h *Head) Faults() Faults { return Faults{h} }

// FailHead has a route, or AllRoutes, answer badly until HealHead.
func (f Faults) FailHead(route Route, fault Fault) {
	f.h.world.Do(func() { f.h.routeFaults[route] = fault })
}

// SlowHead delays every answer until HealHead.
func (f Faults) SlowHead(delay time.Duration) { f.h.world.Do(func() { f.h.delay = delay }) }

// HealHead clears FailHead and SlowHead. Requests that still hang go ahead.
func (f Faults) HealHead() {
	f.h.world.Do(func() {
		clear(f.h.routeFaults)
		f.h.delay = 0
	})
}

// AddForeignNode lists a healthy Online node that the controller must not
// change. With no cores it takes no jobs. Missing groups are created.
func (f Faults) AddForeignNode(host string, cores int, groups ...string) {
	f.h.world.Do(func() {
		n := f.h.plant(host, groups)
		n.foreign = true
		f.h.StartServices(world.Agent{Host: host, Cores: cores, Sockets: 1})
		f.h.enter(n, Online)
	})
}

// AddStaleEntry lists a dead node, as left over from a host's earlier life. It
// comes alive in the same state when the host's services start.
func (f Faults) AddStaleEntry(host string, state NodeState, groups ...string) {
	f.h.world.Do(func() {
		n := f.h.plant(host, groups)
		n.dead = true
		if state == Unknown || state == Rejected {
			n.template = ""
		}
		f.h.enter(n, state)
	})
}

func (h *Head) plant(host string, groups []string) *node {
	m := h.machineOf(host)
	if h.nodes[m.name] != nil {
		panic(fmt.Sprintf("lab: the head already lists %s", m.name))
	}
	n := h.addNode(m)
	n.template = defaultTemplate
	for _, group := range slices.Concat([]string{computeNodes}, groups) {
		h.join(n, h.ensureGroup(group))
	}
	return n
}

// FreezeNode keeps a node in a state, from now or from when it gets there, until
// it is removed or thawed. The host need not be listed yet.
func (f Faults) FreezeNode(host string, state NodeState) {
	f.h.world.Do(func() {
		m := f.h.machineOf(host)
		m.frozenState = state
		if n := f.h.nodes[m.name]; n != nil {
			f.h.proceed(n)
		}
	})
}

// ThawNode undoes FreezeNode.
func (f Faults) ThawNode(host string) { f.FreezeNode(host, "") }

// DeleteGroup deletes a group and takes its members out of it.
func (f Faults) DeleteGroup(name string) {
	without := func(groups []string) []string {
		return slices.DeleteFunc(slices.Clone(groups), func(group string) bool { return strings.EqualFold(group, name) })
	}
	f.h.world.Do(func() {
		f.h.groups = without(f.h.groups)
		for _, n := range f.h.nodesInOrder() {
			f.h.change(n.machine, func() { n.groups = without(n.groups) })
		}
	})
}

// SetDemand fixes the grow decision under one key, spelt as given, whatever is
// queued. The zero Demand clears it.
func (f Faults) SetDemand(key string, demand Demand) {
	key = cmp.Or(key, f.h.demandKey(""))
	f.h.world.Do(func() {
		f.h.fixedDemand[key] = demand
		if demand == (Demand{}) {
			delete(f.h.fixedDemand, key)
		}
	})
}
