package grow_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// BenchmarkRound times the intake of 10,000 offers and the round that answers
// them, with 10,000 nodes held. "launch" is the round that then takes them all.
func BenchmarkRound(b *testing.B) {
	const size = 10_000
	for name, test := range map[string]struct {
		activity hpcclient.Activity
		cores    float64
		launch   bool
	}{
		"busy nodes, choose 100": {hpcclient.Busy, 800, false},
		"busy nodes, choose all": {hpcclient.Busy, 1e6, false},
		"idle nodes, choose all": {hpcclient.Idle, 1e6, false},
		"launch":                 {hpcclient.Busy, 1e6, true},
	} {
		b.Run(name, func(b *testing.B) {
			offers := make([]grow.Offer, size)
			for i := range offers {
				cores := 4 << (i % 4)
				offers[i] = grow.Offer{
					ID: fmt.Sprint("offer-", i), MachineID: fmt.Sprint("agent-", i), Host: fmt.Sprintf("new%d.corp", i), Role: "*", Cores: cores,
					Attributes: []grow.Attribute{{Name: "os", Value: "windows_server"}, {Name: "cores", Value: fmt.Sprint(cores)}},
				}
			}
			for b.Loop() {
				b.StopTimer()
				core, now := holding(b, size, test.activity, test.cores), sim.Start.Add(second/2)
				if test.launch {
					core.HandleLenderEvent(grow.Offered{Offers: offers}, now)
					core.NodesRead(core.Decide(now).ReadNodes, nil, nil, now)
					core.NodesRead(core.Decide(now).ReadNodes, nil, nil, now)
				}
				runtime.GC() // The set-up's garbage is not the round's.
				b.StartTimer()
				if !test.launch {
					core.HandleLenderEvent(grow.Offered{Offers: offers}, now)
				}
				if plan := core.Decide(now); test.launch && len(plan.Save.Nodes) != size || !test.launch && len(plan.ReadNodes.Hosts) == 0 {
					b.Fatalf("the round did not do its work: %d names to check", len(plan.ReadNodes.Hosts))
				}
			}
		})
	}
}

// holding returns a core that has looked at its nodes and knows the demand.
func holding(b *testing.B, size int, activity hpcclient.Activity, cores float64) *grow.Core {
	b.Helper()
	var saved grow.State
	var entries []hpcclient.Node
	for i := range size {
		name := fmt.Sprint("CN", i)
		saved.Nodes = append(saved.Nodes, heartbeat.Record{
			Name: name, Host: name, Pool: "default", TaskID: "default." + name + ".8c.0", Cores: 8, State: heartbeat.Running, OwnsEntry: true, WasInService: true,
		})
		entries = append(entries, hpcclient.Node{Name: name, Phase: hpcclient.Online, Health: hpcclient.Healthy, Activity: activity, Groups: []string{"Mesos"}})
	}
	core, err := grow.New(sim.Config(sim.Pool("")), saved, sim.Start)
	if err != nil {
		b.Fatal(err)
	}
	core.HandleLenderEvent(grow.Connected{LenderID: "framework"}, sim.Start)
	plan := core.Decide(sim.Start)
	core.Saved(nil, sim.Start)
	core.DemandRead(map[string]hpcclient.Demand{"default": {Cores: cores}}, nil, plan.Time, sim.Start)
	core.NodesRead(plan.ReadNodes, entries, nil, sim.Start)
	core.Decide(sim.Start)
	core.Saved(nil, sim.Start)
	return core
}

// BenchmarkQuietRound times a round with 10,000 idle nodes and nothing due.
func BenchmarkQuietRound(b *testing.B) {
	core := holding(b, 10_000, hpcclient.Idle, 0)
	for b.Loop() {
		if plan := core.Decide(sim.Start.Add(second)); plan.Wake.IsZero() {
			b.Fatal("no node has a deadline")
		}
	}
}

// BenchmarkManyShapes times a figure of 20,000 jobs that each ask for their own memory, and the round that chooses among 5,000 offers.
func BenchmarkManyShapes(b *testing.B) {
	jobs, _ := ownMemory(20_000)
	offers := make([]grow.Offer, 5000)
	for i := range offers {
		offers[i] = grow.Offer{
			ID: fmt.Sprint("offer-", i), Host: fmt.Sprint("new", i), Role: "*", Cores: 8 << (i % 3), MemoryMB: 32000 + i,
			Attributes: []grow.Attribute{{Name: "os", Value: "windows_server"}},
		}
	}
	for b.Loop() {
		core := holding(b, 0, hpcclient.Idle, 0)
		core.DemandRead(map[string]hpcclient.Demand{"default": {Jobs: jobs}}, nil, time.Time{}, sim.Start)
		core.HandleLenderEvent(grow.Offered{Offers: offers}, sim.Start)
		if chosen := len(core.Decide(sim.Start).ReadNodes.Hosts); chosen != len(offers) {
			b.Fatalf("the round chose %d machines", chosen)
		}
	}
}
