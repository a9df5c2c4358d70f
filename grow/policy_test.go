package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestTheStatusAnnouncesADrainOnlyForTheNodesThatWillGo(t *testing.T) {
	for keptFor, limit := range map[heartbeat.Reason]func(*grow.Pool){
		"minimum": func(p *grow.Pool) { p.Limits.MinNodes = 2 },
		"spare":   func(p *grow.Pool) { p.Limits.Spares = 2 },
	} {
		r, hosts, jobs := working(t, 4, pool("", limit))
		for _, i := range []int{2, 0, 3, 1} {
			r.Head.Finish(jobs[i])
			r.Run(20 * second)
		}
		var outlook []heartbeat.Reason
		for _, host := range hosts {
			outlook = append(outlook, r.node(host).KeptFor+r.node(host).DeadlineReason)
		}
		want(r, "outlook", fmt.Sprint(outlook), fmt.Sprint([]heartbeat.Reason{"idle", keptFor, "idle", keptFor}))
		r.Run(10 * minute)
		r.wantHosts("cn2 cn4")
	}
}

func TestKeptNodesNeverCycle(t *testing.T) {
	for keptFor, change := range map[heartbeat.Reason]func(*grow.Pool){
		"minimum": func(p *grow.Pool) { p.Limits.MinNodes = 2 },
		"spare":   func(p *grow.Pool) { p.Limits.Spares = 2 },
	} {
		r := start(t, pool("", change))
		hosts := r.AddHosts("cn", 5, 8)
		r.Run(hour)
		r.Restart()
		r.Run(hour)
		r.wantLaunches(2)
		r.wantHeld(2)
		want(r, "kept for", r.node(hosts[0]).KeptFor, keptFor)
	}
}

func TestLimitsBoundGrowth(t *testing.T) {
	for blocked, test := range map[heartbeat.Reason][]func(*grow.Pool){
		"at-maximum":         {func(p *grow.Pool) { p.Limits.MaxNodes = 3 }, func(p *grow.Pool) { p.Limits.MaxCores = 24 }},
		"provisioning-limit": {func(p *grow.Pool) { p.MaxProvisioning = 3 }},
	} {
		for _, change := range test {
			r := start(t, pool("", change))
			r.AddHosts("cn", 10, 8)
			job := r.Head.Submit(sim.Job{Nodes: 8})
			r.Run(4 * second)
			r.wantHeld(3)
			want(r, "blocked", r.Core.Status().Pools[0].Blocked, blocked)
			want(r, "offers suppressed", r.Mesos.Suppressed(), true)
			r.Run(10 * minute)
			want(r, "the job runs", job.Running(), blocked == "provisioning-limit")
		}
	}
}

func TestUnderANodeLimitLargerMachinesAreChosen(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 1 }))
	r.AddHosts("small", 3, 4)
	r.AddHost("large", 16)
	r.await("the job starts", 10*second, r.Head.Submit(sim.Job{Cores: 12}).Running)
}

func TestAFixedSizePoolHealsItself(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MinNodes, p.Limits.MaxNodes = 3, 3 }))
	hosts := r.AddHosts("cn", 5, 8)
	r.Run(minute)
	hosts[1].PowerOff()
	r.Run(7 * minute)
	want(r, "ready nodes", r.Core.Status().Pools[0].Idle.Nodes, 3)
	hosts[1].Recover()
	r.Run(minute)
	r.wantHosts("cn1 cn3 cn4")
}

func TestScarceMachinesGoByPriorityThenByWhoAskedFirst(t *testing.T) {
	r := start(t, sim.Pool("Later"), sim.Pool("Earlier"), pool("Urgent", func(p *grow.Pool) { p.Priority = 1 }))
	for _, group := range []string{"Earlier", "Later", "Urgent"} {
		r.Head.Submit(sim.Job{Nodes: 1, Group: group})
		r.Run(5 * second)
	}
	for _, name := range []string{"urgent", "earlier", "later"} {
		h := r.AddHost("for-"+name, 8, "node_group:Later", "node_group:Earlier", "node_group:Urgent")
		r.Run(3 * second)
		want(r, "pool", r.node(h).Pool, name)
	}
}

