package page_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/archive"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/metrics"
	"github.com/hpcpool/hpcpool/internal/web/page"
)

const largePool = 100_000

// still is a real core that holds many nodes, and runs no further round.
type still struct {
	api.Controller
	mu   sync.Mutex
	core *grow.Core
	// busy is the CPU time that questions would have taken of the control loop.
	busy time.Duration
}

func largeRecord(i int) heartbeat.Record {
	host := fmt.Sprintf("cn%06d.lab.example", i*7919%largePool)
	return heartbeat.Record{
		Name: heartbeat.Name(host, 0), Host: host, Pool: "default", TaskID: "default." + host + ".8c.1f2e3d4c", Cores: 8,
		State: heartbeat.Running, Reason: grow.ReasonJoined, OwnsEntry: true, WasInService: true,
	}
}

// holdStill has a minimum, so that the core must choose which idle nodes it keeps.
func holdStill(tb testing.TB, nodes int, activity hpcclient.Activity) *still {
	tb.Helper()
	now, pool := time.Now(), sim.Pool("")
	pool.Limits.MinNodes = nodes / 10
	var saved grow.State
	var entries []hpcclient.Node
	for i := range nodes {
		record := largeRecord(i)
		record.Since, record.BorrowedAt = now.Add(-time.Duration(i)*time.Millisecond), now.Add(-time.Hour)
		saved.Nodes = append(saved.Nodes, record)
		entries = append(entries, hpcclient.Node{Name: record.Name, Phase: hpcclient.Online, Health: hpcclient.Healthy, Activity: activity, Groups: []string{"Mesos"}})
	}
	core, err := grow.New(sim.Config(pool), saved, now)
	if err != nil {
		tb.Fatal(err)
	}
	core.HandleLenderEvent(grow.Connected{LenderID: "framework"}, now)
	// Each round moves only so many nodes.
	for range 2 + nodes/250 {
		plan := core.Decide(now)
		core.Saved(nil, now)
		core.DemandRead(map[string]hpcclient.Demand{"default": {}}, nil, plan.Time, now)
		if len(plan.ReadNodes.Hosts) > 0 {
			core.NodesRead(plan.ReadNodes, entries, nil, now)
		}
	}
	if got := core.Overview().Pools[0]; got.Busy.Nodes+got.Idle.Nodes != nodes {
		tb.Fatalf("the core has read only %d of its nodes", got.Busy.Nodes+got.Idle.Nodes)
	}
	return &still{core: core}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func onLoop[Answer any](s *still, question func() Answer) (Answer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	began := cpuTime()
	defer func() { s.busy += cpuTime() - began }()
	return question(), nil
}

func (s *still) Overview(context.Context) (grow.Status, error) { return onLoop(s, s.core.Overview) }
func (s *still) Status(context.Context) (grow.Status, error)   { return onLoop(s, s.core.Status) }
func (s *still) NodeNames(context.Context) ([]string, error)   { return onLoop(s, s.core.NodeNames) }

func (s *still) Describe(_ context.Context, nodes grow.Selection) (grow.Status, error) {
	return onLoop(s, func() grow.Status { return s.core.Describe(nodes) })
}

// serve has nothing in its cache.
func (s *still) serve(history *page.Page) (*api.Server, *metrics.Metrics) {
	server := api.NewServer(api.Options{Controller: s, Lender: "Mesos"})
	counts := metrics.New("dev", server.Status, func() *config.Settings { return &config.Settings{} })
	server.Mount(history.Handler(), "/{$}", "/assets/", "/api/v1/history")
	server.Mount(counts.Handler(), "/metrics")
	return server, counts
}

// BenchmarkLargePool asks a core with 100,000 nodes through the real handlers. No answer is cached.
func BenchmarkLargePool(b *testing.B) {
	for _, activity := range []hpcclient.Activity{hpcclient.Busy, hpcclient.Idle} {
		b.Run(string(activity), func(b *testing.B) {
			pools, history := holdStill(b, largePool, activity), page.New()
			history.Sample(b.Context(), pools)
			for _, route := range [][2]string{
				{"healthz", "/healthz"}, {"metrics", "/metrics"},
				{"no nodes", "/api/v1/status?nodes=false"}, {"25 nodes", "/api/v1/status?limit=25"},
				{"explain", "/api/v1/explain"}, {"explain a node", "/api/v1/explain?name=cn050000"}, {"explain a slip", "/api/v1/explain?name=defaulz"},
				{"history", "/api/v1/history?offset=50000"}, {"history by name", "/api/v1/history?filter=cn0500"},
				{"every node", "/api/v1/status"},
			} {
				b.Run(route[0], func(b *testing.B) { pools.timeRequest(b, history, route[1]) })
			}
			b.Run("a second unasked", func(b *testing.B) {
				for b.Loop() {
					history.Sample(b.Context(), pools)
				}
			})
			if _, err := pools.core.AddReclaim(grow.Reclaim{Nodes: 100, By: time.Now().Add(time.Hour)}, time.Now()); err != nil {
				b.Fatal(err)
			}
			b.Run("25 nodes and a reclaim", func(b *testing.B) { pools.timeRequest(b, history, "/api/v1/status?limit=25") })
		})
	}
}

func (s *still) timeRequest(b *testing.B, history *page.Page, target string) {
	b.Helper()
	runtime.GC()
	began, size := cpuTime(), 0
	s.busy = 0
	for b.Loop() {
		server, _ := s.serve(history)
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, httptest.NewRequestWithContext(b.Context(), http.MethodGet, "http://127.0.0.1"+target, nil))
		if size = reply.Body.Len(); reply.Code != http.StatusOK && reply.Code != http.StatusNotFound {
			b.Fatal(reply.Code, reply.Body)
		}
	}
	b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms")
	b.ReportMetric(s.busy.Seconds()*1000/float64(b.N), "loop-ms")
	b.ReportMetric(float64(size), "bytes")
}

