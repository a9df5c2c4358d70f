package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func capped(nodes, cores int) grow.Pool {
	return pool("", func(p *grow.Pool) { p.Limits.MaxNodes, p.Limits.MaxCores = nodes, cores })
}

func TestAQueueBeyondTheMostCoresGetsAsManyAsTheyAllow(t *testing.T) {
	r := start(t, capped(grow.Unlimited, 64))
	r.AddHosts("s", 4, 32)
	r.AddHosts("b", 4, 48)
	first := r.Head.Submit(sim.Job{Cores: 64})
	r.Head.Submit(sim.Job{Cores: 64})
	r.await("the first job", minute, first.Running)
	r.wantHosts("s1 s2")
}

func TestSmallIdleNodesMakeWayForAJobAtTheMaximum(t *testing.T) {
	for name, limits := range map[string]grow.Pool{"nodes": capped(2, grow.Unlimited), "cores": capped(grow.Unlimited, 64)} {
		for _, subtracts := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", subtracts), func(t *testing.T) {
				r := start(t, limits)
				r.Head.SubtractsFreeCores = subtracts
				r.AddHosts("s", 2, 4)
				small := r.Head.Submit(sim.Job{Nodes: 2})
				r.await("the small job", minute, small.Running)
				r.AddHosts("b", 4, 32)
				large := r.Head.Submit(sim.Job{Cores: 64})
				r.Head.Finish(small)
				r.await("the large job", 10*minute, large.Running)
				r.wantHosts("b1 b2")
				want(r, "swaps", len(r.events(grow.Transition, "outgrown")), 2)
			})
		}
	}
}

func TestAPoolAtItsMaximumSwapsNothingForMoreOfTheSame(t *testing.T) {
	for _, cores := range []int{24, 64} {
		for _, subtracts := range []bool{false, true} {
			r := start(t, capped(2, grow.Unlimited))
			r.Head.SubtractsFreeCores = subtracts
			r.AddHosts("cn", 6, 8)
			r.Head.Submit(sim.Job{Cores: cores})
			r.Run(9 * minute)
			r.wantLaunches(2)
		}
	}
}

func TestAFixedSizePoolSwapsNothing(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MinNodes, p.Limits.MaxNodes = 2, 2 }))
	r.AddHosts("s", 2, 4)
	r.Run(minute)
	r.AddHosts("b", 2, 32)
	r.Head.Submit(sim.Job{Cores: 64})
	r.Run(hour)
	r.wantLaunches(2)
}

func TestSocketsAreCoveredWithTheLeastWasteThenTheFewestMachines(t *testing.T) {
	for sockets, hosts := range map[float64]string{1: "s1", 3: "s1 s2 s3", 4: "b1", 5: "s1 b1"} {
		r := start(t)
		r.AddHosts("s", 4, 8)
		r.AddHosts("b", 4, 16, "sockets:4")
		r.demand(hpcclient.Demand{Sockets: sockets})
		r.Run(4 * second)
		r.wantHosts(hosts)
	}
}

func TestMachinesWithMaintenanceFarOffAreTakenIfTheOthersCannotDo(t *testing.T) {
	r := start(t, capped(2, grow.Unlimited))
	r.AddHosts("s", 2, 4)
	r.AddHost("b1", 32).Maintenance = &grow.Window{Start: r.Now.Add(720 * hour), Duration: hour}
	r.await("the job", minute, r.Head.Submit(sim.Job{Cores: 32}).Running)
	r.wantHosts("b1")
}

func TestASpareDoesNotGatherAnAllOrNothingDemand(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.GatherTime, p.Limits.Spares = 30*second, 1 }))
	r.AddHosts("cn", 10, 8)
	r.Head.Submit(sim.Job{Nodes: 20})
	r.Run(hour)
	r.wantLaunches(1)
}

