package replay

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// daily opens a window at a cron time in UTC, with a maximum of its own.
func daily(t *testing.T, start string, length time.Duration, maximum int) grow.Schedule {
	t.Helper()
	times, err := schedule.ParseCron(start)
	check(t, err)
	return schedule.New([]schedule.Window{{Name: "window", Start: times, Duration: length, Zone: time.UTC, MaxNodes: &maximum}})
}

func TestCasesWorkedOutByHand(t *testing.T) {
	// Busy and Held are in node-seconds.
	type outcome struct {
		Wait, Busy, Held       float64
		Launches, Peak, Killed int
	}
	for _, test := range []struct {
		name         string
		nodes, cores int
		change       func(*Setup)
		jobs         []job
		want         outcome
	}{
		{"a node boots, works and times out", 9, 1, nil, []job{{0, 3600, 1}}, outcome{300, 3600, 300 + 3600 + 180, 1, 1, 0}},
		{"a job spans nodes", 9, 4, nil, []job{{0, 600, 9}}, outcome{300, 3 * 600, 3 * 1080, 3, 3, 0}},
		{"jobs share a node", 9, 4, nil, []job{{0, 600, 2}, {400, 900, 2}}, outcome{150, 1000, 1480, 1, 1, 0}},
		{"an idle node is used again", 9, 1, nil, []job{{0, 100, 1}, {579, 100, 1}}, outcome{150, 200, 679 + 180, 1, 1, 0}},
		{"a node that timed out is not", 9, 1, nil, []job{{0, 100, 1}, {581, 100, 1}}, outcome{300, 200, 2 * 580, 2, 1, 0}},
		{"the maximum makes a job wait", 1, 1, nil, []job{{0, 1000, 1}, {0, 1000, 1}}, outcome{800, 2000, 2480, 1, 1, 0}},
		{"a maximum of cores allows whole machines only", 9, 4, func(s *Setup) { s.Pool.Limits.MaxCores = 7 },
			[]job{{0, 1000, 4}, {0, 1000, 4}}, outcome{800, 2000, 2480, 1, 1, 0}},
		// The first node idles from 400 to 800, past its timeout.
		{"an idle node is kept for a waiting job", 9, 1, nil, []job{{0, 100, 1}, {500, 100, 2}}, outcome{300, 300, 1080 + 580, 2, 2, 0}},
		// The node that joined at 300 counts against demand until 310.
		{"a new node has to settle", 9, 1, nil, []job{{0, 1000, 1}, {301, 1000, 1}}, outcome{304.5, 2000, 2 * 1480, 2, 2, 0}},
		{"a minimum outlasts the timeout", 9, 1, func(s *Setup) { s.Pool.Limits.MinNodes = 1 },
			[]job{{0, 100, 1}, {5000, 100, 1}}, outcome{150, 200, 5280, 1, 1, 0}},
		// The spare is taken at 1000 and replaced. It goes at 1380, its replacement at 2300, and the first node stays.
		{"a spare takes a job at once", 9, 1, func(s *Setup) { s.Pool.Limits.Spares = 1 },
			[]job{{0, 2000, 1}, {1000, 200, 1}}, outcome{150, 2200, 1380 + 1300 + 2480, 3, 3, 0}},
		{"nodes boot one by one", 9, 1, func(s *Setup) { s.Pool.MaxProvisioning = 1 },
			[]job{{0, 100, 2}}, outcome{600, 200, 880 + 580, 2, 2, 0}},
		{"a job waits for the schedule", 0, 1, func(s *Setup) { s.Pool.Schedule = daily(t, "0 6 * * MON", time.Hour, 1) },
			[]job{{0, 100, 1}}, outcome{6*3600 + 300, 100, 580, 1, 1, 0}},
		{"a drain waits for its job", 1, 1, func(s *Setup) { s.Pool.Schedule = daily(t, "0 1 * * *", 5*time.Hour, 0) },
			[]job{{0, 7200, 1}}, outcome{300, 7200, 7501, 1, 1, 0}},
		{"a drain timeout does not", 1, 1, func(s *Setup) {
			s.Pool.Schedule, s.Pool.DrainTimeout = daily(t, "0 1 * * *", 5*time.Hour, 0), time.Minute
		}, []job{{0, 7200, 1}}, outcome{300, 3360, 3660, 1, 1, 1}},
	} {
		t.Run(test.name, func(t *testing.T) {
			setup := setupOf(test.nodes, test.cores)
			if test.change != nil {
				test.change(&setup)
			}
			r := run(t, traceOf(test.jobs...), setup)
			used := r.sizes.total()
			got := outcome{r.MeanWait, used.busy, used.held, r.Launches, r.PeakNodes, r.KilledJobs}
			if diff := cmp.Diff(test.want, got, cmpopts.EquateApprox(0, 0.001)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWaitsAreSummedUp(t *testing.T) {
	// On one node, 20 jobs wait 300, 400 and so on up to 2200 seconds.
	var jobs []job
	for range 20 {
		jobs = append(jobs, job{0, 100, 2})
	}
	r := run(t, traceOf(jobs...), setupOf(1, 2))
	if r.MeanWait != 1250 || r.MedianWait != 1250 || r.P95Wait != 2100 || r.BusyNodeHours != 0.556 || r.BusyCoreHours != 1.111 {
		t.Errorf("got %+v", r)
	}
}

func TestBackfillNeverDelaysTheFirstJob(t *testing.T) {
	// From 300, a job has 2 of the 4 cores until 1300, and the next waits for more.
	for _, test := range []struct {
		name      string
		next      int
		last      job
		limit     time.Duration
		wantWaits float64
	}{
		{"a job that ends in time starts", 4, job{0, 1000, 2}, 0, 300 + 1300 + 300},
		{"a longer one waits", 4, job{0, 1001, 2}, 0, 300 + 1300 + 1400},
		{"so does one that asked for longer", 4, job{0, 10, 2}, time.Hour, 300 + 1300 + 1400},
		{"a long one may have cores that are left over", 3, job{0, 9000, 1}, 0, 300 + 1300 + 300},
	} {
		history := traceOf(job{0, 1000, 2}, job{0, 100, test.next}, test.last)
		history.Jobs[2].Limit = test.limit
		setup := setupOf(1, 4)
		setup.Backfill = true
		if got := run(t, history, setup).MeanWait; got != units.Rounded(test.wantWaits/3) {
			t.Errorf("%s: the waits add up to %v, want %v", test.name, 3*got, test.wantWaits)
		}
	}
}

func TestJobsThatCanNeverFitAreSkipped(t *testing.T) {
	setup := setupOf(1, 4)
	setup.Pool.Schedule = daily(t, "0 0 1 6 *", time.Hour, 2)
	scenario, err := New(traceOf(job{0, 9, 8}, job{0, 9, 9}, job{0, 9, 500}), setup)
	check(t, err)
	if diff := cmp.Diff(trace.Skips{{Cause: trace.TooLarge, Rows: 2, FirstLine: 2}}, scenario.Skipped); diff != "" {
		t.Error(diff)
	}
}

func TestHopelessReplaysEnd(t *testing.T) {
	for want, change := range map[string]func(*Setup){
		"every job needs more than the 0 cores":     func(s *Setup) { s.Pool.Limits.MaxNodes = 0 },
		"make --provision-timeout longer":           func(s *Setup) { s.BootTime = time.Hour },
		"raise --cores-per-node":                    func(s *Setup) { s.Pool.MinCores = 2 },
		"--all-or-nothing borrows only when all 4 ": func(s *Setup) { s.Pool.GatherTime = 30 * time.Second },
		"for longer than they take to boot": func(s *Setup) {
			s.Pool.Limits.MaxNodes, s.Pool.Schedule = 0, daily(t, "0 6 * * *", time.Minute, 2)
		},
	} {
		setup := setupOf(3, 1)
		change(&setup)
		scenario, err := New(traceOf(job{0, 60, 2}, job{0, 60, 2}), setup)
		if err == nil {
			_, err = scenario.Run(t.Context(), setup.Given())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestARunCanBeInterrupted(t *testing.T) {
	scenario, err := New(traceOf(job{0, 60, 1}), setupOf(1, 1))
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := scenario.Run(ctx, scenario.Given()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
