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

// liesOfOneRoute is every way in which one route can be wrong about a node.
func liesOfOneRoute() []sim.Lie {
	lies := []sim.Lie{{Omits: true}, {NoGroups: true}, {Health: hpcclient.Failed}, {Activity: hpcclient.Idle}}
	for _, phase := range []hpcclient.Phase{
		hpcclient.Unapproved, hpcclient.Preparing, hpcclient.Offline, hpcclient.Starting,
		hpcclient.Online, hpcclient.Draining, hpcclient.Removing, hpcclient.Rejected,
	} {
		lies = append(lies, sim.Lie{Phase: phase}, sim.Lie{Double: phase})
	}
	return lies
}

func (r rig) drainAll(hosts []*sim.Host) {
	r.t.Helper()
	for _, h := range hosts {
		want(r, "error", r.Core.DrainNode(h.Name, false, r.Now), nil)
	}
	r.Poke()
}

func (r rig) wantJobsRun(jobs []*sim.Job) {
	r.t.Helper()
	for _, job := range jobs {
		want(r, "the job runs on", job.Running() && job.Lost == 0, true)
	}
}

func TestOneWrongReplyEndsNoJobAndKeepsNoMachine(t *testing.T) {
	for _, quirks := range []sim.Quirks{{}, {OfflineAtOnce: true}, {IdleOmitsOffline: true}} {
		for _, lie := range liesOfOneRoute() {
			r := start(t)
			r.Head.OfflineAtOnce, r.Head.IdleOmitsOffline = quirks.OfflineAtOnce, quirks.IdleOmitsOffline
			hosts, job := r.AddHosts("cn", 5, 8), r.Head.Submit(sim.Job{Nodes: 5})
			r.Run(30 * second)
			r.drainAll(hosts)
			r.Run(30 * second)
			r.Head.Lie = lie
			r.Head.AfterLook = func() { r.Head.Lie = sim.Lie{} }
			r.Run(30 * second)
			r.wantJobsRun([]*sim.Job{job})
			r.Head.Finish(job)
			r.Run(15 * second)
			r.wantEmpty()
		}
	}
}

func TestOneRouteThatStaysWrongEndsNoJob(t *testing.T) {
	for _, drained := range []bool{false, true} {
		for _, lie := range liesOfOneRoute() {
			t.Run(fmt.Sprintf("%+v drained=%t", lie, drained), func(t *testing.T) {
				r, hosts, jobs := working(t, 1, pool("", func(p *grow.Pool) { p.HeartbeatTimeout, p.IdleTimeout = minute, minute }))
				if r.Head.Lie = lie; drained {
					r.drainAll(hosts)
				}
				r.Run(5 * minute)
				r.Restart()
				r.Run(5 * minute)
				r.wantJobsRun(jobs)
				want(r, "kills", r.Mesos.Calls[sim.Kill], 0)
				want(r, "rows", len(r.Core.Status().Nodes), 1)
				// Only a node that is shown with its job, and as taking no more, is an ordinary drain.
				if n := r.node(hosts[0]); n.State == heartbeat.Draining {
					isOrdinary := n.Entry.Activity == hpcclient.Busy && n.Entry.Phase != hpcclient.Online && n.Entry.Health != hpcclient.Failed
					want(r, "an alert", len(r.Core.Status().Alerts) == 1, !isOrdinary)
				}
			})
		}
	}
}

func TestAnIdleNodeThatIsLeftOutAndThenGetsAJobIsKept(t *testing.T) {
	for _, refusesWrongPhase := range []bool{false, true} {
		r, hosts, jobs := working(t, 1)
		r.Head.RefusesWholeBatch = refusesWrongPhase
		r.Head.Finish(jobs[0])
		r.Run(20 * second)
		hosts[0].Entry().Hidden = true
		job := r.Head.Submit(sim.Job{Nodes: 1})
		r.Run(20 * minute)
		r.Restart()
		r.Run(20 * minute)
		r.wantJobsRun([]*sim.Job{job})
		r.wantAlert("busy-node-missing", true)
	}
}

func TestADeletedNodeGoesBackOnceAnotherRouteConfirmsIt(t *testing.T) {
	for _, servicesRun := range []bool{false, true} {
		r, hosts, jobs := working(t, 1)
		if !servicesRun {
			hosts[0].StopServices()
		}
		r.Head.Delete(hosts[0].Entry())
		r.Head.Finish(jobs[0])
		r.Run(5 * minute)
		r.wantHeld(1)
		r.Run(minute)
		r.wantEmpty()
	}
}

