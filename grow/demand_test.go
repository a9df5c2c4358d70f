package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestASteadyDemandLaunchesOnceHoweverLongSetupTakes(t *testing.T) {
	r := start(t)
	for i, h := range r.AddHosts("cn", 20, 8) {
		h.BootTime = 10*minute - time.Duration(i)*2*minute
	}
	job := r.Head.Submit(sim.Job{Nodes: 4})
	r.await("the job starts", 11*minute, job.Running)
	r.Run(minute)
	r.wantLaunches(4)
}

func TestAJobLargerThanTheIdleNodesStartsWhicheverWayTheHeadCounts(t *testing.T) {
	for _, subtracts := range []bool{false, true} {
		r, _, jobs := working(t, 2)
		r.AddHosts("more", 10, 8)
		r.Head.SubtractsFreeCores = subtracts
		r.Head.Finish(jobs[0])
		r.Head.Finish(jobs[1])
		r.Run(20 * second)
		r.await("the job starts", 25*second, r.Head.Submit(sim.Job{Cores: 17}).Running)
		r.Run(minute)
		r.wantLaunches(3)
	}
}

func TestALargeJobStartsThoughItsMachinesTrickleIn(t *testing.T) {
	for _, subtracts := range []bool{false, true} {
		r := start(t)
		r.Head.SubtractsFreeCores = subtracts
		job := r.Head.Submit(sim.Job{Cores: 80})
		for i := range 14 {
			r.AddHost(fmt.Sprint("cn", i), 8)
			r.Run(5 * minute)
		}
		want(r, "the job runs", job.Running(), true)
		r.wantLaunches(10)
	}
}

func TestUnusedNodesAreKeptAndToppedUpTwice(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 20, 8)
	r.demand(hpcclient.Demand{Cores: 9})
	r.Run(5 * minute)
	r.wantLaunches(6)
	r.wantHeld(6)
	r.wantAlert("nodes-unused", true)

	joins, topUps := r.events(grow.Transition, "joined"), r.events(grow.Noticed, "topped-up")
	for i, wait := range []time.Duration{10 * second, 20 * second} {
		if got := topUps[i].Time.Sub(joins[2*i+1].Time); got < wait || got > wait+2*second {
			t.Errorf("top-up %d came %s after the nodes had joined, want %s", i+1, got, wait)
		}
	}

	r.Restart()
	r.Run(5 * minute)
	r.wantLaunches(6)
	r.demand(hpcclient.Demand{})
	r.Run(4 * minute)
	r.wantEmpty()
	r.wantAlert("nodes-unused", false)
}

func TestTopUpsStayBoundedThoughTheFigureCreepsOrBlinks(t *testing.T) {
	t.Run("creeps", func(t *testing.T) {
		r := start(t)
		r.AddHosts("cn", 100, 8)
		for cores := 80; cores > 40; cores-- {
			r.demand(hpcclient.Demand{Cores: float64(cores)})
			r.Run(25 * second)
		}
		r.wantLaunches(30)
		r.wantAlert("nodes-unused", true)
	})
	t.Run("blinks", func(t *testing.T) {
		r := start(t)
		r.AddHosts("cn", 100, 8)
		for range 10 {
			r.demand(hpcclient.Demand{Cores: 16})
			r.Run(5 * minute)
			r.demand(hpcclient.Demand{})
			r.Run(2 * second)
		}
		r.wantLaunches(6)
	})
}

func TestADemandThatStayedAwayGetsItsTopUpsAgain(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 100, 8)
	for range 2 {
		r.demand(hpcclient.Demand{Cores: 16})
		r.Run(2 * minute)
		r.demand(hpcclient.Demand{})
		r.Run(15 * second)
	}
	want(r, "top-ups", len(r.events(grow.Noticed, "topped-up")), 4)
}

func TestNodesKeptIdleForAJobBeyondTheMaximumAreReported(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 4 }))
	r.AddHosts("cn", 10, 8)
	job := r.Head.Submit(sim.Job{Cores: 100})
	r.Run(3 * minute)
	r.wantAlert("nodes-unused", false)
	r.Run(minute)
	r.wantAlert("nodes-unused", true)
	r.Head.Finish(job)
	r.Run(minute)
	r.wantEmpty()
}

func TestARestartDoesNotUseUpATopUp(t *testing.T) {
	r := start(t)
	r.Head.SubtractsFreeCores = true
	r.AddHosts("cn", 2, 8)
	job := r.Head.Submit(sim.Job{Cores: 17})
	for range 4 {
		r.Run(minute)
		r.Restart()
	}
	r.AddHost("late", 8)
	r.await("the job starts", 10*second, job.Running)
}

func TestOneImpossibleJobDoesNotHoldAWholeIdlePool(t *testing.T) {
	r, _, jobs := working(t, 30)
	r.AddHosts("more", 5, 8)
	for _, job := range jobs {
		r.Head.Finish(job)
	}
	r.Run(20 * second)
	r.demand(hpcclient.Demand{Cores: 1})
	r.Run(5 * minute)
	r.wantHeld(3)
}

func TestASteadyTrickleOfDemandDoesNotStarveShrinking(t *testing.T) {
	r, _, jobs := working(t, 30)
	for _, job := range jobs {
		r.Head.Finish(job)
	}
	for range 100 {
		r.demand(hpcclient.Demand{Cores: 1})
		r.Run(2 * second)
		r.demand(hpcclient.Demand{})
		r.Run(4 * second)
	}
	r.wantHeld(3)
}

func TestDemandThatNoPoolServesIsReportedAndHarmless(t *testing.T) {
	r := start(t, sim.Pool("Render"))
	r.AddHosts("cn", 3, 8, "node_group:RENDER")
	r.Head.AddForeignNode("IDLE1", "Render")
	r.Head.FixedDemand = map[string]hpcclient.Demand{"render": {Cores: 1}, "deleted": {Cores: 64}}
	r.Run(5 * second)
	r.wantHeld(1)
	r.wantAlert("unserved-demand", true)
}

func TestAnIdleTimeoutShorterThanSettlingDoesNotKeepAJobFromItsTopUp(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.SettleTime, p.IdleTimeout = 10*second, 4*second }))
	r.Head.SubtractsFreeCores, r.Head.ResumesWhileDrained = true, true
	r.AddHosts("cn", 4, 4)
	warm := r.Head.Submit(sim.Job{Cores: 8})
	r.await("the first job", minute, warm.Running)
	job := r.Head.Submit(sim.Job{Cores: 9})
	r.Head.Finish(warm)
	r.await("the second", 2*minute, job.Running)
	want(r, "drains while it waited", len(r.events(grow.Transition, "idle")), 0)
}
