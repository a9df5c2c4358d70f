package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

type nightCap int

func (nightCap) Notices(time.Time, grow.Limits) ([]grow.Notice, time.Time) { return nil, time.Time{} }

func (nodes nightCap) At(_ time.Time, usual grow.Limits) (grow.Limits, string, time.Time) {
	usual.MaxNodes = int(nodes)
	return usual, "night", time.Time{}
}

func TestAPoolsDecision(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "at rest", play: func(r rig) { r.Run(time.Minute) }, level: OK,
			want: []string{"is subscribed to Mesos", "Pool default has no demand, and holds nothing."}},
		{name: "no offers", play: func(r rig) { r.queue(16, 2*time.Minute) }, level: Waiting,
			want: []string{"short of 16 cores, and waits for offers", "No offers have come since 09:00", "--role"}},
		{name: "declined offers", level: Waiting,
			policy: func(p *grow.Pool) { p.QuarantineTime = time.Hour },
			play: func(r rig) {
				for _, host := range r.AddHosts("part", 12, 8) {
					host.TenantCPUs = 2
				}
				r.AddHosts("web", 3, 8, "os:linux")
				r.AddHost("bad.corp", 8).Setup = sim.SetupFails
				r.queue(8, 5*time.Minute)
			},
			want: []string{
				"could take none of the machines on offer", ": 12 not whole, 3 wrong os, 1 quarantined until 10:0",
				"web1.corp and 2 more: the machine's os attribute", "Set --os", "'hpcpool unquarantine bad.corp'",
			}},
		{name: "enough is arriving", play: func(r rig) { r.AddHosts("cn", 4, 8); r.queue(9, 5*time.Second) }, level: Waiting,
			want: []string{"waits for 2 new nodes", "The head asks for 9 cores.", "It holds 2 nodes (16 cores): 2 provisioning."}, never: []string{"declined"}},
		{name: "shrinking", play: func(r rig) { r.idle() }, level: OK,
			want: []string{"needs no more machines", "CN1 is the next idle node to go, at 09:0"}},
		{name: "below the minimum", policy: func(p *grow.Pool) { p.Limits.MinNodes = 2 }, play: func(r rig) { r.Run(time.Minute) }, level: Waiting,
			want: []string{"short of 2 nodes for its minimum", "at least 2 nodes"}},
		{name: "dry run", level: OK,
			play: func(r rig) {
				config := r.Config
				config.DryRun = true
				r.Reconfigure(config)
				r.AddHosts("cn", 2, 8)
				r.queue(8, 10*time.Second)
			},
			want: []string{"would have borrowed enough", "without --dry-run"}},
		{name: "removed", level: Waiting, about: "default",
			play: func(r rig) { r.busy(1); r.Reconfigure(sim.Config(sim.Pool("Render"))); r.Run(10 * time.Second) },
			want: []string{"no longer configured", "1 draining", "'hpcpool reload'"}, never: []string{"at most 0"}},
		{name: "teardown", level: Waiting, play: func(r rig) { r.busy(1); r.TearDown(false); r.Run(10 * time.Second) },
			want: []string{"giving everything back", "teardown --force"}},
		{name: "ignored jobs", level: OK,
			play: func(r rig) {
				r.Head.FixedDemand = map[string]hpcclient.Demand{"default": {Ignored: []hpcclient.Ignored{{Cause: "held", Count: 3}, {Cause: "waiting for a licence", Count: 1}}}}
				r.Run(10 * time.Second)
			},
			want: []string{"3 waiting jobs borrow nothing, because they are held.", "1 waiting job borrows nothing, because it is waiting for a licence."}},
	})
}