// arrivalOf has the events of one machine, from its launch to its first job.
func arrivalOf(record heartbeat.Record) []grow.Event {
	events := []grow.Event{
		{Kind: grow.Transition, Reason: grow.ReasonDemand, To: heartbeat.Provisioning, Detail: "short of 100000 nodes"},
		{Kind: grow.Acted, Reason: grow.ReasonDemand, Action: "admit"},
		{Kind: grow.Acted, Reason: grow.ReasonDemand, Action: "group"},
		{Kind: grow.Acted, Reason: grow.ReasonDemand, Action: "resume"},
		{Kind: grow.Transition, Reason: grow.ReasonJoined, From: heartbeat.Provisioning, To: heartbeat.Running, Detail: "after 8s"},
		{Kind: grow.Activity, Reason: grow.ReasonNoJob},
		{Kind: grow.Activity, Reason: grow.ReasonBusy},
	}
	for i := range events {
		e := &events[i]
		e.Pool, e.Node, e.Host, e.TaskID, e.Cores = record.Pool, record.Name, record.Host, record.TaskID, record.Cores
	}
	return events
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkArrivals gives the events of 100,000 machines to the heartbeat log, a JSON console, the history, the API, the page and the metrics.
func BenchmarkArrivals(b *testing.B) {
	const wave, round = 10_000, 1000
	var arrivals [][]grow.Event
	for i := range largePool {
		arrivals = append(arrivals, arrivalOf(largeRecord(i)))
	}
	for b.Loop() {
		dir, pools, history := b.TempDir(), holdStill(b, 0, ""), page.New()
		server, counts := pools.serve(history)
		before, began := heapInUse(), cpuTime()
		recorder := archive.NewRecorder(dir)
		stopRecorder := recorder.Start(pools, func(damage string) { b.Error(damage) })
		log, err := eventlog.Open(eventlog.Options{Dir: dir, Console: io.Discard})
		if err != nil {
			b.Fatal(err)
		}
		history.Sample(b.Context(), pools)
		var plan grow.Plan
		for first := 0; first < largePool; first += wave {
			for step := range arrivals[0] {
				for _, events := range arrivals[first : first+wave] {
					events[step].Time = time.Now()
					if plan.Events = append(plan.Events, events[step]); len(plan.Events) == round {
						log.Record(plan.Events...)
						recorder.Observe(plan.Events)
						server.Observe(plan.Events)
						history.Observe(plan.Events)
						counts.Observe(plan)
						plan.Events = plan.Events[:0]
						// The controller rests between rounds, in which the writers catch up.
						time.Sleep(10 * time.Millisecond)
					}
				}
			}
			history.Sample(b.Context(), pools)
		}
		stopRecorder()
		if err := log.Close(); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric((cpuTime()-began).Seconds()*1e6/largePool, "cpu-µs/node")
		b.ReportMetric((heapInUse()-before)/largePool, "held-B/node")
		runtime.KeepAlive(server)
	}
}
