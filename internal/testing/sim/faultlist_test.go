package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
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

func (st *storm) randomLie(node string) Lie {
	phase := pick(st, hpcclient.Unapproved, hpcclient.Preparing, hpcclient.Offline, hpcclient.Starting,
		hpcclient.Online, hpcclient.Draining, hpcclient.Removing, hpcclient.Rejected)
	lie := pick(st, Lie{Phase: phase}, Lie{Phase: phase}, Lie{Double: phase}, Lie{Omits: true}, Lie{NoGroups: true},
		Lie{Health: pick(st, hpcclient.Failed, hpcclient.Healthy)}, Lie{Activity: hpcclient.Idle}, Lie{Activity: hpcclient.Busy})
	lie.Node = node
	st.note(fmt.Sprintf("the lie is %+v", lie))
	return lie
}

// window is a schedule that opens once.
type window struct {
	from, until time.Time
	minNodes    int
	maxNodes    int
	notice      time.Duration
}

func (w window) At(now time.Time, limits grow.Limits) (grow.Limits, string, time.Time) {
	switch {
	case now.Before(w.from):
		return limits, "", w.from
	case now.Before(w.until):
		limits.MinNodes, limits.MaxNodes = w.minNodes, w.maxNodes
		return limits, "window", w.until
	}
	return limits, "", time.Time{}
}

func (w window) Notices(now time.Time, usual grow.Limits) ([]grow.Notice, time.Time) {
	switch since := w.from.Add(-w.notice); {
	case now.Before(since):
		return nil, since
	case now.Before(w.from):
		limits, _, _ := w.At(w.from, usual)
		return []grow.Notice{{Window: "window", Since: since, Opens: w.from, Limits: limits}}, w.from
	}
	return nil, time.Time{}
}

// A seed picks its faults by their place in these lists.
var faultsOn = map[lenderKind][]fault{
	onMesos:      slices.Concat(headAndControllerFaults, mesosFaults, hostAndOperatorFaults),
	onKubernetes: slices.Concat(headAndControllerFaults, kubeFaults, hostAndOperatorFaults),
}