func TestWhatBlocksAPool(t *testing.T) {
	wanting := func(r rig) { r.AddHosts("cn", 3, 8); r.queue(24, 10*time.Second) }
	runScenarios(t, []scenario{
		{name: "paused", level: Waiting,
			play: func(r rig) { r.operate(r.Core.Pause("default", sim.Start.Add(2*time.Hour), r.Now)); wanting(r) },
			want: []string{"paused until 11:00 (for another 2h)", "short of 24 cores", "'hpcpool resume default'"}, never: []string{"No offers"}},
		{name: "most nodes", policy: func(p *grow.Pool) { p.Limits.MaxNodes = 1 }, play: wanting, level: Waiting,
			want: []string{"short of 16 cores, but takes no offer now: it is at its maximum of 1 node.", "Raise --max-nodes"}},
		{name: "most nodes, and machines that do not match", policy: func(p *grow.Pool) { p.Limits.MaxNodes = 1 }, level: Waiting,
			play: func(r rig) { r.AddHosts("a", 2, 8, "os:linux"); wanting(r) },
			want: []string{"2 wrong os", "Raise --max-nodes"}, never: []string{"Set --os"}},
		{name: "most cores", policy: func(p *grow.Pool) { p.Limits.MaxCores = 16 }, play: wanting, level: Waiting,
			want: []string{"at its maximum of 16 cores"}},
		{name: "too few cores left", policy: func(p *grow.Pool) { p.Limits.MaxCores = 20 }, play: wanting, level: Waiting,
			want: []string{"would take it past its maximum of 20 cores", "Raise --max-nodes or --max-cores"}},
		{name: "a window", policy: func(p *grow.Pool) { p.Schedule = nightCap(0) }, play: wanting, level: Waiting,
			want: []string{`With the schedule window "night" open, its limits are at most 0 nodes.`, `window "night" to close`}},
		{name: "a window that leaves the maximum", policy: func(p *grow.Pool) { p.Schedule, p.Limits.MaxNodes = nightCap(1), 1 }, play: wanting, level: Waiting,
			want: []string{"Raise --max-nodes"}, never: []string{"to close"}},
		{name: "a window that raises it", policy: func(p *grow.Pool) { p.Schedule, p.Limits.MaxNodes = nightCap(1), 0 }, play: wanting, level: Waiting,
			want: []string{`Raise the maximum of the schedule window "night"`}, never: []string{"to close", "--max-nodes"}},
		{name: "another node group", play: rig.regroup, level: OK, want: []string{"no use for 1 idle node that the head does not have in the pool's groups"}},
		{name: "the ramp", policy: func(p *grow.Pool) { p.MaxProvisioning = 1 }, play: wanting, level: Waiting,
			want: []string{"as many nodes are provisioning", "raise --max-provisioning"}},
		{name: "all or nothing", policy: func(p *grow.Pool) { p.GatherTime = 30 * time.Second }, level: Attention,
			play: func(r rig) { r.AddHosts("cn", 2, 8); r.queue(24, 0); r.untilAlert("not-enough"); r.Run(time.Second) },
			want: []string{"growth is all or nothing", "2 not enough together", "--gather-timeout"}},
		{name: "probing", level: Attention,
			play: func(r rig) {
				for _, host := range r.AddHosts("cn", 5, 8) {
					host.Setup = sim.SetupFails
				}
				r.queue(40, 0)
				r.untilAlert("probing")
				r.Run(3 * time.Second)
			},
			want: []string{"tries one at a time", "It may try the next machine at", "'hpcpool explain cn5.corp'", "Quarantined: cn"}, never: []string{"HOST"}},
		{name: "no demand figure", level: Waiting, about: "default",
			play: func(r rig) { r.queue(8, 10*time.Second); r.Head.Fault = sim.DemandFails; r.Run(time.Minute) },
			want: []string{"holds still", "The head last asked for 8 cores", "Alert demand-unknown since 09:00", "hpcpool doctor"}},
		{name: "no Mesos", level: Waiting,
			play: func(r rig) { r.queue(8, 10*time.Second); r.Mesos.Outage(time.Hour); r.Run(time.Minute) },
			want: []string{"takes no offer now: there is no subscription", "Alert mesos-disconnected", "Check --mesos"}},
		{name: "a full disk", level: Waiting,
			play: func(r rig) { r.Run(10 * time.Second); r.Disk.Full = true; wanting(r) },
			want: []string{"takes no offer now: the state cannot be saved.", "Alert state-unsaved", "--state-dir"}},
		{name: "nodes not yet seen", level: Waiting,
			play: func(r rig) {
				r.busy(1)
				r.Restart()
				r.queue(8, 0)
				r.Head.Fault = sim.IdleCheckFails
				r.Run(time.Minute)
			},
			want: []string{"Alert nodes-unknown", "--head-timeout"}},
	})
}

func TestAlertsOfPools(t *testing.T) {
	runScenarios(t, []scenario{
		{name: "unserved demand", level: OK,
			play: func(r rig) {
				r.until("the subscription", func(s grow.Status) bool { return s.Connected })
				r.Head.Submit(sim.Job{Cores: 4, Group: "Render"})
				r.untilAlert("unserved-demand")
			},
			want: []string{"needs attention", `"render" lacks 4 cores`, "--demand-keys"}},
		{name: "unused nodes", level: Attention,
			play: func(r rig) {
				r.AddHosts("cn", 5, 8)
				r.Head.FixedDemand = map[string]hpcclient.Demand{"default": {Cores: 8}}
				r.untilAlert("nodes-unused")
			},
			want: []string{"waits for the head to use them", "borrowed for it 2 times more", "these machines cannot run"}},
		{name: "health brake", level: Attention,
			play: func(r rig) { r.busy(4); r.Head.Fault = sim.AllInError; r.untilAlert("health-brake") },
			want: []string{"4 of 4 nodes look dead", "Check the head and the network"}},
		{name: "one sentence for many nodes", level: Attention,
			play: func(r rig) {
				hosts, _ := r.busy(5)
				for _, host := range hosts {
					r.Mesos.ScheduleMaintenance(host, grow.Window{Start: r.Now})
				}
				r.Run(10 * time.Minute)
			},
			want: []string{"Alert drain-overdue for CN1, CN2, CN3 and 2 more since", "'hpcpool drain NODE --force'"}},
	})
}

func TestTheMendForAFullSiteIsOneThatCanBeMade(t *testing.T) {
	var full grow.PoolStatus
	full.Blocked, full.Limits.MaxNodes = grow.ReasonAtMaximum, grow.Unlimited
	for limit, want := range map[int]string{8: "Raise --max-total-nodes", grow.Unlimited: "second controller"} {
		var view View
		var section Section
		view.MaxTotalNodes = limit
		view.describeBlock(&section, full, "1 node")
		if len(section.Remedies) != 1 || !strings.Contains(section.Remedies[0], want) {
			t.Errorf("with a limit of %d the mends are %q, want %q", limit, section.Remedies, want)
		}
	}
}
