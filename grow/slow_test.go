package grow_test

import (
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestAVerySlowHeadStillGetsItsJobRunAndItsNodeReturned(t *testing.T) {
	r := start(t)
	r.AddHosts("cn", 3, 8)
	r.Head.Slowness = 35 * second
	job := r.Head.Submit(sim.Job{Cores: 1, Duration: minute})
	r.await("a launch", 3*minute, func() bool { return len(r.Mesos.Tasks) > 0 })
	r.await("the job starts", 10*minute, job.Running)
	r.Run(20 * minute)
	r.wantLaunches(1)
	r.wantEmpty()
}

func TestAFullDiskIsBlamedAndNothingElse(t *testing.T) {
	r, _, jobs := working(t, 1)
	r.AddHosts("more", 50, 8)
	r.Head.Finish(jobs[0])
	r.Run(20 * second)
	r.Disk.Full = true
	r.Head.Submit(sim.Job{Cores: 400})
	r.Run(hour)
	for _, event := range r.Events {
		if event.Kind == grow.Transition && event.Node != "CN1" || event.Kind == grow.Raised && event.Reason != "state-unsaved" {
			t.Fatalf("told %+v", event)
		}
	}
	r.wantAlert("state-unsaved", true)
	want(r, "rows", len(r.Core.Status().Nodes), 1)
}

func TestADrainDeadlineIsNotMovedByRestartsOrOutages(t *testing.T) {
	for name, interrupt := range map[string]func(rig){
		"a restart":               func(r rig) { r.Restart() },
		"a frozen process":        func(r rig) { r.Freeze(40 * second) },
		"a restart with no pool":  func(r rig) { r.Config = sim.Config(sim.Pool("Other")); r.Restart() },
		"an outage of the master": func(r rig) { r.Mesos.Outage(40 * second) },
	} {
		t.Run(name, func(t *testing.T) {
			r, hosts, _ := working(t, 1, pool("", func(p *grow.Pool) { p.DrainTimeout = 2 * minute }))
			r.drainAll(hosts)
			r.Run(minute)
			interrupt(r)
			r.Run(minute - second)
			r.wantHeld(1)
			r.Run(3 * second)
			want(r, "ended", r.Mesos.Tasks[0].Ended.IsZero(), false)
		})
	}
}

func TestEveryTemplateAssignmentCountsTowardsTheLimit(t *testing.T) {
	for name, hinder := range map[string]func(rig){
		"no answer": func(r rig) { r.Head.Fault = sim.ChangesFail },
		"restarts":  func(r rig) { r.Restart() },
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			h := r.AddHost("cn1", 8)
			h.Setup = sim.TemplateFails
			r.demand(hpcclient.Demand{Cores: 1})
			for range 4 {
				hinder(r)
				r.Run(200 * second)
			}
			hinder(r)
			r.await("the setup is given up", 200*second, func() bool { return r.node(h).Reason == "provision-timeout" })
			want(r, "templates", r.Head.Orders[hpcclient.Admit]["CN1"], 5)
		})
	}
}

func TestASlowReadAmongQuickOnesLeavesTheDemandKnown(t *testing.T) {
	r := start(t)
	for read := range 3 {
		r.Head.Slowness = 8 * second
		r.Run(7 * second)
		want(r, "the demand is known", r.Core.Status().DemandKnown, read > 0)
		r.Head.Slowness = 0
		r.Run(30 * second)
	}
}