func TestAPoolLeavesTheMachinesThatOnlyARivalCanUse(t *testing.T) {
	r := start(t, sim.Pool(""), sim.Pool("Render"))
	r.AddHosts("r", 2, 8, "node_group:Render")
	r.AddHosts("p", 4, 8)
	// The head may start the plain job on any nodes.
	r.Head.Submit(sim.Job{Nodes: 2, Duration: 5 * second})
	r.await("the render job", minute, r.Head.Submit(sim.Job{Nodes: 2, Group: "Render"}).Running)
	r.wantLaunches(4)
}

func TestLargeHostsThatFailDoNotKeepSoundOnesOut(t *testing.T) {
	r := start(t, capped(2, grow.Unlimited))
	r.AddHosts("s", 4, 8)
	for _, h := range r.AddHosts("b", 4, 32) {
		h.Setup = sim.SetupFails
	}
	first := r.Head.Submit(sim.Job{Cores: 8})
	for range 7 {
		r.Head.Submit(sim.Job{Cores: 8})
	}
	r.await("the first job", 3*minute, first.Running)
}

func TestSwapsThatCannotHelpAreNotMadeOrSoonGivenUp(t *testing.T) {
	for name, test := range map[string]struct {
		arrange func(rig)
		most    int
	}{
		"a name in use": {func(r rig) {
			r.Head.AddForeignNode(r.AddHost("b1", 32).NodeName(), "ComputeNodes")
			r.Head.Submit(sim.Job{Cores: 32})
		}, 0},
		"all or nothing": {func(r rig) {
			r.Reconfigure(sim.Config(pool("", func(p *grow.Pool) { p.Limits.MaxNodes, p.Limits.Spares, p.GatherTime = 2, 2, 30*second })))
			r.AddHosts("b", 2, 32)
			r.Head.Submit(sim.Job{Cores: 80})
		}, 0},
		"a demand for nodes that the head hides": {func(r rig) {
			r.Head.SubtractsFreeCores = true
			r.AddHosts("b", 2, 16)
			r.Head.Submit(sim.Job{Nodes: 3})
			r.Head.Submit(sim.Job{Cores: 48})
		}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, capped(2, grow.Unlimited))
			r.AddHosts("s", 4, 8)
			test.arrange(r)
			r.Run(2 * hour)
			want(r, "few swaps", len(r.events(grow.Transition, "outgrown")) <= test.most, true)
		})
	}
}

func TestALookForASwapEndsEvenIfNothingIsOffered(t *testing.T) {
	r := start(t, capped(2, grow.Unlimited))
	r.AddHosts("cn", 2, 8)
	r.Head.Submit(sim.Job{Cores: 64})
	r.await("the look", 5*minute, func() bool { return r.Mesos.Calls[sim.Revive] > 1 })
	r.await("offers are suppressed", 7*minute, r.Mesos.Suppressed)
}

func TestTwoGatheringPoolsDoNotPassAnOfferBetweenThem(t *testing.T) {
	gathers := func(p *grow.Pool) { p.GatherTime = 30 * second }
	r := start(t, pool("A", gathers), pool("B", gathers))
	r.AddHosts("cn", 2, 8, "node_group:A", "node_group:B")
	r.Head.Submit(sim.Job{Nodes: 3, Group: "A"})
	r.Head.Submit(sim.Job{Nodes: 3, Group: "B"})
	r.Run(10 * minute)
	want(r, "offers went back", r.Mesos.Calls[sim.Decline] >= 5, true)
	r.wantLaunches(0)
}

func TestASlowHeadDoesNotCostAStalledPoolItsSwap(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.Limits.MaxNodes, p.IdleTimeout, p.SettleTime = 2, 2*second, 2*second }))
	r.AddHosts("s", 2, 4)
	small := r.Head.Submit(sim.Job{Nodes: 2})
	r.await("the small job", minute, small.Running)
	r.AddHosts("b", 2, 32)
	r.Head.Slowness = 700 * time.Millisecond
	r.Head.Submit(sim.Job{Cores: 64})
	r.Head.Finish(small)
	r.await("the swap", 15*second, func() bool { return len(r.events(grow.Transition, "outgrown")) == 2 })
}
