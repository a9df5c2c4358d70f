package sim

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

type fault struct {
	name   string
	strike func(st *storm, h *Host, d time.Duration)
}

func headFault(kind Fault) fault {
	return fault{"the head " + string(kind), func(st *storm, _ *Host, d time.Duration) {
		st.Head.Fault = kind
		st.After(d, func() { st.Head.Fault = "" })
	}}
}

// command is a fault for which the controller must be up.
func command(name string, give func(st *storm, h *Host, d time.Duration)) fault {
	return fault{name, func(st *storm, h *Host, d time.Duration) {
		if st.Core != nil && !st.Now.Before(st.frozenUntil) {
			give(st, h, d)
			st.Poke()
		}
	}}
}

var faults = []fault{
	headFault(Hangs), headFault(Errors), headFault(IdleCheckFails), headFault(DemandFails),
	headFault(ChangesFail), headFault(EmptyLists), headFault(PartialLists), headFault(AllInError),
	{"the head forgets a node", func(st *storm, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Hidden = true
			st.After(d, func() { entry.Hidden = false })
		}
	}},
	{"the head is slow", func(st *storm, _ *Host, d time.Duration) {
		st.Head.Slowness = 2 * time.Second
		st.After(d, func() { st.Head.Slowness = 0 })
	}},
	{"the controller is down", func(st *storm, _ *Host, d time.Duration) { st.Crash(); st.After(d, st.Restart) }},
	{"the controller is frozen", func(st *storm, _ *Host, d time.Duration) { st.Freeze(d) }},
	{"the state is lost", func(st *storm, _ *Host, d time.Duration) {
		if st.dice.IntN(3) == 0 {
			st.LoseState()
			st.After(d, st.Restart)
		}
	}},
	{"the disk is full", func(st *storm, _ *Host, d time.Duration) {
		disk := st.Disk
		disk.Full = true
		st.After(d, func() { disk.Full = false })
	}},
	{"the master is down", func(st *storm, _ *Host, d time.Duration) { st.Mesos.Outage(d) }},
	{"the framework is removed", func(st *storm, _ *Host, _ time.Duration) {
		if st.dice.IntN(3) == 0 {
			st.Mesos.RemoveFramework()
		}
	}},
	{"an offer is rescinded", func(st *storm, _ *Host, _ time.Duration) { st.Mesos.RescindNext++ }},
	{"an agent is cut off", func(st *storm, h *Host, d time.Duration) { h.CutOff(); st.After(d, h.Recover) }},
	{"a host loses power", func(st *storm, h *Host, d time.Duration) { h.PowerOff(); st.After(d, h.Recover) }},
	{"a node's services die", func(_ *storm, h *Host, _ time.Duration) { h.StopServices() }},
	{"setup is broken", func(st *storm, _ *Host, d time.Duration) {
		if h := pick(st, st.Mesos.Hosts...); h.Setup == "" {
			h.Setup = pick(st, SetupFails, SetupHangs, StaysInError, TemplateFails)
			st.After(d, func() { h.Setup = "" })
		}
	}},
	{"another tenant moves in", func(st *storm, _ *Host, d time.Duration) {
		h := pick(st, st.Mesos.Hosts...)
		h.TenantCPUs = 1
		st.After(d, func() { h.TenantCPUs = 0 })
	}},
	{"an entry freezes", func(_ *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Frozen = true
		}
	}},
	{"an administrator takes a node offline", func(st *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil && entry.Phase == heartbeat.Online {
			st.Head.TakeOffline(entry)
		}
	}},
	{"maintenance is announced", func(st *storm, h *Host, d time.Duration) {
		st.Mesos.ScheduleMaintenance(h, grow.Window{Start: st.Now.Add(d), Duration: 20 * time.Second})
	}},
	command("an operator drains a node", func(st *storm, h *Host, _ time.Duration) { _ = st.Core.DrainNode(h.Name, false, st.Now) }),
	command("an operator pauses a pool", func(st *storm, _ *Host, d time.Duration) {
		_ = st.Core.Pause(pick(st, st.Config.Pools...).Name, st.Now.Add(d), st.Now)
	}),
	command("a pool is removed for a while", func(st *storm, _ *Host, d time.Duration) {
		if whole := st.Config; len(whole.Pools) > 1 && len(whole.Pools) >= len(st.groups)+len(st.hoggers) {
			st.Reconfigure(Config(whole.Pools[1:]...))
			st.After(d, func() { st.Reconfigure(whole) })
		}
	}),
}
