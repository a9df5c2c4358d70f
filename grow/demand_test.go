package grow_test

import (
	"fmt"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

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
