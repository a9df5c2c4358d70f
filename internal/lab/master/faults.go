package master

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Faults makes things go wrong on the Mesos side. Its methods take the world's
// lock. A host must be given as its agent spells it: any other is a mistake in
// the test, and panics.
type Faults struct{ m *Master }

// Faults gives the master's faults.
func (m *Master) Faults() Faults { return Faults{m} }

func (f Faults) onAgent(host string, change func(*agent)) {
	f.m.world.Do(func() {
		a := f.m.agentsByHost[host]
		if a == nil {
			panic(fmt.Sprintf("lab: no agent has the host name %q", host))
		}
		change(a)
	})
}

func (f Faults) onFrameworks(change func(*framework)) {
	f.m.world.Do(func() {
		for _, fw := range f.m.frameworks {
			change(fw)
		}
	})
}

// DropCalls answers the next count calls of a type, such as "KILL", with 202
// and does nothing.
func (f Faults) DropCalls(callType string, count int) {
	f.m.world.Do(func() { f.m.callsToDrop[callType] = count })
}

// RescindOnAccept rescinds the offers of the next count launches just as they arrive.
func (f Faults) RescindOnAccept(count int) {
	f.m.world.Do(func() { f.m.acceptsToSpoil = count })
}

// RefuseRoles turns down subscriptions in these roles, as the master's ACLs can.
func (f Faults) RefuseRoles(roles ...string) {
	f.m.world.Do(func() { f.m.refusedRoles = roles })
}

// HideFrameworks empties the operator API's list of them, as a view_frameworks ACL can.
func (f Faults) HideFrameworks() {
	f.m.world.Do(func() { f.m.hidesFrameworks = true })
}

// FailOperatorAPI has it answer 503, or work again. The scheduler API is not affected.
func (f Faults) FailOperatorAPI(fails bool) {
	f.m.world.Do(func() { f.m.operatorFails = fails })
}

// SilenceStream keeps today's streams open but sends nothing more on them, nor
// notices when they close. Calls and new subscriptions work.
func (f Faults) SilenceStream() {
	f.onFrameworks(func(fw *framework) {
		if fw.stream != nil {
			fw.stream.silent = true
		}
	})
}

// CutStream drops every stream's connection, which starts the failover timeouts.
func (f Faults) CutStream() {
	f.onFrameworks(func(fw *framework) {
		if fw.stream != nil {
			fw.stream.silent = false
			f.m.connectionLost(fw.stream)
		}
	})
}

// RemoveFramework tears every framework down, as an operator can.
func (f Faults) RemoveFramework() {
	f.onFrameworks(func(fw *framework) {
		if !fw.removed {
			fw.stream.send("ERROR", member("message", "Framework has been removed"))
			f.m.removeFramework(fw)
		}
	})
}

// RestartMaster drops streams and offers and forgets the frameworks. Tasks run
// on, but the master knows nothing of them until their agents are back.
func (f Faults) RestartMaster(agentsBackAfter time.Duration) {
	f.m.world.Do(func() { f.m.restart(agentsBackAfter) })
}

// PartitionAgent cuts an agent off from the master, but not from the head node,
// until HealAgent. A real master gives it up as unreachable after 75 s.
func (f Faults) PartitionAgent(host string, unreachableAfter time.Duration) {
	f.onAgent(host, func(a *agent) { f.m.disconnect(a, unreachableAfter) })
}

// CrashAgent is PartitionAgent with the agent's tasks dead, which the master
// learns only after HealAgent.
func (f Faults) CrashAgent(host string, unreachableAfter time.Duration) {
	f.onAgent(host, func(a *agent) {
		f.m.disconnect(a, unreachableAfter)
		for _, t := range a.tasks {
			if t.kill != nil {
				t.kill()
			}
			f.m.report(t, t.agentStatus(taskFailed, "REASON_EXECUTOR_TERMINATED", "Executor terminated"))
		}
	})
}

// HealAgent brings an agent back from a partition or a crash.
func (f Faults) HealAgent(host string) {
	f.onAgent(host, func(a *agent) {
		if a.cutOff {
			f.m.reconnect(a)
		}
	})
}

// SetSetup changes what comes of the host's future tasks.
func (f Faults) SetSetup(host string, setup world.SetupBehaviour) {
	f.onAgent(host, func(a *agent) { a.spec.Setup = setup })
}

// SetSetupOutput changes what the host's future tasks write, unless they are really run.
func (f Faults) SetSetupOutput(host, output string) {
	f.onAgent(host, func(a *agent) { a.spec.SetupOutput = output })
}

// Occupy sets how much of an agent another tenant uses; zeros give it back.
// The tenant gets no more than tasks have left.
func (f Faults) Occupy(host string, cores float64, memoryMB int) {
	f.onAgent(host, func(a *agent) {
		f.m.rescindAll(a)
		a.free = a.free.plus(a.tenant)
		a.tenant = nil
		wanted := map[string]float64{"cpus": cores, "mem": float64(memoryMB)}
		for _, r := range a.free {
			taken := min(wanted[r.name], r.amount())
			wanted[r.name] -= taken
			a.tenant = a.tenant.plus(bundle{scalar(r.name, taken, r.reservedFor)})
		}
		a.free = a.free.minus(a.tenant)
	})
}

// ScheduleMaintenance announces a window; with no length it has no end. As in
// Mesos, its start does nothing by itself.
func (f Faults) ScheduleMaintenance(host string, start time.Time, length time.Duration) {
	window := &unavailability{Start: instant(start)}
	if length > 0 {
		window.Duration = &nanoseconds{length.Nanoseconds()}
	}
	f.onAgent(host, func(a *agent) { f.m.setWindow(a, window) })
}
