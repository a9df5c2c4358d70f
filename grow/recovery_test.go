package grow_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestACrashAfterAnyStepOfALifeLosesNothing(t *testing.T) {
	const eventsInALife = 14
	for step := 1; step <= eventsInALife; step++ {
		for _, lag := range []time.Duration{0, 5 * time.Millisecond, 15 * time.Millisecond, 50 * time.Millisecond} {
			r := start(t)
			r.AddHosts("cn", 3, 8)
			job := r.Head.Submit(sim.Job{Cores: 1, Duration: minute})
			r.await("the step", 10*minute, func() bool { return len(r.Events) >= step })
			r.Run(lag)
			r.Restart()
			r.Run(10 * minute)
			want(r, "the job ran once", !job.Ended.IsZero() && job.Lost == 0, true)
			r.wantLaunches(1)
			r.wantEmpty()
		}
	}
}

func TestEveryGapGivesAFreshGracePeriod(t *testing.T) {
	for name, gap := range map[string]func(rig){
		"down":     func(r rig) { r.Crash(); r.Run(hour); r.Restart() },
		"frozen":   func(r rig) { r.Freeze(hour); r.Run(hour) },
		"no head":  func(r rig) { r.Head.Fault = sim.Errors; r.Run(hour); r.Head.Fault = "" },
		"no Mesos": func(r rig) { r.Mesos.Outage(hour); r.Run(hour) },
		"no disk":  func(r rig) { r.Disk.Full = true; r.Restart(); r.Run(hour); r.Disk.Full = false },
	} {
		t.Run(name, func(t *testing.T) {
			r, _, jobs := working(t, 1)
			r.Head.Finish(jobs[0])
			r.Run(2 * minute)
			gap(r)
			r.Run(3*minute - second)
			r.wantHeld(1)
			r.Run(20 * second)
			r.wantEmpty()
		})
	}
}

func TestStateFromAClockThatRanAheadStillMeetsItsDeadlines(t *testing.T) {
	r, _, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.Crash()
	record := r.Disk.Nodes["CN1"]
	record.Since = record.Since.AddDate(1, 0, 0)
	r.Disk.Nodes["CN1"] = record
	r.Restart()
	r.Run(4 * minute)
	r.wantEmpty()
}

func TestWithTheDiskFullNothingIsBorrowedOrKilled(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.AddHost("other", 16)
	r.Head.Finish(jobs[0])
	r.await("the drain", 4*minute, func() bool { return hosts[0].Entry().Phase == hpcclient.Draining })
	r.Disk.Full = true
	r.Run(minute)
	job := r.Head.Submit(sim.Job{Cores: 16})
	r.Run(hour)
	r.wantHosts("cn1")
	r.wantAlert("state-unsaved", true)

	r.Disk.Full = false
	r.await("the job starts", 30*second, job.Running)
	r.Run(10 * second)
	r.wantHosts("other")
}

func TestALostCallIsMadeGoodWithinFiveSeconds(t *testing.T) {
	for _, call := range []sim.Call{sim.Revive, sim.Accept} {
		r := start(t)
		h := r.AddHost("cn1", 8)
		r.Mesos.DropNext[call] = 1
		r.Head.Submit(sim.Job{Cores: 1})
		r.await("the launch after a lost "+string(call), 5*second, h.Borrowed)
		want(r, "hosts blamed", len(r.Core.Status().Hosts), 0)
	}

	r, hosts, jobs := working(t, 1)
	r.Mesos.DropNext[sim.Kill] = 1
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Closing, 4*minute)
	r.Run(5 * second)
	r.wantEmpty()
}

func TestLostCallsAreRepeatedAtABoundedRate(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Mesos.DropNext[sim.Kill] = 1000
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Closing, 4*minute)
	r.Mesos.DropNext[sim.Revive], r.Mesos.Calls[sim.Revive] = 1000, 0
	r.demand(hpcclient.Demand{Cores: 1})
	r.Run(10 * minute)
	want(r, "kills", r.Mesos.Calls[sim.Kill], 14)
	want(r, "revives", r.Mesos.Calls[sim.Revive], 23)
	r.wantAlert("kill-unconfirmed", true)
}

func TestALostSuppressIsRepeated(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 3, 8)
	r.Mesos.DropNext[sim.Suppress] = 1
	r.Head.Submit(sim.Job{Cores: 1})
	r.Run(minute)
	want(r, "offers suppressed", r.Mesos.Suppressed(), true)
}

func TestAKillIsNotRepeatedOnANodeThatIsBackInUse(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Mesos.DropNext[sim.Kill] = 1
	r.Head.Finish(jobs[0])
	r.await("the first kill", 4*minute, func() bool { return r.Mesos.Calls[sim.Kill] == 1 })
	r.Crash()
	r.Head.BringOnline(hosts[0].Entry())
	job := r.Head.Submit(sim.Job{Cores: 1, Duration: 10 * minute})
	r.Run(minute)
	r.Restart()
	r.Run(10 * minute)
	want(r, "the job ran once", !job.Ended.IsZero() && job.Lost == 0, true)
	r.wantEmpty()
}

func TestARescindedOfferIsNotTheHostsFault(t *testing.T) {
	r := start(t)
	r.AddHost("cn1", 8)
	r.Mesos.RescindNext = 2
	r.await("the job starts", 20*second, r.Head.Submit(sim.Job{Cores: 1}).Running)
	want(r, "lost launches", len(r.events(grow.Transition, "launch-lost")), 2)
	want(r, "quarantines", len(r.events(grow.Noticed, "quarantined")), 0)
}