var headAndControllerFaults = []fault{
	headFault(Hangs), headFault(Errors), headFault(IdleCheckFails), headFault(DemandFails),
	headFault(ChangesFail), headFault(EmptyLists), headFault(PartialLists), headFault(AllInError),
	{"the head forgets a node", func(st *storm, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Hidden = true
			st.After(d, func() { entry.Hidden = false })
		}
	}},
	{"one reply is wrong", func(st *storm, h *Host, _ time.Duration) { st.Head.LieOnce = st.randomLie(pick(st, "", h.NodeName())) }},
	{"one reply is wrong about a node that has just been drained", func(st *storm, h *Host, _ time.Duration) {
		if st.Core != nil && !st.Now.Before(st.frozenUntil) && st.Core.DrainNode(h.Name, false, st.Now) == nil {
			st.Poke()
			st.After(st.within(3*time.Second), func() { st.Head.LieOnce = st.randomLie(h.NodeName()) })
		}
	}},
	{"one route stays wrong", func(st *storm, h *Host, d time.Duration) {
		if h.Entry() != nil {
			st.Head.Lie = st.randomLie(h.NodeName())
			st.After(d, func() { st.Head.Lie = Lie{} })
		}
	}},
	{"an administrator deletes a node", func(st *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil {
			st.Head.Delete(entry)
		}
	}},
	{"the disk hangs", func(st *storm, _ *Host, d time.Duration) {
		if until := st.Now.Add(d); until.After(st.Disk.HungUntil) {
			st.Disk.HungUntil = until
		}
	}},
	{"a teardown is begun and interrupted", func(st *storm, _ *Host, _ time.Duration) {
		st.Restart()
		st.Core.TearDown(false, st.Now)
		st.After(st.within(3*time.Second), st.Restart)
	}},
	{"the head is slow", func(st *storm, _ *Host, d time.Duration) {
		st.Head.Slowness = pick(st, 2*time.Second, 35*time.Second)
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
}

var mesosFaults = []fault{
	{"the master is down", func(st *storm, _ *Host, d time.Duration) { st.Mesos.Outage(d) }},
	{"the framework is removed", func(st *storm, _ *Host, _ time.Duration) {
		if st.dice.IntN(3) == 0 {
			st.Mesos.RemoveFramework()
		}
	}},
	{"an offer is rescinded", func(st *storm, _ *Host, _ time.Duration) { st.Mesos.RescindNext++ }},
}

var hostAndOperatorFaults = []fault{
	{"an agent is cut off", func(st *storm, h *Host, d time.Duration) { h.CutOff(); st.After(d, h.Recover) }},
	{"a host loses power", func(st *storm, h *Host, d time.Duration) { h.PowerOff(); st.After(d, h.Recover) }},
	{"a node's services die", func(_ *storm, h *Host, _ time.Duration) { h.StopServices() }},
	{"setup is broken", func(st *storm, _ *Host, d time.Duration) {
		if h := pick(st, st.Machines.Hosts...); h.Setup == "" {
			h.Setup = pick(st, SetupFails, SetupHangs, StaysInError, TemplateFails)
			st.After(d, func() { h.Setup = "" })
		}
	}},
	{"another tenant moves in", func(st *storm, _ *Host, d time.Duration) {
		pick(st, st.Machines.Hosts...).HouseTenant(d)
	}},
	{"an entry freezes", func(_ *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Frozen = true
		}
	}},
	{"an administrator takes a node offline", func(st *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil && entry.Phase == hpcclient.Online {
			st.Head.TakeOffline(entry)
		}
	}},
	{"the head drains a node for a fault", func(st *storm, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil && entry.Phase == hpcclient.Online {
			entry.Fault = "prolog error"
			st.Head.TakeOffline(entry)
		}
	}},
	{"an administrator drains a node, and says why", func(st *storm, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil && (entry.Phase == hpcclient.Online || entry.Phase == hpcclient.Offline) {
			entry.DrainedFor = "bad disk"
			if entry.Phase == hpcclient.Online {
				st.Head.TakeOffline(entry)
			}
			st.After(d, func() { entry.DrainedFor = "" })
		}
	}},
	{"a node is reserved", func(st *storm, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Reservation = "course"
			st.After(d, func() { entry.Reservation = ""; st.Head.schedule() })
		}
	}},
	{"a job names a node", func(st *storm, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Referenced = true
			st.After(d, func() { entry.Referenced = false })
		}
	}},
	{"maintenance is announced", func(st *storm, h *Host, d time.Duration) {
		st.lender.ScheduleMaintenance(h, grow.Window{Start: st.Now.Add(d), Duration: 20 * time.Second})
	}},
	command("an operator drains a node", func(st *storm, h *Host, _ time.Duration) { _ = st.Core.DrainNode(h.Name, false, st.Now) }),
	command("an operator pauses a pool", func(st *storm, _ *Host, d time.Duration) {
		_ = st.Core.Pause(pick(st, st.Config.Pools...).Name, st.Now.Add(d), st.Now)
	}),
	command("a pool is removed for a while", func(st *storm, _ *Host, d time.Duration) {
		if all := st.Config.Pools; len(all) > 1 && len(all) >= len(st.groups)+len(st.hoggers) {
			st.SetPools(all[1:]...)
			st.After(d, func() { st.SetPools(all...) })
		}
	}),
	command("all pools are capped for a while", func(st *storm, _ *Host, d time.Duration) {
		st.Config.MaxTotalNodes = new(st.dice.IntN(6))
		st.Reconfigure(st.Config)
		st.After(2*d, func() { st.Config.MaxTotalNodes = nil; st.Reconfigure(st.Config) })
	}),
	command("a lease is made or changed", (*storm).lease), command("a lease is made or changed", (*storm).lease),
	command("a lease is deleted", func(st *storm, _ *Host, _ time.Duration) { _ = st.Core.DeleteLease(pick(st, leaseNames...), st.Now) }),
	command("machines are reclaimed", (*storm).reclaim), command("machines are reclaimed", (*storm).reclaim),
	command("a reclaim is cancelled", func(st *storm, _ *Host, _ time.Duration) { _ = st.Core.CancelReclaim(1, st.Now) }),
	command("a pool is recycled", func(st *storm, _ *Host, _ time.Duration) { _ = st.Recycle(pick(st, st.Config.Pools...).Name) }),
}

var leaseNames = []string{"course", "paper"}

// lease and reclaim may be refused, and last no longer than the storm's aftermath.
func (st *storm) lease(_ *Host, d time.Duration) {
	from := st.Now.Add(pick(st, 0, d))
	lease := grow.Lease{
		Name: pick(st, leaseNames...), Pool: pick(st, st.Config.Pools...).Name, Nodes: 1 + st.dice.IntN(3), Group: pick(st, "", "Lab", "Class"),
		From: from, Until: from.Add(st.within(3 * time.Minute)),
	}
	st.note(fmt.Sprint(&lease, " in ", lease.Pool, ": ", st.Lease(lease)))
}

func (st *storm) reclaim(h *Host, d time.Duration) {
	request := grow.Reclaim{By: st.Now.Add(d), Until: st.Now.Add(d + st.within(2*time.Minute)), Force: st.dice.IntN(3) == 0}
	if request.Nodes = st.dice.IntN(4); request.Nodes == 0 {
		request.Named = []string{h.Name}
	} else if st.flip() {
		request.Pool = pick(st, st.Config.Pools...).Name
	}
	status, err := st.Reclaim(request)
	st.note(fmt.Sprintf("%+v: %v", status, err))
}
