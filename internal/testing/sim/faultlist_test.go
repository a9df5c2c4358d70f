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
	strike func(tr *trial, h *Host, d time.Duration)
}

func headFault(kind Fault) fault {
	return fault{"the head " + string(kind), func(tr *trial, _ *Host, d time.Duration) {
		tr.Head.Fault = kind
		tr.After(d, func() { tr.Head.Fault = "" })
	}}
}

// command is a fault for which the controller must be up.
func command(name string, give func(tr *trial, h *Host, d time.Duration)) fault {
	return fault{name, func(tr *trial, h *Host, d time.Duration) {
		if tr.Core != nil && !tr.Now.Before(tr.frozenUntil) {
			give(tr, h, d)
			tr.Poke()
		}
	}}
}

func (tr *trial) randomLie(node string) Lie {
	phase := pick(tr, hpcclient.Unapproved, hpcclient.Preparing, hpcclient.Offline, hpcclient.Starting,
		hpcclient.Online, hpcclient.Draining, hpcclient.Removing, hpcclient.Rejected)
	lie := pick(tr, Lie{Phase: phase}, Lie{Phase: phase}, Lie{Double: phase}, Lie{Omits: true}, Lie{NoGroups: true},
		Lie{Health: pick(tr, hpcclient.Failed, hpcclient.Healthy)}, Lie{Activity: hpcclient.Idle}, Lie{Activity: hpcclient.Busy})
	lie.Node = node
	tr.note(fmt.Sprintf("the lie is %+v", lie))
	return lie
}

// A seed picks its faults by their place in these lists.
var faultsOn = map[lenderKind][]fault{
	onMesos:      slices.Concat(headAndControllerFaults, mesosFaults, hostAndOperatorFaults),
	onKubernetes: slices.Concat(headAndControllerFaults, kubeFaults, hostAndOperatorFaults),
}

var headAndControllerFaults = []fault{
	headFault(Hangs), headFault(Errors), headFault(IdleCheckFails), headFault(DemandFails),
	headFault(ChangesFail), headFault(EmptyLists), headFault(PartialLists), headFault(AllInError),
	{"the head forgets a node", func(tr *trial, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Hidden = true
			tr.After(d, func() { entry.Hidden = false })
		}
	}},
	{"one reply is wrong", func(tr *trial, h *Host, _ time.Duration) { tr.Head.LieOnce = tr.randomLie(pick(tr, "", h.NodeName())) }},
	{"one reply is wrong about a node that has just been drained", func(tr *trial, h *Host, _ time.Duration) {
		if tr.Core != nil && !tr.Now.Before(tr.frozenUntil) && tr.Core.DrainNode(h.Name, false, tr.Now) == nil {
			tr.Poke()
			tr.After(tr.within(3*time.Second), func() { tr.Head.LieOnce = tr.randomLie(h.NodeName()) })
		}
	}},
	{"one route stays wrong", func(tr *trial, h *Host, d time.Duration) {
		if h.Entry() != nil {
			tr.Head.Lie = tr.randomLie(h.NodeName())
			tr.After(d, func() { tr.Head.Lie = Lie{} })
		}
	}},
	{"an administrator deletes a node", func(tr *trial, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil {
			tr.Head.Delete(entry)
		}
	}},
	{"the disk hangs", func(tr *trial, _ *Host, d time.Duration) {
		if until := tr.Now.Add(d); until.After(tr.Disk.HungUntil) {
			tr.Disk.HungUntil = until
		}
	}},
	{"a teardown is begun and interrupted", func(tr *trial, _ *Host, _ time.Duration) {
		tr.Restart()
		tr.Core.TearDown(false, tr.Now)
		tr.After(tr.within(3*time.Second), tr.Restart)
	}},
	{"the head is slow", func(tr *trial, _ *Host, d time.Duration) {
		tr.Head.Slowness = pick(tr, 2*time.Second, 35*time.Second)
		tr.After(d, func() { tr.Head.Slowness = 0 })
	}},
	{"the controller is down", func(tr *trial, _ *Host, d time.Duration) { tr.Crash(); tr.After(d, tr.Restart) }},
	{"the controller is frozen", func(tr *trial, _ *Host, d time.Duration) { tr.Freeze(d) }},
	{"the state is lost", func(tr *trial, _ *Host, d time.Duration) {
		if tr.random.IntN(3) == 0 {
			tr.LoseState()
			tr.After(d, tr.Restart)
		}
	}},
	{"the disk is full", func(tr *trial, _ *Host, d time.Duration) {
		disk := tr.Disk
		disk.Full = true
		tr.After(d, func() { disk.Full = false })
	}},
}

var mesosFaults = []fault{
	{"the master is down", func(tr *trial, _ *Host, d time.Duration) { tr.Mesos.Outage(d) }},
	{"the framework is removed", func(tr *trial, _ *Host, _ time.Duration) {
		if tr.random.IntN(3) == 0 {
			tr.Mesos.RemoveFramework()
		}
	}},
	{"an offer is rescinded", func(tr *trial, _ *Host, _ time.Duration) { tr.Mesos.RescindNext++ }},
}

