package page

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// lifeOf writes the first node's spans as "second:state".
func lifeOf(t *testing.T, p *Page, parameters string) string {
	t.Helper()
	var spans []string
	for _, s := range ask(t, p, parameters).Nodes[0].Spans {
		word := string(s.State)
		if s.Idle {
			word = "idle"
		} else if s.Unknown && s.State != eventlog.Unknown {
			word += "?"
		}
		spans = append(spans, fmt.Sprintf("%d:%s", s.Since.Second(), word))
	}
	return strings.Join(spans, " ")
}

func TestSpansFollowTransitionsAndIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		move(p, "cn1", heartbeat.Provisioning, "demand")
		time.Sleep(5 * time.Second)
		move(p, "cn1", heartbeat.Running, "joined")
		observe(p, grow.Activity, "cn1", "", grow.ReasonBusy)
		time.Sleep(5 * time.Second)
		observe(p, grow.Activity, "cn1", "", grow.ReasonNoJob)
		time.Sleep(5 * time.Second)
		move(p, "cn1", heartbeat.Draining, "idle")
		move(p, "cn1", heartbeat.Closing, "drained")
		move(p, "cn1", heartbeat.Closed, "returned")
		time.Sleep(5 * time.Second)

		expect(t, "whole life", lifeOf(t, p, ""), "0:provisioning 5:running 10:idle 15:draining 15:closing 15:closed")
		expect(t, "last 8s", lifeOf(t, p, "window=8s"), "10:idle 15:draining 15:closing 15:closed")
		expect(t, "nodes in the last 3s", ask(t, p, "window=3s").Total, 0)
		time.Sleep(retention)
		sampleNodes(p)
		expect(t, "nodes remembered after a week", len(p.nodes.Lives), 0)
	})
}

func TestANodeThatJoinsIdleWasNeverBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		move(p, "cn1", heartbeat.Running, "joined")
		observe(p, grow.Activity, "cn1", "", grow.ReasonNoJob)
		expect(t, "life", lifeOf(t, p, ""), "0:idle")
	})
}

// slow is a controller that goes on between its answer and the page's use of it.
type slow struct {
	fixed
	meanwhile func()
}

func (s slow) Status(ctx context.Context) (grow.Status, error) {
	defer s.meanwhile()
	return s.fixed.Status(ctx)
}

func TestAnOldStatusDoesNotUndoATransition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		old := fixed{Time: time.Now(), Nodes: []grow.NodeStatus{nodeOf("cn1", "general", heartbeat.Running)}}
		p.Sample(t.Context(), slow{old, func() {
			time.Sleep(time.Second)
			move(p, "cn1", heartbeat.Closing, "task-ended")
			move(p, "cn2", heartbeat.Provisioning, "demand")
			ask(t, p, "")
		}})

		expect(t, "cn1", lifeOf(t, p, "filter=cn1"), "0:running? 1:closing")
		expect(t, "cn2", lifeOf(t, p, "filter=cn2"), "1:provisioning")
	})
}

func TestActivityIsUnknownWhileTheHeadCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, pool := New(), poolOf("general", 0, 1)
		pool.Busy = pool.Held
		sampleNodes(p)
		move(p, "cn1", heartbeat.Running, "joined")
		observe(p, grow.Activity, "cn1", "", grow.ReasonBusy)
		for _, kind := range []grow.EventKind{grow.Raised, grow.Cleared} {
			time.Sleep(time.Second)
			p.Observe([]grow.Event{{Time: time.Now(), Kind: kind, Reason: grow.ReasonNodesUnknown}})
			samplePools(p, pool)
		}
		expect(t, "life", lifeOf(t, p, ""), "0:running 1:running? 2:running")
		expect(t, "busy", written(ask(t, p, "").Series.BusyNodes), "[0,null,1]")
	})
}

func TestSpansThatAreForgottenAreUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		move(p, "cn1", heartbeat.Running, "joined")
		for i := range 1000 {
			observe(p, grow.Activity, "cn1", "", []heartbeat.Reason{grow.ReasonBusy, grow.ReasonNoJob}[i%2])
			time.Sleep(time.Second)
		}
		expect(t, "spans", len(ask(t, p, "").Nodes[0].Spans), 400)
		expect(t, "the first", lifeOf(t, p, "")[:len("0:unknown 1:idle")], "0:unknown 1:idle")
	})
}

func TestNodesAreUnknownWhileAnotherControllerIsActive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		kept, lost := nodeOf("kept", "general", heartbeat.Running), nodeOf("lost", "general", heartbeat.Running)
		kept.Entry.Activity, lost.Entry.Activity = hpcclient.Busy, hpcclient.Busy
		sampleNodes(p, kept, lost)
		time.Sleep(time.Second)
		time.Sleep(time.Second)
		p.Observe([]grow.Event{{Time: time.Now(), Kind: grow.Noticed, Reason: "deposed"}})
		time.Sleep(30 * time.Second)
		p.Observe([]grow.Event{{Time: time.Now(), Kind: grow.Noticed, Reason: "started"}})
		sampleNodes(p, kept)

		expect(t, "kept", lifeOf(t, p, "filter=kept"), "0:running 2:unknown 32:running")
		expect(t, "lost", lifeOf(t, p, "filter=lost"), "0:running 2:unknown 32:closed")
	})
}

func TestTheNodesAreReadOnlyOnce(t *testing.T) {
	p := New()
	sampleNodes(p, manyNodes(2)...)
	sampleNodes(p, manyNodes(3)...)
	expect(t, "nodes", ask(t, p, "").Total, 2)
}

func TestALaunchThatMayBeTakenBackHasNoRow(t *testing.T) {
	p, node := New(), nodeOf("cn1", "general", heartbeat.Provisioning)
	node.Unsent = true
	sampleNodes(p, node)
	expect(t, "nodes", ask(t, p, "").Total, 0)
}

func TestObserveDoesNotWaitForAReader(t *testing.T) {
	p := New()
	p.lock.Lock()
	defer p.lock.Unlock()
	move(p, "cn1", heartbeat.Running, "joined")
	expect(t, "events waiting", len(p.sampler.Take()), 1)
}

func TestMemoryStaysFlatOver100000Cycles(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for name, hosts := range map[string]int{"the same hosts": 100, "a new host each time": 100_000} {
		t.Run(name, func(t *testing.T) {
			p := New()
			sampleNodes(p)
			var early int64
			for cycle := range 100_001 {
				host := fmt.Sprint("cn", cycle%hosts)
				move(p, host, heartbeat.Provisioning, "demand")
				move(p, host, heartbeat.Closed, "returned")
				if cycle%5000 == 0 {
					sampleNodes(p)
				}
				if cycle == 30_000 {
					early = heap()
				}
			}
			if growth := heap() - early; growth > 1<<20 {
				t.Errorf("the heap grew by %d bytes over the last 70,000 cycles", growth)
			}
			expect(t, "nodes remembered", ask(t, p, "").Total, min(hosts, returnedKept))
			expect(t, "the latest is among them", ask(t, p, fmt.Sprint("filter=cn", 99_999%hosts)).Total, 1)
		})
	}
}

func TestRowsStayInOrderAsNodesComeAndGo(t *testing.T) {
	const hosts = 300
	p, random, seen := New(), rand.New(rand.NewPCG(1, 2)), map[int]bool{}
	for life := range 1000 {
		number := random.IntN(hosts)
		seen[number] = true
		name := fmt.Sprint("cn", number)
		p.Observe([]grow.Event{{Time: time.Now(), Kind: grow.Transition, Node: name, Host: name, TaskID: fmt.Sprint(life), To: heartbeat.Provisioning}})
		if random.IntN(20) > 0 {
			continue
		}
		var got, want []string
		for _, node := range ask(t, p, "limit=500").Nodes {
			got = append(got, node.Name)
		}
		for _, number := range slices.Sorted(maps.Keys(seen)) {
			want = append(want, fmt.Sprint("cn", number))
		}
		expect(t, "rows", fmt.Sprint(got), fmt.Sprint(want))
	}
}