func TestATaskThatComesBackAfterItWasGivenUpIsKilled(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	hosts[0].CutOff()
	r.Head.Finish(jobs[0])
	r.Run(hour)
	want(r, "state", r.node(hosts[0]).State, heartbeat.Closed)
	r.Restart()
	hosts[0].Recover()
	r.Run(minute)
	r.wantEmpty()
}

func TestARemovedFrameworkRegistersAfreshAndCleansUp(t *testing.T) {
	r, _, jobs := working(t, 3)
	r.Crash()
	r.Mesos.RemoveFramework()
	r.Head.Finish(jobs[0])
	r.Run(minute)
	r.Restart()
	r.Run(minute)
	want(r, "saved id", r.Disk.FrameworkID, "framework-2")
	want(r, "jobs run again", jobs[1].Running() && jobs[2].Running(), true)
	r.wantHeld(2)
	want(r, "entries", r.Head.BorrowedEntries(), 2)
}

func TestStateThatMakesNoSenseIsRefused(t *testing.T) {
	for name, record := range map[string]heartbeat.Record{
		"state": {Name: "CN1", Host: "cn1", State: "sleeping"},
		"name":  {Name: "A-NAME-OF-20-LETTERS", Host: "a-name-of-20-letters", State: heartbeat.Running},
	} {
		if _, err := grow.New(sim.Config(sim.Pool("")), grow.State{Nodes: []heartbeat.Record{record}}, sim.Start); err == nil {
			t.Errorf("a bad %s was accepted", name)
		}
	}
}

func TestANodeMakesRoomForATaskOfTheSameName(t *testing.T) {
	r, hosts, jobs := working(t, 1, pool("", func(p *grow.Pool) { p.IdleTimeout = hour }))
	other := grow.Task{ID: strings.Replace(r.Mesos.Live()[0].ID, "cn1.corp", "cn1.other", 1), MachineID: "agent-other"}
	r.Core.HandleLenderEvent(grow.TaskChanged{Task: other, Status: grow.TaskRunning}, r.Now)
	r.Poke()
	r.Run(minute)
	want(r, "why it drains", r.node(hosts[0]).Reason, "name-collision")
	r.wantHeld(1)

	sweeps := r.Mesos.Calls[sim.Reconcile]
	r.Head.Finish(jobs[0])
	r.Run(10 * second)
	r.wantHeld(0)
	want(r, "Mesos is asked for the other task", r.Mesos.Calls[sim.Reconcile] > sweeps, true)
}

func TestAKillThatWasHeldUpWaitsForAFreshLook(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Draining, hour)
	r.Mesos.Outage(10 * minute)
	r.awaitState(hosts[0], heartbeat.Closing, 6*minute)
	r.Run(minute)

	// The node is put online, and takes a job that no look can show.
	r.Head.Fault = sim.Hangs
	r.Head.BringOnline(hosts[0].Entry())
	job := r.Head.Submit(sim.Job{Cores: 1})
	r.Run(10 * minute)
	r.Head.Fault = ""
	r.Run(minute)
	want(r, "the job runs", job.Running() && job.Lost == 0, true)
}

func TestALateTaskThatMeetsTheNextLaunchOnItsHostIsAskedForAgain(t *testing.T) {
	r := start(t)
	host := r.AddHosts("cn", 1, 8)[0]
	r.Mesos.DropNext[sim.Accept] = 1
	r.Head.Submit(sim.Job{Nodes: 1})
	r.await("a launch", minute, func() bool { return r.Mesos.Calls[sim.Accept] == 1 })
	next := grow.Task{ID: r.Disk.Nodes[host.NodeName()].TaskID, MachineID: "agent-" + host.Name}
	late := grow.Task{ID: strings.Replace(next.ID, "default.", "other.", 1), MachineID: next.MachineID}

	r.Core.HandleLenderEvent(grow.TaskChanged{Task: late, Status: grow.TaskRunning}, r.Now)
	r.Core.HandleLenderEvent(grow.TaskChanged{Task: next, Status: grow.TaskRefused}, r.Now)
	want(r, "the lender is asked for its tasks", r.Core.Decide(r.Now).Lender.ListTasks, true)
}

func TestALaunchThatWaitsForItsSaveIsTakenBackIfItWouldPassAMaximum(t *testing.T) {
	for name, lower := range map[string]func(*grow.Config){
		"nodes": func(c *grow.Config) { c.Pools[0].Limits.MaxNodes = 2 },
		"cores": func(c *grow.Config) { c.Pools[0].Limits.MaxCores = 16 },
		"total": func(c *grow.Config) { c.MaxTotalNodes = new(2) },
	} {
		t.Run(name, func(t *testing.T) {
			// The drain uses up the shrink budget, so the maximum alone would take nothing back.
			oneAtATime := pool("", func(p *grow.Pool) { p.MaxDraining = 1 })
			r, hosts, _ := working(t, 1, oneAtATime)
			r.drainAll(hosts)
			r.AddHosts("more", 2, 8)
			r.Run(second)
			r.Disk.HungUntil = r.Now.Add(8 * second)
			r.Head.Submit(sim.Job{Nodes: 2})
			r.Run(4 * second)
			r.wantLaunches(1)

			config := sim.Config(oneAtATime)
			lower(&config)
			r.Reconfigure(config)
			r.Run(minute)
			r.wantLaunches(2)
		})
	}
}
