package replay

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

var rewrite = flag.Bool("rewrite", false, "write examples/jobs.csv again")

// monday is when the made-up traces start.
var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// setupOf has the command line's defaults: 5 minutes to boot, and 3 to time out.
func setupOf(nodes, coresPerNode int) Setup {
	return Setup{CoresPerNode: coresPerNode, BootTime: 5 * time.Minute, Pool: grow.Pool{
		Name: "default", OS: "windows_server", Limits: grow.Limits{MaxNodes: nodes, MaxCores: grow.Unlimited},
		MaxProvisioning: grow.Unlimited, MaxDraining: 500, SettleTime: 10 * time.Second, IdleTimeout: 3 * time.Minute,
		ProvisionTimeout: 15 * time.Minute, HeartbeatTimeout: 5 * time.Minute, QuarantineTime: time.Minute,
	}}
}

// job is a submit time and a run time in seconds, and cores.
type job [3]int

func traceOf(jobs ...job) *trace.Trace {
	history := &trace.Trace{Start: monday}
	for i, j := range jobs {
		history.Jobs = append(history.Jobs, trace.Job{
			Submit: time.Duration(j[0]) * time.Second, Run: time.Duration(j[1]) * time.Second, Cores: int32(j[2]), Line: int32(i + 1),
		})
	}
	return history
}

func run(tb testing.TB, history *trace.Trace, setup Setup) *Result {
	tb.Helper()
	scenario, err := New(history, setup)
	check(tb, err)
	result, err := scenario.Run(tb.Context(), setup.Given())
	check(tb, err)
	return result
}

// madeUp is an office's work: short jobs by day, a few long ones, and quiet weekends.
func madeUp(seed uint64, span time.Duration) *trace.Trace {
	random := rand.New(rand.NewPCG(seed, 0))
	var jobs []job
	for minute := range int(span.Minutes()) {
		perHour := 0.5
		if hour, day := minute/60%24, minute/1440%7; day < 5 && hour >= 8 && hour < 18 {
			perHour = 7
		}
		if random.Float64() >= perHour/60 {
			continue
		}
		seconds := 60 << random.IntN(7)
		jobs = append(jobs, job{60*minute + random.IntN(60), seconds + random.IntN(seconds), 1 << random.IntN(7)})
	}
	return traceOf(jobs...)
}

func TestTheExampleIsWhatTheGeneratorMakes(t *testing.T) {
	const path = "../../examples/jobs.csv"
	var want strings.Builder
	want.WriteString("submit,run_time,cores\n")
	for _, j := range madeUp(7, units.Week).Jobs {
		fmt.Fprintf(&want, "%s,%.0f,%d\n", monday.Add(j.Submit).Format(time.RFC3339), j.Run.Seconds(), j.Cores)
	}
	if *rewrite {
		check(t, os.WriteFile(path, []byte(want.String()), 0o600))
	}
	got, err := os.ReadFile(path)
	check(t, err)
	if strings.ReplaceAll(string(got), "\r", "") != want.String() {
		t.Errorf("%s is out of date: run this test with -rewrite", path)
	}
}