func TestAPoolGetsAMachineThatAnotherHadDeclined(t *testing.T) {
	r := start(t, sim.Pool("Red"), sim.Pool("Blue"))
	r.AddHost("cn1", 8, "node_group:Blue")
	r.Head.Submit(sim.Job{Nodes: 1, Group: "Red"})
	r.Run(10 * second)
	r.await("the job starts", 10*second, r.Head.Submit(sim.Job{Nodes: 1, Group: "Blue"}).Running)
}

// peak overrides the limits from the first hour to the second.
type peak grow.Limits

func (peak) Notices(time.Time, grow.Limits) ([]grow.Notice, time.Time) { return nil, time.Time{} }

func (p peak) At(now time.Time, usual grow.Limits) (grow.Limits, string, time.Time) {
	opens, closes := sim.Start.Add(hour), sim.Start.Add(2*hour)
	switch {
	case now.Before(opens):
		return usual, "", opens
	case now.Before(closes):
		return grow.Limits(p), "peak", closes
	}
	return usual, "", time.Time{}
}

func TestAWindowWarmsNodesAndLetsThemGo(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Schedule = peak{MinNodes: 10, MaxNodes: 20, MaxCores: 999} }))
	r.AddHosts("cn", 12, 8)
	r.Run(hour - second)
	r.wantHeld(0)
	r.Run(3 * second)
	r.wantHeld(10)
	r.Run(30 * minute)
	r.Restart()
	r.Run(31 * minute)
	r.wantLaunches(10)
	r.wantEmpty()
}

func TestAWindowWithNoRoomDrainsWithoutEndingJobs(t *testing.T) {
	r, _, jobs := working(t, 2, pool("", func(p *grow.Pool) { p.Schedule, p.Limits.MinNodes = peak{MinNodes: 2}, 2 }))
	r.Head.Finish(jobs[1])
	r.Run(hour)
	r.wantHosts("cn1")
	waiting := r.Head.Submit(sim.Job{Cores: 1})
	r.Run(30 * minute)
	r.Head.Finish(jobs[0])
	r.Run(5 * second)
	r.wantEmpty()
	r.await("the job starts after the window", 30*minute, waiting.Running)
}

func TestANodeIsDrainedAheadOfItsWindowUnlessThatIsCalledOff(t *testing.T) {
	r, hosts, jobs := working(t, 2)
	for _, h := range hosts {
		r.Mesos.ScheduleMaintenance(h, grow.Window{Start: r.Now.Add(2 * hour), Duration: hour})
	}
	r.Run(30 * minute)
	hosts[1].Maintenance = nil
	r.Run(30*minute - second)
	want(r, "state", r.node(hosts[0]).State, heartbeat.Running)
	r.Run(2 * second)
	want(r, "reason", r.node(hosts[0]).Reason, "maintenance")
	want(r, "the other's state", r.node(hosts[1]).State, heartbeat.Running)

	answer := func() bool {
		recall := grow.Recall{ID: "ask", MachineID: r.node(hosts[0]).MachineID, Window: *hosts[0].Maintenance, Until: r.Now.Add(minute)}
		r.Core.HandleLenderEvent(grow.Recalled{Recalls: []grow.Recall{recall}}, r.Now)
		r.Poke()
		r.Run(time.Millisecond)
		return r.Mesos.InverseAnswers[len(r.Mesos.InverseAnswers)-1]
	}
	r.Head.Finish(jobs[0])
	want(r, "promised while it may hold a job", answer(), false)
	r.Run(20 * second)
	r.wantHosts("cn2")
	want(r, "promised once it is free", answer(), true)
}

func TestANodeThatLeftItsGroupIsReplacedOnceItIsIdle(t *testing.T) {
	r := start(t, pool("A", func(p *grow.Pool) { p.Limits.MinNodes, p.Limits.MaxNodes = 1, 1 }))
	host := r.AddHost("cn1", 8, "node_group:A")
	r.Run(minute)
	host.Entry().Groups = []string{"Mesos"}
	r.await("the job starts", 4*minute, r.Head.Submit(sim.Job{Cores: 1, Group: "A"}).Running)
	want(r, "drains", len(r.events(grow.Transition, "left-group")), 1)
}

func TestNoNodeIsSaidToBeKeptForAMinimumOrSparesThatAreNotSet(t *testing.T) {
	r := start(t)
	host := r.AddHost("cn1", 8)
	r.demand(hpcclient.Demand{Cores: 1})
	r.awaitState(host, heartbeat.Running, minute)
	want(r, "kept for", r.node(host).KeptFor, "")
}
