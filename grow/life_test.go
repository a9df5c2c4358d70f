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

func TestJobsBorrowExactlyWhatTheyNeedAndNothingRemains(t *testing.T) {
	for _, subtracts := range []bool{false, true} {
		for _, test := range []struct {
			job  sim.Job
			want int
		}{
			{sim.Job{Cores: 1}, 1}, {sim.Job{Cores: 9}, 2}, {sim.Job{Cores: 24}, 3},
			{sim.Job{Nodes: 2}, 2}, {sim.Job{Cores: 1, Group: "NodeGroup1"}, 1},
		} {
			t.Run(fmt.Sprintf("%d cores %d nodes %s subtracts=%t", test.job.Cores, test.job.Nodes, test.job.Group, subtracts), func(t *testing.T) {
				r := start(t, sim.Pool(test.job.Group))
				r.Head.SubtractsFreeCores, r.Head.DemandLag = subtracts, 8*second
				for i, h := range r.AddHosts("cn", 6, 8, "node_group:nodegroup1") {
					h.BootTime = time.Duration(5+40*i) * second
				}
				test.job.Duration = minute
				job := r.Head.Submit(test.job)
				r.Run(15 * minute)
				want(r, "job finished", job.Ended.IsZero(), false)
				r.wantLaunches(test.want)
				r.wantEmpty()
			})
		}
	}
}

func TestTheControllerAddsAtMostThreeSecondsEachWay(t *testing.T) {
	for phase := time.Duration(0); phase < second; phase += 50 * time.Millisecond {
		for _, step := range []time.Duration{0, 120 * time.Millisecond, 1150 * time.Millisecond} {
			r := start(t)
			r.Head.StepTime = step
			h := r.AddHost("cn1", 8)
			h.BootTime = 5*second + phase/3
			r.Run(3*second + phase)
			job := r.Head.Submit(sim.Job{Cores: 1, Duration: minute})
			r.await("the job ends", 2*minute, func() bool { return !job.Ended.IsZero() })
			if added := job.Started.Sub(job.Submitted) - h.BootTime - 2*step; added > 3*second {
				t.Errorf("%s added before the start", added)
			}

			r.await("the idle clock starts", 16*second, func() bool { return r.node(h).DeadlineReason == "idle" })
			deadline := r.node(h).Deadline
			r.await("the machine goes back", 4*minute, func() bool { return !h.Borrowed() })
			if added := r.Now.Sub(deadline) - step; added < 0 || added > 3*second {
				t.Errorf("%s added after the idle clock", added)
			}
		}
	}
}

func TestDeadlinesFallAtTheirLimitAndNotASecondSooner(t *testing.T) {
	r := start(t)
	h := r.AddHost("cn1", 8)
	job := r.Head.Submit(sim.Job{Cores: 1})
	for life := range 2 {
		r.awaitState(h, heartbeat.Running, minute)
		r.Head.Finish(job)
		r.await("idle", 16*second, func() bool { return r.node(h).DeadlineReason == "idle" })
		r.Run(3*minute - second)
		want(r, fmt.Sprint("state in life ", life), r.node(h).State, heartbeat.Running)
		r.awaitState(h, heartbeat.Draining, second+200*time.Millisecond)
		r.awaitState(h, heartbeat.Closed, 5*second)
		if life == 1 {
			h.Setup = sim.SetupHangs
		}
		job = r.Head.Submit(sim.Job{Cores: 1})
	}

	r.awaitState(h, heartbeat.Provisioning, minute)
	r.Run(15*minute - second)
	want(r, "state", r.node(h).State, heartbeat.Provisioning)
	r.await("the hung setup is ended", 2*second, func() bool { return !h.Borrowed() })
}

func TestWithNoDemandNothingIsOfferedAndLittleIsSaid(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 200, 8)
	r.Run(5 * minute)
	want(r, "offers", r.Mesos.OffersSent, 0)
	want(r, "calls", fmt.Sprint(r.Mesos.Calls), "map[]")
	want(r, "nodes read", r.Head.Looks, 0)
}

