package grow_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestAPoolThatIsPutBackCancelsItsDrains(t *testing.T) {
	p := pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 1 })
	r := start(t, p)
	r.AddHost("cn1", 8)
	r.Head.ResumesWhileDrained = true
	r.await("the first job", minute, r.Head.Submit(sim.Job{Cores: 1}).Running)
	r.Reconfigure(sim.Config(sim.Pool("Other")))
	r.Run(5 * second)
	r.Reconfigure(sim.Config(p))
	r.await("the second job", minute, r.Head.Submit(sim.Job{Cores: 1}).Running)
}

func TestABusyNodeComesBackOnceItsLimitIsLiftedUnlessItWasTakenOffline(t *testing.T) {
	for name, interrupt := range map[string]func(rig){
		"a lower maximum": func(r rig) { r.Reconfigure(sim.Config(capped(0, grow.Unlimited))) },
		"a removal":       func(r rig) { r.Reconfigure(sim.Config(sim.Pool("Other"))) },
		"a teardown":      func(r rig) { r.Core.TearDown(false, r.Now) },
	} {
		for _, takenOffline := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", takenOffline), func(t *testing.T) {
				r := start(t, capped(1, grow.Unlimited))
				r.Head.ResumesWhileDrained = true
				host := r.AddHost("cn1", 8)
				r.await("the long job", minute, r.Head.Submit(sim.Job{Cores: 1}).Running)
				if r.Run(minute); takenOffline {
					r.Head.TakeOffline(host.Entry())
					r.Run(minute)
				}
				interrupt(r)
				r.Run(10 * minute)
				r.Reconfigure(sim.Config(capped(1, grow.Unlimited)))
				if name == "a teardown" {
					r.Restart()
				}
				r.Run(10 * minute)
				want(r, "it is draining", r.node(host).State == heartbeat.Draining, takenOffline)
				job := r.Head.Submit(sim.Job{Cores: 2})
				r.Run(minute)
				want(r, "a job runs beside it", job.Running(), !takenOffline)
				r.wantLaunches(1)
			})
		}
	}
}

func TestDrainingNodesThatAreFullHoldUpANewJobOnlyOnce(t *testing.T) {
	for _, resumes := range []bool{true, false} {
		r, _, _ := working(t, 20)
		r.Head.ResumesWhileDrained = resumes
		r.Reconfigure(sim.Config(capped(0, grow.Unlimited)))
		r.Run(10 * minute)
		r.AddHost("free", 8)
		r.Reconfigure(sim.Config(sim.Pool("")))
		r.await("the job", 30*second, r.Head.Submit(sim.Job{Cores: 8}).Running)
	}
}

func TestAPoolWhoseNameChangesOnlyInCaseIsTheSamePool(t *testing.T) {
	named := func(name string) grow.Pool {
		return pool("", func(p *grow.Pool) { p.Name, p.Limits.MaxNodes = name, 1 })
	}
	for _, byRestart := range []bool{false, true} {
		r, hosts, _ := working(t, 1, named("general"))
		want(r, "error", r.Core.Pause("general", time.Time{}, r.Now), nil)
		r.Run(5 * second)
		if byRestart {
			r.Config = sim.Config(named("General"))
			r.Restart()
		} else {
			r.Reconfigure(sim.Config(named("General")))
		}
		r.Run(minute)
		pools, n := r.Core.Status().Pools, r.node(hosts[0])
		want(r, "pools", len(pools), 1)
		want(r, "the pool", fmt.Sprint(pools[0].Name, " ", pools[0].Paused), "General true")
		want(r, "the node", fmt.Sprint(n.Pool, " ", n.State), "General running")
	}
}

func TestAnAddedPoolAsksForTheDemandAfreshBeforeItBorrows(t *testing.T) {
	for cores, wantLaunches := range map[float64]int{0: 0, 8: 1} {
		r := start(t)
		config := sim.Config(sim.Pool(""))
		config.PollInterval = minute
		r.Reconfigure(config)
		r.AddHost("gpu1", 8, "node_group:Render")
		r.Head.FixedDemand = map[string]hpcclient.Demand{"render": {Cores: 8}}
		r.Run(90 * second)
		r.wantAlert("unserved-demand", true)

		r.Head.FixedDemand = map[string]hpcclient.Demand{"render": {Cores: cores}}
		config.Pools = []grow.Pool{sim.Pool(""), sim.Pool("Render")}
		r.Reconfigure(config)
		r.Run(5 * second)
		r.wantLaunches(wantLaunches)
	}
}

func TestRequestsAboutStrangersAreRefused(t *testing.T) {
	r := start(t)
	for _, err := range []error{
		r.Core.DrainNode("cn1", false, r.Now), r.Core.Unquarantine("cn1", r.Now),
		r.Core.Pause("gpu", time.Time{}, r.Now), r.Core.Unpause("gpu", r.Now),
	} {
		want(r, "not found", errors.Is(err, grow.ErrNotFound), true)
	}
}

func TestADryRunSaysWhatItWouldBorrowAndChangesNothing(t *testing.T) {
	r := start(t)
	r.Config.DryRun = true
	r.Restart()
	r.Head.AddLeftover(r.AddHosts("cn", 5, 8)[0], "Mesos")
	r.Head.Submit(sim.Job{Cores: 9})
	r.Run(hour)
	want(r, "would borrow", len(r.events(grow.Noticed, "dry-run")), 2)
	r.wantLaunches(0)
	want(r, "kinds of order", len(r.Head.Orders), 0)
	want(r, "offers suppressed", r.Mesos.Suppressed(), true)
}

func TestADryRunHoldsNoOfferToGather(t *testing.T) {
	config := sim.Config(pool("", func(p *grow.Pool) { p.GatherTime = minute }))
	config.DryRun = true
	r := start(t)
	r.Reconfigure(config)
	r.AddHosts("cn", 2, 8)
	r.demand(hpcclient.Demand{Nodes: 3})
	r.Run(3 * second)
	want(r, "declines", r.Mesos.Calls[sim.Decline] > 0, true)
	r.wantAlert("not-enough", true)
}

func TestAPauseOutlastsARestartWhileItsPoolIsLeftOut(t *testing.T) {
	gpu, other := sim.Pool("gpu"), sim.Pool("")
	gpu.Limits.MinNodes = 1
	r := start(t, other, gpu)
	r.AddHost("g1", 8, "node_group:gpu")
	r.Head.Submit(sim.Job{Nodes: 1, Group: "gpu"})
	r.Run(minute)
	want(r, "error", r.Core.Pause("gpu", time.Time{}, r.Now), nil)
	r.SetPools(other)
	r.Run(minute)
	r.Restart()
	r.Run(minute)
	r.SetPools(other, gpu)
	r.Run(second)
	want(r, "paused", r.Core.Status().Pools[1].Paused, true)
}