func TestAHeadThatHidesADrainOnBothRoutesIsNotBelievedWhileItIsWatched(t *testing.T) {
	r := start(t)
	r.Head.OfflineAtOnce, r.Head.IdleOmitsOffline = true, true
	hosts, job := r.AddHosts("cn", 1, 8), r.Head.Submit(sim.Job{Nodes: 1})
	r.Run(30 * second)
	r.drainAll(hosts)
	r.Run(hour)
	r.wantJobsRun([]*sim.Job{job})
	r.wantAlert("evidence-conflict", true)
}

func TestAnEntryThatTheHeadHidesMayServeTheNextMachineOfItsName(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	hosts[0].Entry().Hidden = true
	hosts[0].PowerOff()
	hosts[0].Recover()
	r.awaitState(hosts[0], heartbeat.Closed, minute)

	namesake := r.AddHost("cn1.elsewhere", 8)
	r.await("the job starts again", minute, func() bool { return namesake.Borrowed() && jobs[0].Running() })
	r.drainAll([]*sim.Host{namesake})
	r.Run(5 * second)
	want(r, "borrowed", namesake.Borrowed(), true)
}

func TestTheLogSaysWhetherANodeDiedUnderAJob(t *testing.T) {
	for name, die := range map[string]func(*sim.Host){
		"services": (*sim.Host).StopServices,
		"task":     func(h *sim.Host) { h.PowerOff(); h.Recover() },
	} {
		t.Run(name, func(t *testing.T) {
			r, hosts, jobs := working(t, 2, pool("", func(p *grow.Pool) { p.IdleTimeout = hour }))
			r.Head.Finish(jobs[1])
			r.Run(20 * second)
			die(hosts[0])
			die(hosts[1])
			r.Run(6 * minute)
			died := r.events(grow.Noticed, grow.ReasonDiedBusy)
			want(r, "nodes that died busy", len(died), 1)
			want(r, "which", died[0].Node, "CN1")
			want(r, "called drained", len(r.events(grow.Transition, "drained")), 0)
		})
	}
}

func TestAnOfflineNodeThatIsNotOursIsNeverChanged(t *testing.T) {
	for _, test := range []struct {
		groups []string
		hidden time.Duration
	}{{[]string{"ComputeNodes"}, 0}, {[]string{"ComputeNodes", "Finance"}, 0}, {[]string{"ComputeNodes", "Finance"}, minute}} {
		r := start(t)
		r.AddHost("cn1", 8)
		theirs := r.Head.AddForeignNode("CN1", test.groups...)
		theirs.Phase, theirs.Hidden = hpcclient.Offline, true
		r.Head.AfterLook = func() { r.After(test.hidden, func() { theirs.Hidden = false }) }
		r.demand(hpcclient.Demand{Cores: 1})
		r.Run(hour)
		want(r, "kinds of order", len(r.Head.Orders), 0)
		want(r, "launched", len(r.Mesos.Tasks) > 0, test.hidden > 0)
		r.wantHeld(0)
	}
}

func TestARestartDoesNotForgetThatANodeWentOfflineUnderItsJob(t *testing.T) {
	r := start(t)
	r.Head.OfflineAtOnce, r.Head.IdleOmitsOffline = true, true
	h := r.AddHost("cn1", 8)
	r.await("the job starts", minute, r.Head.Submit(sim.Job{Nodes: 1}).Running)
	r.Run(30 * second)
	r.Head.TakeOffline(h.Entry())
	r.Run(30 * second)
	r.Restart()
	r.Run(hour)
	r.wantHeld(1)
	r.wantAlert("evidence-conflict", true)
}

func TestANodeThatIsDeletedInMidDrainGoesBackIfTheHeadSaysThatItHasNoSuchName(t *testing.T) {
	for _, test := range []struct{ saysWhy, restarts bool }{{true, false}, {true, true}, {false, false}, {false, true}} {
		r, hosts, jobs := working(t, 2)
		r.Head.KnowsShapes = test.saysWhy
		for _, host := range hosts {
			want(r, "the error of the drain", r.Core.DrainNode(host.Name, false, r.Now), nil)
		}
		r.Run(minute)
		for i, host := range hosts {
			host.StopServices()
			r.Head.Delete(host.Entry())
			r.Head.Finish(jobs[i])
		}
		if test.restarts {
			r.Restart()
		}
		r.Run(10 * minute)
		r.wantHeld(map[bool]int{true: 0, false: 2}[test.saysWhy])
		r.wantAlert("busy-node-missing", !test.saysWhy)
	}
}
