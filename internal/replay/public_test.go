package replay

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
)

// These logs are from the Parallel Workloads Archive. Bill Nitzberg provided
// NASA's, Ake Sandgren HPC2N's, and Motoyoshi Kurokawa RICC's.
const (
	nasa  = "NASA-iPSC-1993-3.1-cln.swf"
	hpc2n = "HPC2N-2002-excerpt.swf"
	ricc  = "RICC-2010-2.swf.gz"
)

func readPublic(tb testing.TB, name string) *trace.Trace {
	tb.Helper()
	folder := os.Getenv("HPCPOOL_TRACES")
	if folder == "" {
		tb.Skip("set HPCPOOL_TRACES to a folder with", name)
	}
	file, err := os.Open(filepath.Join(folder, name))
	check(tb, err)
	defer file.Close()
	history, err := trace.Read(file, trace.Options{})
	check(tb, err)
	return history
}

func replayPublic(tb testing.TB, name string, setup Setup) (*Scenario, *Result) {
	tb.Helper()
	scenario, err := New(readPublic(tb, name), setup)
	check(tb, err)
	result, err := scenario.Run(tb.Context(), setup.Given())
	check(tb, err)
	return scenario, result
}

func TestNASAAgreesWithASimplerModel(t *testing.T) {
	scenario, r := replayPublic(t, nasa, setupOf(128, 1))
	if r.Jobs != 18_066 || scenario.Skipped.Rows() != 173 || math.Round(r.BusyNodeHours) != 131_733 {
		t.Errorf("%d jobs, %v busy node-hours, skipped %v", r.Jobs, r.BusyNodeHours, scenario.Skipped)
	}
	if over := r.HeldNodeHours/r.BusyNodeHours - 1; math.Abs(r.MeanWait-147) > 7 || math.Abs(over-0.15) > 0.01 {
		t.Errorf("mean wait %v s and %v more held than busy; want about 147 s and 0.15", r.MeanWait, over)
	}
}

func TestKeepWarmQuartersNASAsWaitAtLittleCostToRICC(t *testing.T) {
	setup := setupOf(128, 1)
	setup.LenderSize, setup.Owner = 256, NewLoad(ricc, readPublic(t, ricc), 256)
	_, plain := replayPublic(t, nasa, setup)
	setup.Pool.KeepWarm, setup.Pool.Headroom.Percent = 4*time.Hour, 5
	_, warm := replayPublic(t, nasa, setup)
	if warm.MeanWait > plain.MeanWait/4 || plain.Lacked() == 0 || warm.Lacked() > 1.25*plain.Lacked() {
		t.Errorf("the mean wait goes from %v s to %v, and the node-hours lacked from %v to %v", plain.MeanWait, warm.MeanWait, plain.Lacked(), warm.Lacked())
	}
}

func TestHPC2NLosesOnlyItsUnknownRunTimes(t *testing.T) {
	scenario, r := replayPublic(t, hpc2n, setupOf(120, 2))
	if r.Jobs != 3_145 || scenario.Skipped.Rows() != 25 || scenario.start.Year() != 2002 {
		t.Errorf("%d jobs from %v, skipped %v", r.Jobs, scenario.start, scenario.Skipped)
	}
}

func BenchmarkNASA(b *testing.B) {
	for b.Loop() {
		replayPublic(b, nasa, setupOf(128, 1))
	}
}

func BenchmarkRICC(b *testing.B) {
	for name, backfill := range map[string]bool{"fcfs": false, "backfill": true} {
		b.Run(name, func(b *testing.B) {
			setup := setupOf(1024, 8)
			setup.Backfill = backfill
			for b.Loop() {
				replayPublic(b, ricc, setup)
			}
		})
	}
}

func BenchmarkMadeUpWeeks(b *testing.B) {
	history := madeUp(1, 4*7*24*time.Hour)
	for b.Loop() {
		run(b, history, setupOf(32, 8))
	}
}
