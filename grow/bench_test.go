package grow_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func manyOffers(count int) []grow.Offer {
	offers := make([]grow.Offer, count)
	for i := range offers {
		cores := 4 << (i % 4)
		offers[i] = grow.Offer{
			ID: fmt.Sprint("offer-", i), MachineID: fmt.Sprint("agent-", i), Host: fmt.Sprintf("new%d.corp", i), Role: "*", Cores: cores,
			Attributes: []grow.Attribute{{Name: "os", Value: "windows_server"}, {Name: "cores", Value: fmt.Sprint(cores)}},
		}
	}
	return offers
}

// holding returns a core that has looked at its nodes and knows the demand.
func holding(tb testing.TB, size int, activity hpcclient.Activity, cores float64) *grow.Core {
	tb.Helper()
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
		tb.Fatal(err)
	}
	core.HandleLenderEvent(grow.Connected{LenderID: "framework"}, sim.Start)
	core.DemandRead(map[string]hpcclient.Demand{"default": {Cores: cores}}, nil, time.Time{}, sim.Start)
	hosts := make([]string, len(entries))
	for i, entry := range entries {
		hosts[i] = entry.Name
	}
	core.NodesRead(grow.NodeRead{Hosts: hosts, Sweep: true}, entries, nil, sim.Start)
	settle(core, sim.Start, func(grow.Plan) {})
	return core
}

// settle runs rounds until nothing is left for that instant. Saves succeed, and the head lists none of the names that are checked.
func settle(core *grow.Core, now time.Time, observe func(grow.Plan)) (longest time.Duration) {
	for more := true; more; {
		began := time.Now()
		plan := core.Decide(now)
		longest = max(longest, time.Since(began))
		observe(plan)
		isCheck := len(plan.ReadNodes.Hosts) > 0 && strings.HasPrefix(plan.ReadNodes.Hosts[0], "new")
		if isCheck {
			core.NodesRead(plan.ReadNodes, nil, nil, now)
		}
		if plan.Save != nil {
			core.Saved(nil, now)
		}
		more = isCheck || plan.Save != nil || !plan.Wake.IsZero() && plan.Wake.Sub(plan.Time) < time.Microsecond
	}
	return longest
}

// BenchmarkLongestRound gives the longest of all the rounds that take 10,000 offers to their launches, beside 10,000 busy nodes.
func BenchmarkLongestRound(b *testing.B) {
	const size = 10_000
	var longest []time.Duration
	for b.Loop() {
		core, launches := holding(b, size, hpcclient.Busy, 1e6), 0
		runtime.GC() // The set-up's garbage is not the rounds'.
		core.HandleLenderEvent(grow.Offered{Offers: manyOffers(size)}, sim.Start)
		longest = append(longest, settle(core, sim.Start, func(plan grow.Plan) { launches += len(plan.Lender.Launches) }))
		if launches != size {
			b.Fatalf("%d launches", launches)
		}
	}
	slices.Sort(longest)
	b.ReportMetric(longest[len(longest)/2].Seconds()*1000, "ms-median")
	b.ReportMetric(longest[len(longest)-1].Seconds()*1000, "ms-worst")
}

// BenchmarkQuietRound times a read of the same demand and its round, with 10,000 idle nodes and nothing due.
func BenchmarkQuietRound(b *testing.B) {
	for name, cores := range map[string]float64{"no demand": 0, "kept for a job": 1e6, "a job waits beside them": 8} {
		b.Run(name, func(b *testing.B) {
			core, now := holding(b, 10_000, hpcclient.Idle, cores), sim.Start.Add(second)
			demand := map[string]hpcclient.Demand{"default": {Cores: cores}}
			for b.Loop() {
				core.DemandRead(demand, nil, time.Time{}, now)
				if plan := core.Decide(now); plan.Wake.IsZero() {
					b.Fatal("nothing has a deadline")
				}
			}
		})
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