var hostAndOperatorFaults = []fault{
	{"an agent is cut off", func(tr *trial, h *Host, d time.Duration) { h.CutOff(); tr.After(d, h.Recover) }},
	{"a host loses power", func(tr *trial, h *Host, d time.Duration) { h.PowerOff(); tr.After(d, h.Recover) }},
	{"a node's services die", func(_ *trial, h *Host, _ time.Duration) { h.StopServices() }},
	{"setup is broken", func(tr *trial, _ *Host, d time.Duration) {
		if h := pick(tr, tr.Machines.Hosts...); h.Setup == "" {
			h.Setup = pick(tr, SetupFails, SetupHangs, StaysInError, TemplateFails)
			tr.After(d, func() { h.Setup = "" })
		}
	}},
	{"another tenant moves in", func(tr *trial, _ *Host, d time.Duration) {
		pick(tr, tr.Machines.Hosts...).HouseTenant(d)
	}},
	{"an entry freezes", func(_ *trial, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Frozen = true
		}
	}},
	{"an administrator takes a node offline", func(tr *trial, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil && entry.Phase == hpcclient.Online {
			tr.Head.TakeOffline(entry)
		}
	}},
	{"the head drains a node for a fault", func(tr *trial, h *Host, _ time.Duration) {
		if entry := h.Entry(); entry != nil && entry.Phase == hpcclient.Online {
			entry.Fault = "prolog error"
			tr.Head.TakeOffline(entry)
		}
	}},
	{"an administrator drains a node, and says why", func(tr *trial, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil && (entry.Phase == hpcclient.Online || entry.Phase == hpcclient.Offline) {
			entry.DrainedFor = "bad disk"
			if entry.Phase == hpcclient.Online {
				tr.Head.TakeOffline(entry)
			}
			tr.After(d, func() { entry.DrainedFor = "" })
		}
	}},
	{"a node is reserved", func(tr *trial, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Reservation = "course"
			tr.After(d, func() { entry.Reservation = ""; tr.Head.schedule() })
		}
	}},
	{"a job names a node", func(tr *trial, h *Host, d time.Duration) {
		if entry := h.Entry(); entry != nil {
			entry.Referenced = true
			tr.After(d, func() { entry.Referenced = false })
		}
	}},
	{"maintenance is announced", func(tr *trial, h *Host, d time.Duration) {
		tr.lender.ScheduleMaintenance(h, grow.Window{Start: tr.Now.Add(d), Duration: 20 * time.Second})
	}},
	command("an operator drains a node", func(tr *trial, h *Host, _ time.Duration) { _ = tr.Core.DrainNode(h.Name, false, tr.Now) }),
	command("an operator pauses a pool", func(tr *trial, _ *Host, d time.Duration) {
		_ = tr.Core.Pause(pick(tr, tr.Config.Pools...).Name, tr.Now.Add(d), tr.Now)
	}),
	command("a pool is removed for a while", func(tr *trial, _ *Host, d time.Duration) {
		if all := tr.Config.Pools; len(all) > 1 && len(all) >= len(tr.groups)+len(tr.hoggers) {
			tr.SetPools(all[1:]...)
			tr.After(d, func() { tr.SetPools(all...) })
		}
	}),
	command("all pools are capped for a while", func(tr *trial, _ *Host, d time.Duration) {
		tr.Config.MaxTotalNodes = new(tr.random.IntN(6))
		tr.Reconfigure(tr.Config)
		tr.After(2*d, func() { tr.Config.MaxTotalNodes = nil; tr.Reconfigure(tr.Config) })
	}),
	command("a lease is made or changed", (*trial).lease), command("a lease is made or changed", (*trial).lease),
	command("a lease is deleted", func(tr *trial, _ *Host, _ time.Duration) { _ = tr.Core.DeleteLease(pick(tr, leaseNames...), tr.Now) }),
	command("machines are reclaimed", (*trial).reclaim), command("machines are reclaimed", (*trial).reclaim),
	command("a reclaim is cancelled", func(tr *trial, _ *Host, _ time.Duration) { _ = tr.Core.CancelReclaim(1, tr.Now) }),
	command("a pool is recycled", func(tr *trial, _ *Host, _ time.Duration) { _ = tr.Recycle(pick(tr, tr.Config.Pools...).Name) }),
}

var leaseNames = []string{"course", "paper"}

// lease and reclaim may be refused, and end soon after the faults do.
func (tr *trial) lease(_ *Host, d time.Duration) {
	from := tr.Now.Add(pick(tr, 0, d))
	lease := grow.Lease{
		Name: pick(tr, leaseNames...), Pool: pick(tr, tr.Config.Pools...).Name, Nodes: 1 + tr.random.IntN(3), Group: pick(tr, "", "Lab", "Class"),
		From: from, Until: from.Add(tr.within(3 * time.Minute)),
	}
	tr.note(fmt.Sprint(&lease, " in ", lease.Pool, ": ", tr.Lease(lease)))
}

func (tr *trial) reclaim(h *Host, d time.Duration) {
	request := grow.Reclaim{By: tr.Now.Add(d), Until: tr.Now.Add(d + tr.within(2*time.Minute)), Force: tr.random.IntN(3) == 0}
	if request.Nodes = tr.random.IntN(4); request.Nodes == 0 {
		request.Named = []string{h.Name}
	} else if tr.flip() {
		request.Pool = pick(tr, tr.Config.Pools...).Name
	}
	status, err := tr.Reclaim(request)
	tr.note(fmt.Sprintf("%+v: %v", status, err))
}
