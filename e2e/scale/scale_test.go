//go:build linux

package scale

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

// BenchmarkGrowAndHold times one job on all the nodes from submit to start, and
// then watches the controller hold them for two sweeps.
func BenchmarkGrowAndHold(b *testing.B) {
	const settling, holding = 15 * time.Second, 30 * time.Second
	for _, nodes := range []int{1000, 2000, 5000, 10000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			r := start(b, nodes)
			_, wait := r.startJob(nodes)
			b.ReportMetric(wait.Seconds(), "s-to-start")
			b.ReportMetric(r.cpuSeconds(), "cpu-s-to-start")

			time.Sleep(settling)
			cpu, requests := r.cpuSeconds(), total(r.Snapshot().HeadRequests)
			time.Sleep(holding)
			b.ReportMetric(100*(r.cpuSeconds()-cpu)/holding.Seconds(), "%core-holding")
			b.ReportMetric(r.megabytes("VmRSS"), "MB-holding")
			b.ReportMetric(r.megabytes("VmHWM"), "MB-peak")
			// The resident figure also depends on how much of the burst's garbage has been given back by now.
			metrics, _ := r.get("/metrics")
			b.ReportMetric(r.find(metrics, `go_memstats_next_gc_bytes (\S+)`)/(1<<20), "MB-heap-goal")

			seen := r.Snapshot()
			b.ReportMetric((total(seen.HeadRequests)-requests)/holding.Seconds(), "head-requests/s")
			if seen.Launches != nodes || seen.Kills != 0 {
				b.Errorf("%d launches and %d kills", seen.Launches, seen.Kills)
			}
			for name, path := range map[string]string{"ms-status": "/api/v1/status", "ms-history": "/api/v1/history"} {
				_, took := r.get(path)
				b.ReportMetric(float64(took.Milliseconds()), name)
			}
		})
	}
}

// BenchmarkAddedDelay times what the controller adds to one machine's boot, and to
// its idle timeout. The second figure includes noticing the job's end, and this benchmark's own polling.
func BenchmarkAddedDelay(b *testing.B) {
	const idleTimeout = 3 * time.Minute
	r := start(b, 1)
	id, wait := r.startJob(1)
	b.ReportMetric((wait - bootTime).Seconds(), "s-added-to-start")

	time.Sleep(2 * time.Second) // So that it is seen at work.
	r.Finish(id)
	ended := time.Now()
	r.await(func(s lab.Snapshot) bool { return len(s.LiveTasks()) == 0 })
	b.ReportMetric((time.Since(ended) - idleTimeout).Seconds(), "s-added-to-return")
}

// BenchmarkNoDemand counts the calls to Mesos from the start, the subscription included.
func BenchmarkNoDemand(b *testing.B) {
	r := start(b, 200)
	time.Sleep(30 * time.Second)
	seen := r.Snapshot()
	b.ReportMetric(total(seen.MesosCalls), "mesos-calls")
	b.ReportMetric(float64(seen.OffersSent), "offers")
}

// BenchmarkSoak borrows and returns 2,000 machines 50 times, and logs what the
// controller holds after every fifth time.
func BenchmarkSoak(b *testing.B) {
	const machines, rounds = 2000, 50
	r := start(b, machines, "--poll-interval", "200ms", "--settle-time", "2s", "--idle-timeout", "1s")
	for round := 1; round <= rounds; round++ {
		id, _ := r.startJob(machines)
		r.Finish(id)
		seen := r.await(func(s lab.Snapshot) bool { return len(s.Entries) == 0 && len(s.LiveTasks()) == 0 })
		if round%5 != 0 {
			continue
		}
		state, err := os.Stat(filepath.Join(r.stateDir, "state.db"))
		must(b, err)
		metrics, _ := r.get("/metrics")
		b.Logf("%6d cycles: %3.0f MB resident, %3.0f MB heap goal, %2.0f goroutines, state file %d KiB", seen.Launches,
			r.megabytes("VmRSS"), r.find(metrics, `go_memstats_next_gc_bytes (\S+)`)/(1<<20),
			r.find(metrics, `go_goroutines (\S+)`), state.Size()>>10)
	}
}
