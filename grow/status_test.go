package grow_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// nodeFigures are those of a pool that can be told from its nodes.
type nodeFigures struct {
	States                 map[heartbeat.State]int
	Kept                   map[heartbeat.Reason]int
	Outdated, ToBeRecycled int
	NextToGo               string
}

func figuresOf(p grow.PoolStatus) nodeFigures {
	figures := nodeFigures{States: map[heartbeat.State]int{}, Kept: p.Kept, Outdated: p.Outdated, ToBeRecycled: p.ToBeRecycled, NextToGo: p.NextToGo}
	for state, count := range p.States.Held() {
		if count > 0 {
			figures.States[state] = count
		}
	}
	if p.States.Closed > 0 {
		figures.States[heartbeat.Closed] = p.States.Closed
	}
	return figures
}

func figuresAmong(nodes []grow.NodeStatus) nodeFigures {
	figures := nodeFigures{States: map[heartbeat.State]int{}, Kept: map[heartbeat.Reason]int{}}
	var next grow.NodeStatus
	for _, n := range nodes {
		figures.States[n.State]++
		if n.KeptFor != "" {
			figures.Kept[n.KeptFor]++
		}
		if n.Outdated {
			figures.Outdated++
		}
		if n.ToBeRecycled {
			figures.ToBeRecycled++
		}
		if n.DeadlineReason == grow.ReasonIdle && (next.Name == "" || n.Deadline.Before(next.Deadline)) {
			next = n
		}
	}
	figures.NextToGo = next.Name
	return figures
}

func TestAPoolsFiguresAgreeWithItsNodes(t *testing.T) {
	settings := func(digest string) grow.Pool {
		return pool("", func(p *grow.Pool) { p.SetupDigest, p.Limits.MinNodes = digest, 2 })
	}
	r, seen := start(t, settings("old")), map[string]bool{}
	watch := func() bool {
		got, wanted := figuresOf(r.Core.Describe(grow.Selection{}).Pools[0]), figuresAmong(r.Core.Status().Nodes)
		if diff := cmp.Diff(wanted, got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("at %s: %s", r.Now.Sub(sim.Start), diff)
		}
		for state := range got.States {
			seen[string(state)] = true
		}
		seen[fmt.Sprint("outdated ", got.Outdated)], seen[fmt.Sprint("old ", got.ToBeRecycled)] = true, true
		seen[fmt.Sprint("kept ", got.Kept[grow.ReasonMinimum], ", one to go ", got.NextToGo != "")] = true
		return false
	}

	r.AddHosts("cn", 6, 8)
	job := r.Head.Submit(sim.Job{Nodes: 5})
	r.RunUntil(minute, watch)
	r.SetPools(settings("new"))
	r.Head.Finish(job)
	r.RunUntil(10*minute, watch)
	want(r, "the recycle's error", r.Recycle("default"), nil)
	r.RunUntil(2*minute, watch)
	for _, what := range []string{"provisioning", "running", "draining", "closing", "closed", "outdated 5", "old 2", "kept 2, one to go true"} {
		want(r, "there was a time with "+what, seen[what], true)
	}
}

func TestTheMostUrgentNodesComeFirst(t *testing.T) {
	r, hosts, _ := working(t, 9)
	for _, name := range []string{"cn8", "cn3"} {
		want(r, "the drain's error", r.Core.DrainNode(name, false, r.Now), nil)
		r.Poke()
		r.Run(second)
	}
	hosts[5].Entry().Failed = true
	r.await("trouble", minute, func() bool { return r.node(hosts[5]).Troubled })

	urgent := func(count int) (names []string) {
		for _, n := range r.Core.NodeStatuses(grow.Selection{Urgent: count}) {
			names = append(names, n.Name)
		}
		return names
	}
	all := urgent(100)
	want(r, "nodes", len(all), 9)
	want(r, "the first", fmt.Sprint(all[:3]), "[CN6 CN8 CN3]")
	for count := range all {
		want(r, fmt.Sprint("the first ", count), fmt.Sprint(urgent(count)), fmt.Sprint(all[:count]))
	}
}

func TestTheOverviewHasOneAlertOfAKind(t *testing.T) {
	r, hosts, _ := working(t, 20)
	hosts[0].Entry().Hidden, hosts[1].Entry().Hidden = true, true
	r.await("an alert for each of the two", hour, func() bool { return len(r.Core.Status().Alerts) == 2 })
	want(r, "alerts", fmt.Sprint(r.Core.Overview().Alerts), fmt.Sprint(r.Core.Status().Alerts[:1]))
}
