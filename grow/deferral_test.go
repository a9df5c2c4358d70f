package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// forEachKindOfHead runs a test on a site of 30 machines that a job of 4,000 cores has asked for.
func forEachKindOfHead(t *testing.T, test func(r rig, huge *sim.Job)) {
	t.Helper()
	for _, quirks := range []sim.Quirks{{}, {SubtractsFreeCores: true}, {KnowsShapes: true}} {
		t.Run(fmt.Sprint("subtracts ", quirks.SubtractsFreeCores, " shapes ", quirks.KnowsShapes), func(t *testing.T) {
			r := start(t)
			r.Head.SubtractsFreeCores, r.Head.KnowsShapes = quirks.SubtractsFreeCores, quirks.KnowsShapes
			r.AddHosts("cn", 30, 4)
			huge := r.Head.Submit(sim.Job{Cores: 4000})
			r.Run(minute)
			r.wantHeld(30)
			test(r, huge)
		})
	}
}

func TestDemandThatNeverTurnsIntoWorkIsTriedAtGrowingIntervals(t *testing.T) {
	forEachKindOfHead(t, func(r rig, _ *sim.Job) {
		for _, rest := range []time.Duration{18 * minute, 36 * minute, 72 * minute} {
			r.await("the machines go back", 10*minute, func() bool { return len(r.Mesos.Live()) == 0 })
			r.Run(rest - minute)
			r.wantEmpty()
			r.wantAlert("nodes-unused", true)
			r.Run(minute)
			r.wantHeld(30)
		}
	})
}

func TestNewWorkIsServedWhileADemandIsDeferred(t *testing.T) {
	forEachKindOfHead(t, func(r rig, huge *sim.Job) {
		r.Run(10 * minute)
		r.await("a job beside it starts", 15*second, r.Head.Submit(sim.Job{Cores: 6, Duration: minute}).Running)
		r.wantHeld(2)
		r.Run(5 * minute)
		r.wantEmpty()

		r.Head.Finish(huge)
		r.await("a job in its place starts", 15*second, r.Head.Submit(sim.Job{Cores: 100}).Running)
		r.Run(15 * second)
		r.wantAlert("nodes-unused", false)
	})
}

func TestShortJobsDoNotKeepMachinesForOneThatCannotStart(t *testing.T) {
	forEachKindOfHead(t, func(r rig, _ *sim.Job) {
		for range 15 {
			r.Head.Submit(sim.Job{Cores: 1, Duration: 30 * second})
			r.Run(minute)
		}
		want(r, "at most two are held", len(r.Mesos.Live()) <= 2, true)
	})
}

func TestAJobThatWaitsForABusyNodeStartsWhenThatIsFree(t *testing.T) {
	for _, subtracts := range []bool{false, true} {
		r, _, jobs := working(t, 1)
		r.Head.SubtractsFreeCores = subtracts
		r.AddHosts("more", 3, 8)
		large := r.Head.Submit(sim.Job{Nodes: 4})
		r.Run(3 * hour)
		r.wantHeld(1)
		r.Head.Finish(jobs[0])
		r.await("the job starts", minute, large.Running)
	}
}

func TestTheLimitOnSetupsDelaysALaunchThatIsAllOrNothingAndNeverCutsIt(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.GatherTime, p.MaxProvisioning = 30*second, 4 }))
	for _, h := range r.AddHosts("cn", 12, 8) {
		h.BootTime = minute
	}
	first := r.Head.Submit(sim.Job{Nodes: 1})
	r.Run(5 * second)
	r.Head.Finish(first)
	job := r.Head.Submit(sim.Job{Nodes: 10})
	r.await("more launches", 2*minute, func() bool { return len(r.Mesos.Tasks) > 1 })
	r.Run(second)
	r.wantLaunches(10)
	want(r, "it waited for the first setup", r.Mesos.Tasks[1].Launched.Sub(sim.Start) > minute, true)
	r.await("the job starts", 2*minute, job.Running)
}
