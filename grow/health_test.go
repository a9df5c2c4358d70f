package grow_test

import (
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestAMisbehavingHeadKillsNothing(t *testing.T) {
	for _, fault := range []sim.Fault{sim.Hangs, sim.Errors, sim.IdleCheckFails, sim.DemandFails, sim.EmptyLists, sim.PartialLists, sim.AllInError} {
		t.Run(string(fault), func(t *testing.T) {
			r, _, _ := working(t, 50, pool("", func(p *grow.Pool) { p.HeartbeatTimeout = 20 * second }))
			r.Head.Fault = fault
			r.Run(10 * minute)
			want(r, "the operator is told", len(r.Core.Status().Alerts) > 0, true)
			r.Restart()
			r.Run(10 * minute)
			r.Head.Fault = ""
			r.Run(minute)
			want(r, "kills", r.Mesos.Calls[sim.Kill], 0)
			want(r, "drains", len(r.Head.Orders[hpcclient.Drain]), 0)
			want(r, "alerts", len(r.Core.Status().Alerts), 0)
		})
	}
}

func TestAFailedReadIsNeitherNoDemandNorIdle(t *testing.T) {
	for _, fault := range []sim.Fault{sim.DemandFails, sim.IdleCheckFails} {
		r, _, jobs := working(t, 1)
		r.Head.Finish(jobs[0])
		r.Run(2 * minute)
		r.Head.Fault = fault
		r.Run(hour)
		r.wantHeld(1)
		r.Head.Fault = ""
		r.Run(4 * minute)
		r.wantEmpty()
	}
}

func TestADeadNodeIsReplacedAndItsJobRunsAgain(t *testing.T) {
	for name, die := range map[string]func(*sim.Host){"services": (*sim.Host).StopServices, "power": (*sim.Host).PowerOff} {
		t.Run(name, func(t *testing.T) {
			r, hosts, jobs := working(t, 1, pool("", func(p *grow.Pool) { p.Limits.MaxNodes = 1 }))
			r.AddHost("spare", 8)
			die(hosts[0])
			r.Run(5 * minute)
			want(r, "state", r.node(hosts[0]).State, heartbeat.Running)
			r.Run(minute)
			want(r, "the job runs again", jobs[0].Running() && jobs[0].Lost == 1, true)
			want(r, "released as unhealthy", len(r.events(grow.Transition, "unhealthy")) > 0, true)
			want(r, "entries", r.Head.BorrowedEntries(), 1)
		})
	}
}

func TestHealthThatFlipsReleasesNothing(t *testing.T) {
	r, hosts, _ := working(t, 1, pool("", func(p *grow.Pool) { p.HeartbeatTimeout = 40 * second }))
	for range 20 {
		hosts[0].Entry().Failed = !hosts[0].Entry().Failed
		r.Run(20 * second)
	}
	want(r, "state", r.node(hosts[0]).State, heartbeat.Running)
}

func TestTheBrakeNeedsThreeNodesAndALargeShare(t *testing.T) {
	for _, test := range []struct {
		nodes, dead int
		braked      bool
	}{{2, 2, false}, {3, 3, true}, {10, 3, false}, {10, 4, true}} {
		r, hosts, jobs := working(t, test.nodes, pool("", func(p *grow.Pool) { p.IdleTimeout = hour }))
		for i, h := range hosts[:test.dead] {
			r.Head.Finish(jobs[i])
			h.StopServices()
		}
		r.Run(20 * minute)
		r.wantAlert("health-brake", test.braked)
		want(r, "kept", hosts[0].Borrowed(), test.braked)
	}
}

func TestANodeStuckInAnyPhaseMeetsADeadlineOrRaisesAnAlert(t *testing.T) {
	for _, phase := range []hpcclient.Phase{hpcclient.Preparing, hpcclient.Starting, hpcclient.Draining, hpcclient.Removing} {
		t.Run(string(phase), func(t *testing.T) {
			r := start(t)
			hosts := r.AddHosts("cn", 3, 8)
			job := r.Head.Submit(sim.Job{Nodes: 2, Duration: minute})
			r.await("the phase", 10*minute, func() bool { return hosts[0].Entry() != nil && hosts[0].Entry().Phase == phase })
			hosts[0].Entry().Frozen = true
			r.Run(30 * minute)
			want(r, "the job finished", job.Ended.IsZero(), false)
			want(r, "kept", hosts[0].Borrowed(), phase == hpcclient.Draining)
			r.wantAlert("evidence-conflict", phase == hpcclient.Draining)
			r.wantAlert("entry-stuck", phase == hpcclient.Removing)
		})
	}
}

func TestOneNodeThatSpoilsABatchHoldsUpNoOther(t *testing.T) {
	r, hosts, jobs := working(t, 60)
	r.Head.RefusesWholeBatch = true
	for _, job := range jobs {
		r.Head.Finish(job)
	}
	r.awaitState(hosts[0], heartbeat.Draining, 4*minute)
	delete(r.Head.Entries, "CN7")
	r.Run(10 * second)
	r.wantHosts("cn7")
}

func TestAForeignNodeThatAnEmptyReplyHidIsLeftAlone(t *testing.T) {
	r := start(t)
	h := r.AddHost("cn1", 8)
	r.Head.AddForeignNode("CN1", "ComputeNodes")
	r.demand(hpcclient.Demand{Cores: 1})
	r.await("offers", 5*second, func() bool { return r.Mesos.OffersSent > 0 })
	r.Head.Fault = sim.EmptyLists
	r.await("the launch", second, h.Borrowed)
	r.Head.Fault = ""
	r.Run(minute)
	r.wantAlert("name-collision", true)
	r.Run(20 * minute)
	r.wantHeld(0)
	want(r, "kinds of order", len(r.Head.Orders), 0)
}
