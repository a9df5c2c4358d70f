package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// master takes the negotiator's calls to the simulated Mesos.
type master struct{ *Mesos }

func (m master) Launch(offers []framework.Offer, launch grow.Launch) {
	var ids []string
	for _, offer := range offers {
		ids = append(ids, offer.ID)
	}
	m.sim.judge.answered(ids...)
	m.call(Accept, func() { m.accept(ids, launch) })
}

func (m master) Decline(offerIDs []string, wait time.Duration) {
	m.sim.judge.answered(offerIDs...)
	m.call(Decline, func() { m.decline(offerIDs, wait) })
}

func (m master) AnswerInverseOffers(_ []string, accept bool, _ time.Duration) {
	m.InverseAnswers = append(m.InverseAnswers, accept)
}

func (m master) Reconcile(tasks []framework.TaskRef) {
	m.call(Reconcile, func() {
		for _, task := range tasks {
			m.reconcile(task)
		}
		if tasks == nil {
			m.reconcileAll()
		}
	})
}

func (m master) Kill(task framework.TaskRef) { m.call(Kill, func() { m.kill(task) }) }

func (m master) Suppress(roles []string) {
	m.call(Suppress, func() { m.flowing = without(m.flowing, roles[0]) })
}

func (m master) Revive(roles []string) { m.call(Revive, func() { m.revive(roles[0]) }) }

func (m master) ListAgents() {
	s := m.sim
	agents, err := m.agents()
	s.After(s.delay(), s.report(func() { m.negotiator.AgentsListed(agents, err, s.Now) }))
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

func (m *Mesos) accept(offerIDs []string, launch grow.Launch) {
	h := m.offerHosts[offerIDs[0]]
	if h != nil && m.RescindNext > 0 {
		m.RescindNext--
		m.rescind(h)
	}
	valid := !slices.ContainsFunc(offerIDs, func(id string) bool { return m.offerHosts[id] == nil })
	m.decline(offerIDs, 0)
	if !valid {
		m.send(framework.Update{TaskID: launch.Task.ID, AgentID: launch.Task.MachineID, State: framework.TaskDropped, Message: "Task launched with invalid offers"})
		return
	}
	task := m.newTask(launch)
	m.occupy(task)
	m.updateUntilHeard(task, framework.TaskRunning, "")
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

func (m *Mesos) running(ref framework.TaskRef) *Task {
	if task := m.hostOf(ref.AgentID).task; task != nil && task.ID == ref.TaskID && task.lenderID == m.lenderID {
		return task
	}
	return nil
}

func (m *Mesos) reconcile(ref framework.TaskRef) {
	status := framework.TaskGone
	switch {
	case ref.AgentID == "":
		status = framework.TaskUnknown
	case m.hostOf(ref.AgentID).unreachable:
		status = framework.TaskUnreachable
	case m.running(ref) != nil:
		status = framework.TaskRunning
	}
	m.send(framework.Update{TaskID: ref.TaskID, AgentID: ref.AgentID, State: status, Message: "Reconciliation"})
}

func (m *Mesos) reconcileAll() {
	for _, task := range m.Live() {
		if !task.Host.unreachable {
			m.updateOnce(task, framework.TaskRunning, "Reconciliation")
		}
	}
}

func (m *Mesos) kill(ref framework.TaskRef) {
	task := m.running(ref)
	switch {
	case task == nil || task.Host.unreachable:
		m.reconcile(ref)
	case task.Host.cutOff:
		m.sim.judge.killArrives(task)
		task.killOnReturn = true
	default:
		m.sim.judge.killArrives(task)
		m.end(task, framework.TaskKilled, "Command terminated with signal Terminated")
	}
}
