package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func twoAtATime(t *testing.T, subtracts bool, lag time.Duration) rig {
	t.Helper()
	r := start(t, pool("", func(p *grow.Pool) { p.MaxProvisioning = 2 }))
	r.Head.SubtractsFreeCores, r.Head.DemandLag = subtracts, lag
	r.AddHosts("cn", 40, 8)
	return r
}

func (r rig) timeToStart(job sim.Job) (*sim.Job, time.Duration) {
	began, submitted := r.Now, r.Head.Submit(job)
	r.await("the job", 10*minute, submitted.Running)
	return submitted, r.Now.Sub(began)
}

func TestAHeadThatSubtractsCostsNoWaitForTheSettleTime(t *testing.T) {
	for _, job := range []sim.Job{{Nodes: 16}, {Cores: 125}} {
		for _, lag := range []time.Duration{0, 2 * second} {
			t.Run(fmt.Sprint(job.Nodes, " nodes ", job.Cores, " cores, lag ", lag), func(t *testing.T) {
				_, usual := twoAtATime(t, false, lag).timeToStart(job)
				r := twoAtATime(t, true, lag)
				// Each of the three top-ups waits for one figure that knows of the last node.
				if _, took := r.timeToStart(job); took > usual+3*(lag+1500*time.Millisecond) {
					t.Errorf("the job waited %s, and %s on a head that subtracts nothing", took, usual)
				}
				r.Run(minute)
				r.wantLaunches(16)
			})
		}
	}
}

func TestAHeadThatSubtractsIsRememberedForTheNextJob(t *testing.T) {
	r := twoAtATime(t, true, 0)
	job, _ := r.timeToStart(sim.Job{Nodes: 8})
	for nodes := 9; nodes <= 11; nodes++ {
		r.Run(30 * second)
		r.Head.Finish(job)
		r.Run(30 * second)
		var took time.Duration
		if job, took = r.timeToStart(sim.Job{Nodes: nodes}); took > 9*second {
			t.Errorf("a job of %d nodes waited %s for one more", nodes, took)
		}
		r.wantLaunches(nodes)
	}
}

func TestAHeadThatOnlySeemedToSubtractCostsOneTopUp(t *testing.T) {
	r := twoAtATime(t, false, 0)
	r.demand(hpcclient.Demand{Nodes: 4})
	r.await("two nodes", minute, func() bool { return len(r.events(grow.Transition, "joined")) == 2 })
	// Two nodes' worth of work is withdrawn just as two are free, and then two more.
	r.demand(hpcclient.Demand{Nodes: 2})
	r.Run(second + second/2)
	r.demand(hpcclient.Demand{})
	r.Run(30 * second)
	launches := len(r.Mesos.Tasks)
	want(r, "no more than was ever asked for", launches <= 4, true)

	for range 3 {
		r.demand(hpcclient.Demand{Nodes: 1})
		r.Run(3 * second)
		r.demand(hpcclient.Demand{})
		r.Run(20 * second)
	}
	r.wantLaunches(launches)
}

func TestATopUpThatWasNeedlessIsNotRepeated(t *testing.T) {
	r := twoAtATime(t, true, 0)
	job, _ := r.timeToStart(sim.Job{Nodes: 8})
	r.Head.Finish(job)
	r.Run(30 * second)
	for range 3 {
		// As a head shows a job that it is about to start on idle nodes.
		r.demand(hpcclient.Demand{Nodes: 1})
		r.Run(2 * second)
		r.demand(hpcclient.Demand{})
		r.Run(30 * second)
	}
	r.wantLaunches(9)
}
