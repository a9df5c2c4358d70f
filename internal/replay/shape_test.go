package replay

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func onNodes(history *trace.Trace, nodes ...int32) *trace.Trace {
	for i, count := range nodes {
		history.Jobs[i].Nodes = count
	}
	return history
}

func TestAJobGetsTheNodesThatItNames(t *testing.T) {
	hourOf := func(cores int) job { return job{0, 3600, cores} }
	for _, test := range []struct {
		name                 string
		history              *trace.Trace
		nodeHours, coreHours float64
	}{
		{"one core on each of ten", onNodes(traceOf(hourOf(10)), 10), 10, 10},
		{"jobs of several nodes share none", onNodes(traceOf(hourOf(10), hourOf(10), hourOf(1)), 10, 10, 1), 21, 21},
		{"jobs of one node do", onNodes(traceOf(hourOf(16), hourOf(16)), 1, 1), 1, 32},
		{"but are not split", onNodes(traceOf(hourOf(20), hourOf(20), hourOf(20)), 1, 1, 1), 3, 60},
		{"unless the machines are smaller than the trace's", onNodes(traceOf(hourOf(64), hourOf(128)), 1, 2), 6, 192},
	} {
		if r := run(t, test.history, setupOf(100, 32)); r.BusyNodeHours != test.nodeHours || r.BusyCoreHours != test.coreHours {
			t.Errorf("%s: %v node-hours and %v core-hours", test.name, r.BusyNodeHours, r.BusyCoreHours)
		}
	}
}

func TestBackfillKeepsWholeNodesForTheFirstJob(t *testing.T) {
	// From 300 to 1300 a job has one core of two nodes, and the next waits for both.
	for length, wantWaits := range map[int]float64{1000: 300 + 1300 + 300, 1001: 300 + 1300 + 1400} {
		setup := setupOf(2, 4)
		setup.Backfill, setup.Pool.IdleTimeout = true, time.Hour
		history := onNodes(traceOf(job{0, 1000, 1}, job{0, 100, 2}, job{0, length, 1}), 1, 2, 1)
		if got := run(t, history, setup).MeanWait; got != units.Rounded(wantWaits/3) {
			t.Errorf("%d s: the waits add up to %v, want %v", length, 3*got, wantWaits)
		}
	}
}