func TestSettledNodesAreOnlySwept(t *testing.T) {
	for idleTimeout, sweeps := range map[time.Duration]int{3 * minute: 40, 20 * second: 120, 2 * second: 600} {
		r, _, _ := working(t, 10, pool("", func(p *grow.Pool) { p.IdleTimeout = idleTimeout }))
		before := r.Head.Looks
		r.Run(10 * minute)
		if got := (r.Head.Looks - before) / 10; got < sweeps-1 || got > sweeps {
			t.Errorf("with an idle timeout of %s, each node was read %d times in 10 minutes, want %d", idleTimeout, got, sweeps)
		}
	}
}

func TestASlowHeadIsReadLessOften(t *testing.T) {
	r := start(t)
	r.AddHost("cn1", 8).Setup = sim.SetupHangs
	r.demand(hpcclient.Demand{Cores: 1})
	r.Head.Slowness = 3 * second
	r.await("a launch", minute, func() bool { return len(r.Mesos.Tasks) == 1 })
	before := r.Head.Looks
	r.Run(minute)
	if got := r.Head.Looks - before; got < 5 || got > 10 {
		t.Errorf("%d looks in a minute at a head that takes 3 s for each, want it left alone half the time", got)
	}
}

func TestAJobThatLandsAfterTheIdleReplyIsWaitedFor(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Draining, 4*minute)
	late := r.Head.Submit(sim.Job{Cores: 1, Duration: hour})
	want(r, "the job landed", late.Running(), true)

	r.Run(hour - second)
	r.wantHeld(1)
	r.Run(20 * second)
	want(r, "times lost", late.Lost, 0)
	r.wantEmpty()
}

func TestOneLongDrainHoldsUpNobody(t *testing.T) {
	r, hosts, jobs := working(t, 2, pool("", func(p *grow.Pool) { p.MaxDraining = 1 }))
	r.AddHost("extra", 8)
	if err := r.Core.DrainNode("CN1", false, r.Now); err != nil {
		t.Fatal(err)
	}
	r.Head.Submit(sim.Job{Nodes: 1, Duration: minute})
	r.Run(minute)
	r.wantHosts("cn1 cn2 extra")
	r.Head.Finish(jobs[1])
	r.Run(10 * minute)
	r.wantHosts("cn1")
	want(r, "state", r.node(hosts[0]).State, heartbeat.Draining)
}

func TestSlowDrainsKeepToTheBudgetAndTheMinimum(t *testing.T) {
	r, _, jobs := working(t, 10, pool("", func(p *grow.Pool) { p.MaxDraining, p.Limits.MinNodes = 3, 2 }))
	r.Head.StepTime = 10 * second
	for _, job := range jobs {
		r.Head.Finish(job)
	}
	most := 0
	r.RunUntil(10*minute, func() bool {
		draining := 0
		for _, n := range r.Core.Status().Nodes {
			if n.State == heartbeat.Draining {
				draining++
			}
		}
		most = max(most, draining)
		return false
	})
	want(r, "most draining at once", most, 3)
	r.wantHeld(2)
	r.wantLaunches(10)
}

func TestAnEntryThatReappearsIsRemovedAndGetsNoTemplate(t *testing.T) {
	r, _, jobs := working(t, 1)
	r.Head.Linger = 90 * second
	r.Head.Finish(jobs[0])
	r.Run(10 * minute)
	r.wantEmpty()
	want(r, "templates", r.Head.Orders[hpcclient.Admit]["CN1"], 1)
	want(r, "removed more than once", r.Head.Orders[hpcclient.Remove]["CN1"] > 1, true)
}

func TestADeadEntryFromAnEarlierLifeIsReplacedOrReused(t *testing.T) {
	for _, changesFail := range []bool{false, true} {
		r := start(t)
		h := r.AddHost("cn1.corp", 8)
		r.Head.AddLeftover(h, "MESOS", "Old")
		if changesFail {
			r.Head.Fault = sim.ChangesFail
		}
		job := r.Head.Submit(sim.Job{Cores: 1})
		r.await("the job starts", 30*second, job.Running)
		want(r, "kept its old group", (&hpcclient.Node{Groups: h.Entry().Groups}).InGroups("old"), changesFail)
	}
}
