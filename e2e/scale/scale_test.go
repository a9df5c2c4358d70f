//go:build linux

package scale

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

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
