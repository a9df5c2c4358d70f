package sim

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// lender is where Mesos and Kubernetes differ. Each stands for the servers and for the controller's client of them.
type lender interface {
	// attach and detach are the controller's start and its crash.
	attach(report func(grow.LenderEvent))
	detach()
	setPools(pools []grow.Pool)
	// step does the client's work that is due, and returns when there is more, or zero.
	step() time.Time
	apply(plan grow.LenderPlan)
	// leave ends a teardown, and with it every task.
	leave()
	// isAtRest reports whether no offers are asked for, and nothing is held but by the tasks that run.
	isAtRest() bool

	hostChanged(h *Host, change hostChange)
	failSetup(task *Task)
	// ScheduleMaintenance is how the owner asks for a host back.
	ScheduleMaintenance(h *Host, window grow.Window)
}

type hostChange int

const (
	wasCutOff hostChange = iota
	becameUnreachable
	cameBack
	tenantMoved
)

// Machines are what either lender lends.
type Machines struct {
	Hosts []*Host
	// Tasks are all that ever ran.
	Tasks []*Task
	// LossRate is the share of messages and calls that are lost.
	LossRate float64

	sim *Sim
	// lenderID is the name under which the lender knows our tasks.
	lenderID string
}

// Task is a Mesos task, or a pod's processes.
type Task struct {
	ID, Pool        string
	Host            *Host
	Launched, Ended time.Time
	// lenderID is not the present one if the lender has dropped the task, and could not yet stop it.
	lenderID          string
	killOnReturn      bool
	failedWhileAbsent bool
	// cameLate is set for a pod that was made after its create had failed, when its row may have gone to the next launch.
	cameLate bool
}

// Live returns the tasks that have not ended.
func (m *Machines) Live() []*Task {
	var live []*Task
	for _, h := range m.Hosts {
		if h.task != nil {
			live = append(live, h.task)
		}
	}
	return live
}

func (m *Machines) hostOf(machineID string) *Host {
	return m.Hosts[slices.IndexFunc(m.Hosts, func(h *Host) bool { return h.machineID == machineID })]
}

func (m *Machines) newTask(launch grow.Launch) *Task {
	m.sim.judge.booksChanged = true
	return &Task{ID: launch.Task.ID, Pool: launch.Pool, Host: m.hostOf(launch.Task.MachineID), lenderID: m.lenderID}
}

// occupy gives the task its host, on which the setup is yet to be run.
func (m *Machines) occupy(task *Task) {
	task.Launched, task.Host.task, m.Tasks = m.sim.Now, task, append(m.Tasks, task)
}

// vacate ends the task. Its node's services may outlive it.
func (m *Machines) vacate(task *Task) {
	h := task.Host
	task.Ended, h.task = m.sim.Now, nil
	m.sim.After(m.sim.Head.Linger, func() {
		if h.task == nil || h.Setup != "" || m.sim.Now.Before(h.task.Launched.Add(h.BootTime)) {
			h.StopServices()
		}
	})
}
