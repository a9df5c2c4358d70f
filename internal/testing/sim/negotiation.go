package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

// These make Mesos a lender. Its client is the real negotiator.

func (m *Mesos) attach(report func(grow.LenderEvent)) {
	id := m.sim.Disk.FrameworkID
	m.negotiator = mesos.NewNegotiator(id, master{m}, report)
	m.negotiator.Adopting = len(m.sim.judge.untracked) > 0
	m.subscribeSoon(id)
}

// detach lets the calls of a crashed controller arrive for a moment more.
func (m *Mesos) detach() {
	subscription := m.subscription
	m.seen = 0
	m.sim.After(m.sim.delay(), func() {
		if m.subscription == subscription {
			m.disconnect()
		}
	})
}

func (m *Mesos) setPools(pools []grow.Pool) { m.negotiator.SetPools(pools) }
func (m *Mesos) step() time.Time            { return m.negotiator.Step(m.sim.Now) }
func (m *Mesos) apply(plan grow.LenderPlan) { m.negotiator.Apply(plan, m.sim.Now) }
func (m *Mesos) isAtRest() bool             { return m.Suppressed() }

func (m *Mesos) leave() {
	for _, task := range m.Live() {
		m.sim.judge.killArrives(task)
	}
	m.RemoveFramework()
}

func (m *Mesos) failSetup(task *Task) {
	m.end(task, framework.TaskFailed, "Command exited with status 1")
}

func (m *Mesos) hostChanged(h *Host, change hostChange) {
	switch task := h.task; {
	case change == wasCutOff:
		m.rescind(h)
	case task == nil || change == tenantMoved:
	case change == becameUnreachable:
		task.killOnReturn = false
		m.updateOnce(task, framework.TaskUnreachable, "")
	case task.failedWhileAbsent:
		m.end(task, framework.TaskFailed, "the agent was rebooted")
	case task.killOnReturn || task.lenderID != m.lenderID:
		m.end(task, framework.TaskKilled, "")
	default:
		m.updateOnce(task, framework.TaskRunning, "")
	}
}
