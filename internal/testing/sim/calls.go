package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// carryOut sends a plan's calls to the master, in the order that Plan asks for.
func (m *Mesos) carryOut(plan grow.Plan) {
	s := m.sim
	if plan.ReadSizes {
		cpus, err := m.sizes()
		s.After(s.delay(), s.report(func(c *grow.Core) { c.SizesRead(cpus, err, s.Now) }))
	}
	for _, launch := range plan.Launches {
		m.call(Accept, func() { m.accept(launch) })
	}
	for _, decline := range plan.Declines {
		m.call(Decline, func() { m.decline(decline.OfferIDs, decline.For) })
	}
	if plan.ReconcileAll {
		m.call(Reconcile, m.reconcileAll)
	}
	if len(plan.Reconcile) > 0 {
		m.call(Reconcile, func() {
			for _, task := range plan.Reconcile {
				m.reconcile(task)
			}
		})
	}
	for _, task := range plan.Kills {
		m.call(Kill, func() { m.kill(task) })
	}
	for _, role := range plan.Suppress {
		m.call(Suppress, func() { m.flowing = without(m.flowing, role) })
	}
	for _, role := range plan.Revive {
		m.call(Revive, func() { m.revive(role) })
	}
}

func (m *Mesos) call(kind Call, arrive func()) {
	m.Calls[kind]++
	subscription := m.seen
	lost := m.DropNext[kind] > 0 || m.sim.chance(m.LossRate)
	m.DropNext[kind] = max(0, m.DropNext[kind]-1)
	m.calls.send(m.sim, func() {
		switch {
		case subscription == 0 || subscription != m.subscription:
		case lost && kind == Decline:
			// The real client subscribes again when a call fails, which frees the offers.
			m.Outage(0)
		case !lost:
			arrive()
		}
	})
}

func (m *Mesos) accept(launch grow.Launch) {
	h := m.offerHosts[launch.OfferIDs[0]]
	if h != nil && m.RescindNext > 0 {
		m.RescindNext--
		m.rescind(h)
	}
	valid := !slices.ContainsFunc(launch.OfferIDs, func(id string) bool { return m.offerHosts[id] == nil })
	m.decline(launch.OfferIDs, 0)
	if !valid {
		m.tell(grow.Update{Task: launch.Task, Status: grow.TaskLost, Message: "Task launched with invalid offers"})
		return
	}
	task := &Task{ID: launch.Task.ID, Pool: launch.Pool, Host: h, Launched: m.sim.Now, agentID: h.agentID, frameworkID: m.FrameworkID}
	m.Tasks, h.task = append(m.Tasks, task), task
	m.updateUntilHeard(task, grow.TaskRunning, "")
	h.runSetup()
}

func (m *Mesos) decline(offerIDs []string, wait time.Duration) {
	for _, id := range offerIDs {
		if h := m.offerHosts[id]; h != nil {
			role, _, _ := strings.Cut(id, "/")
			delete(m.offerHosts, id)
			if h.offers = without(h.offers, id); len(h.offers) == 0 {
				h.offers = nil
			}
			h.filteredUntil[role] = m.sim.Now.Add(wait)
		}
	}
}

func (m *Mesos) revive(role string) {
	m.flowing = append(without(m.flowing, role), role)
	for _, h := range m.Hosts {
		delete(h.filteredUntil, role)
	}
	m.allocate()
}

func (m *Mesos) hostOf(agentID string) *Host {
	return m.Hosts[slices.IndexFunc(m.Hosts, func(h *Host) bool { return h.agentID == agentID })]
}

func (m *Mesos) running(ref grow.Task) *Task {
	if task := m.hostOf(ref.AgentID).task; task != nil && task.ID == ref.ID && task.frameworkID == m.FrameworkID {
		return task
	}
	return nil
}

func (m *Mesos) reconcile(ref grow.Task) {
	status := grow.TaskLost
	switch {
	case ref.AgentID == "":
		status = grow.TaskUnknown
	case m.hostOf(ref.AgentID).unreachable:
		status = grow.TaskUnreachable
	case m.running(ref) != nil:
		status = grow.TaskRunning
	}
	m.tell(grow.Update{Task: ref, Status: status, Message: "Reconciliation"})
}

func (m *Mesos) reconcileAll() {
	for _, task := range m.Live() {
		if !task.Host.unreachable {
			m.updateOnce(task, grow.TaskRunning, "Reconciliation")
		}
	}
}

func (m *Mesos) kill(ref grow.Task) {
	task := m.running(ref)
	switch {
	case task == nil || task.Host.unreachable:
		m.reconcile(ref)
	case task.Host.cutOff:
		m.sim.judge.killArrives(task)
		task.killOnReturn = true
	default:
		m.sim.judge.killArrives(task)
		m.end(task, grow.TaskKilled, "Command terminated with signal Terminated")
	}
}
