package explain

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestANodeInEachState(t *testing.T) {
	drainBusy := func(r rig) { r.busy(1); r.operate(r.Core.DrainNode("cn1", false, r.Now)) }
	removePool := func(r rig) { r.busy(1); r.Reconfigure(sim.Config(sim.Pool("Other"))); r.Run(5 * time.Second) }
	failSetup := func(r rig) {
		r.AddHost("cn1.corp", 8).Setup = sim.SetupFails
		job := r.Head.Submit(sim.Job{Cores: 8})
		r.untilState(heartbeat.Closed)
		r.Head.Finish(job)
	}
	scenarios := []scenario{
		{name: "provisioning", level: Waiting, play: func(r rig) {
			r.AddHosts("cn", 1, 8)
			r.queue(8, 0)
			r.untilState(heartbeat.Provisioning)
			r.Run(time.Second) // The launch waits for a save.
		},
			want: []string{"CN1 is being set up, because queued work", "cn1.corp, with 8 cores, in pool default", "given up at 09:15", "--provision-timeout"}},
		{name: "busy", level: OK, play: func(r rig) { r.busy(1) },
			want: []string{"CN1 is running a job", "online, healthy and busy", "'hpcpool drain CN1'"}, never: []string{"Unless"}},
		{name: "idle", level: OK, play: func(r rig) { r.idle() },
			want: []string{"CN1 is idle.", "Unless it gets a job, it is drained at 09:0", "--idle-timeout"}},
		{name: "idle without a demand figure", level: OK,
			play: func(r rig) { r.idle(); r.Head.Fault = sim.DemandFails; r.Run(10 * time.Minute) },
			want: []string{"not given back as idle while", "Alert demand-unknown"}, never: []string{"it is drained"}},
		{name: "kept for the minimum", level: OK, policy: func(p *grow.Pool) { p.Limits.MinNodes = 1 }, play: func(r rig) { r.idle() },
			want: []string{"kept because the pool is at its minimum", "Lower --min-nodes"}, never: []string{"it is drained"}},
		{name: "kept as a spare", level: OK, policy: func(p *grow.Pool) { p.Limits.Spares = 1 }, play: func(r rig) { r.idle() },
			want: []string{"keeps spare nodes", "Lower --spare-nodes"}},
		{name: "kept by a pause", level: OK, play: func(r rig) { r.idle(); r.operate(r.Core.Pause("default", time.Time{}, r.Now)) },
			want: []string{"kept because the pool is paused", "'hpcpool resume default'"}},
		{name: "taken offline", level: Waiting, play: func(r rig) { r.Head.TakeOffline(r.idle().Entry()); r.Run(30 * time.Second) },
			want: []string{"takes no new jobs", "bring it online"}},
		{name: "dead", level: Attention, play: func(r rig) { r.idle().StopServices(); r.Run(2 * time.Minute) },
			want: []string{"looks dead", "Unless it recovers, it is given back at", "--heartbeat-timeout"}},
		{name: "missing with a job", level: Attention, play: func(r rig) { r.busy(1); r.Head.Fault = sim.EmptyLists; r.untilAlert("busy-node-missing") },
			want: []string{"did not list it", "Alert busy-node-missing since", "'hpcpool drain CN1 --force'"}},
		{name: "draining", level: Waiting, play: drainBusy,
			want: []string{"because an operator asked for it", "It may hold a job", "'hpcpool drain CN1 --force'"}, never: []string{"bring it back"}},
		{name: "draining against a timeout", level: Waiting, policy: func(p *grow.Pool) { p.DrainTimeout = time.Hour }, play: drainBusy,
			want: []string{"(in 1h), even if it still has a job"}},
		{name: "draining for a removed pool", level: Waiting, play: removePool,
			want: []string{"because the node's pool is no longer configured", "put it back"}, never: []string{"bring it back"}},
		{name: "draining for a pool that is back", level: Waiting,
			play: func(r rig) { removePool(r); r.Reconfigure(sim.Config(sim.Pool(""))); r.Run(5 * time.Second) },
			want: []string{"is going back into service, because other nodes leave in its place, or none has to any more"}, never: []string{"put it back"}},
		{name: "outside its groups", level: Waiting, play: rig.regroup,
			want: []string{"serves no demand, because the head does not have it in its pool's groups", "'hpcpool drain CN1'"}, never: []string{"--min-nodes"}},
		{name: "closing", level: Attention,
			play: func(r rig) { r.idle(); r.Mesos.DropNext[sim.Kill] = 1000; r.untilAlert("kill-unconfirmed") },
			want: []string{"has been closing since", "Mesos has yet to confirm", "Check the machine's Mesos agent"}},
		{name: "returned", level: OK, play: func(r rig) { r.idle(); r.untilState(heartbeat.Closed); r.Run(time.Minute) },
			want: []string{"CN1 was returned to Mesos at 09:0", "(1m ago)", "because the node had no job for the idle timeout; no job for 3m", "'hpcpool log --timeline CN1'"}},
		{name: "entry stuck", level: Attention, play: func(r rig) {
			r.idle()
			r.untilState(heartbeat.Closing)
			r.Head.Fault = sim.ChangesFail
			r.untilAlert("entry-stuck")
		},
			want: []string{"although the head does not remove", "delete the node on the head"}},
		{name: "quarantined", level: OK, play: failSetup,
			want:  []string{"because the setup command ended", "cn1.corp is quarantined until 09:0", "failed 1 time;", "'hpcpool unquarantine cn1.corp'"},
			never: []string{"can be borrowed"}},
		{name: "out of quarantine", level: OK, play: func(r rig) { failSetup(r); r.Run(time.Hour) },
			want: []string{"cn1.corp left quarantine at 09:0"}, never: []string{"is quarantined"}},
		{name: "declined", level: OK,
			play: func(r rig) {
				r.AddHosts("a", 1, 8, "os:linux")
				r.AddHosts("cn", 1, 8, "os:linux")
				r.queue(8, 10*time.Second)
			},
			want: []string{"cn1.corp is not borrowed", "Set --os"}},
	}
	for i := range scenarios {
		scenarios[i].about = "cn1"
	}
	runScenarios(t, scenarios)
}
