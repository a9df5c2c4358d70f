package review

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func reportOf(filter Filter, lines ...eventlog.Line) Report {
	totals := NewTotals(filter)
	for _, line := range lines {
		totals.Add(Entry{Line: line})
	}
	return totals.Finish(minute(10_000))
}

// However much of the log has been rotated away, the hours are those counted minute by minute.
func TestHeldHoursMatchTheTruth(t *testing.T) {
	const minutes = 300
	cycle := []heartbeat.State{"", "provisioning", "running", "draining", "closing", "closed"}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		logStart, since := random.IntN(100), random.IntN(150)
		until := since + 1 + random.IntN(200)
		var lines []eventlog.Line
		var stage [12]int
		held, nodeMinutes := 0, 0
		for at := range minutes {
			if at <= logStart {
				lines = []eventlog.Line{mark(at)}
			}
			for host := range stage {
				if random.IntN(1+host*host*2) > 0 {
					continue
				}
				from, to := cycle[stage[host]], cycle[stage[host]+1]
				lines = append(lines, move(at, fmt.Sprint("h", host), from, to, "demand"))
				stage[host] = (stage[host] + 1) % 5
				held += map[heartbeat.State]int{"provisioning": 1, "closed": -1}[to]
			}
			if at%50 == 49 {
				lines = append(lines, sample(at, 50, held, 0))
			}
			if at >= max(logStart, since) && at < until {
				nodeMinutes += held
			}
		}
		got := reportOf(Filter{Range: Range{minute(since), minute(until)}}, append(lines, mark(minutes))...).Total.NodeHoursHeld
		if want := float64(nodeMinutes) / 60; math.Abs(got-want) > 0.001 {
			t.Errorf("seed %d: %v node-hours, want %v", seed, got, want)
		}
	}
}

func TestIdleLeavesOutTimeWithoutAController(t *testing.T) {
	lines := []eventlog.Line{sample(0, 30, 2, 2), sample(30, 30, 2, 2), sample(150, 0, 2, 2), sample(180, 30, 2, 1)}
	if got := reportOf(Filter{}, lines...).Total; got.NodeHoursHeld != 6 || *got.NodeHoursIdle != 1.5 {
		t.Errorf("held %v, idle %v", got.NodeHoursHeld, *got.NodeHoursIdle)
	}
	if got := reportOf(Filter{Range: Range{minute(15), minute(165)}}, lines...).Total; got.NodeHoursHeld != 5 || *got.NodeHoursIdle != 0.75 {
		t.Errorf("clipped: held %v, idle %v", got.NodeHoursHeld, *got.NodeHoursIdle)
	}
}

func TestIdleIsAShareOfTheObservedTime(t *testing.T) {
	headDown, unread := sample(60, 30, 2, 0), sample(60, 30, 2, 1)
	headDown.Summary.Alerts, unread.Summary.Busy.Nodes = []heartbeat.Reason{"nodes-unknown"}, 0
	for name, test := range map[string]struct {
		then                  []eventlog.Line
		observed, notObserved float64
	}{
		"a stop or a crash":     {[]eventlog.Line{sample(150, 0, 2, 2), sample(180, 30, 2, 2)}, 2, 4},
		"a missing file":        {[]eventlog.Line{sample(180, 30, 2, 2)}, 2, 4},
		"a frozen controller":   {[]eventlog.Line{sample(180, 150, 2, 2)}, 2, 4},
		"a head that is down":   {[]eventlog.Line{headDown}, 1, 1},
		"a node not yet read":   {[]eventlog.Line{unread}, 1.5, 0.5},
		"a node that just came": {[]eventlog.Line{move(54, "c/1", "", "provisioning", "demand"), move(54, "c/1", "provisioning", "running", "joined"), sample(60, 30, 3, 3)}, 2.1, 0},
		"no last summary":       {[]eventlog.Line{mark(45)}, 1, 0.5},
	} {
		got := reportOf(Filter{}, append([]eventlog.Line{sample(0, 0, 2, 2), sample(30, 30, 2, 2)}, test.then...)...).Total
		if got.NodeHoursObserved != test.observed || got.NodeHoursNotObserved != test.notObserved || *got.IdlePercent != 100 {
			t.Errorf("%s: %v%% idle of %v node-hours, and %v not observed", name, *got.IdlePercent, got.NodeHoursObserved, got.NodeHoursNotObserved)
		}
	}
}

func TestTimeThatWasRotatedAwayIsNamed(t *testing.T) {
	report := reportOf(Filter{Range: Range{minute(0), minute(100)}}, sample(60, 30, 2, 2), sample(90, 30, 2, 2))
	if text := report.Text(time.UTC); report.SecondsOutsideLog != 4200 || !strings.Contains(text, "covers 30m of the 1h40m asked for (30.0%)") {
		t.Error(text)
	}
	untilNow := reportOf(Filter{Range: Range{Since: minute(0)}}, sample(60, 30, 2, 2), sample(90, 30, 2, 2))
	if got := untilNow.Coverage; got.AskedSeconds != 600_000 || got.CoveredSeconds != 1800 {
		t.Errorf("without an end: %+v", got)
	}
}

func TestADeathUnderAJobIsTold(t *testing.T) {
	death := eventlog.LineOf(grow.Event{Time: minute(9), Kind: grow.Noticed, Reason: grow.ReasonDiedBusy, Pool: "cpu", Node: "A", Host: "a", TaskID: "a/1"})
	lines := []eventlog.Line{move(0, "a/1", "", "provisioning", "demand"), move(4, "a/1", "provisioning", "running", "joined"), death}
	report := reportOf(Filter{}, lines...)
	if text := report.Text(time.UTC); report.Total.DiedBusy != 1 || !strings.Contains(text, "busy when they died\n  1  a") || strings.Contains(text, "No node failed") {
		t.Error(text)
	}
	if text := LifeText(livesOf(t, Filter{}, lines...)[0], time.UTC); !strings.Contains(text, "It was busy when it died.") {
		t.Error(text)
	}
	if earlier := reportOf(Filter{Range: Range{Until: minute(9)}}, lines...); earlier.Total.DiedBusy != 0 {
		t.Errorf("before it: %+v", earlier.Total)
	}
}

func TestFailuresAndJoins(t *testing.T) {
	leftover := move(0, "e", "", "closing", "leftover")
	leftover.TaskID = ""
	lines := []eventlog.Line{
		leftover,
		move(0, "a/1", "", "provisioning", "demand"), move(0, "b/1", "", "provisioning", "demand"), move(0, "c/1", "", "provisioning", "adopted"),
		move(1, "c/1", "provisioning", "running", "joined"),
		move(2, "a/1", "provisioning", "closing", "setup-failed"), move(3, "a/1", "closing", "closed", "returned"),
		move(4, "b/1", "provisioning", "running", "joined"),
		move(10, "a/2", "", "provisioning", "demand"), move(16, "a/2", "provisioning", "running", "joined"),
		move(20, "a/2", "running", "draining", "unhealthy"), move(21, "a/2", "draining", "closing", "unhealthy"),
		move(22, "b/1", "running", "draining", "unhealthy"), move(23, "c/1", "running", "draining", "forced"),
		move(37, "a/2", "closing", "closed", "entry-stuck"), mark(45),
	}
	report := reportOf(Filter{}, lines...)
	want := Report{
		Start: report.Start, End: report.End, Pools: report.Pools, Coverage: report.Coverage,
		DiedBusyByHost: []HostCount{},
		Total: Usage{
			NodeHoursHeld: 2, NodeHoursObserved: 0.5, NodeHoursNotObserved: 1.5, NodeHoursIdle: new(0.0), IdlePercent: new(0.0),
			Borrowed: 3, Failed: 3, TimeToJoin: &JoinTimes{2, 240, 360, 360},
		},
		FailuresByCause: []CauseCount{{"unhealthy", 2}, {"setup-failed", 1}},
		FailuresByHost:  []HostCount{{"a", 2, []CauseCount{{"setup-failed", 1}, {"unhealthy", 1}}}, {"b", 1, []CauseCount{{"unhealthy", 1}}}},
	}
	if diff := cmp.Diff(want, report); diff != "" {
		t.Error(diff)
	}
	one := reportOf(Filter{Nodes: []string{"a"}, Range: Range{Since: minute(7)}}, lines...).Total
	if diff := cmp.Diff(Usage{
		NodeHoursHeld: 0.45, NodeHoursObserved: 0.367, NodeHoursNotObserved: 0.083, NodeHoursIdle: new(0.0), IdlePercent: new(0.0),
		Borrowed: 1, Failed: 1, TimeToJoin: &JoinTimes{1, 360, 360, 360},
	}, one); diff != "" {
		t.Error(diff)
	}
}

func TestPercentilesAreWithinOnePercent(t *testing.T) {
	random, times := rand.New(rand.NewPCG(1, 2)), histogram{}
	seconds := make([]float64, 100_000)
	for i := range seconds {
		d := time.Duration(1000+random.ExpFloat64()*300_000) * time.Millisecond
		times.add(d)
		seconds[i] = units.Rounded(d.Seconds())
	}
	slices.Sort(seconds)
	near := func(got, exact float64) bool { return got >= exact && got <= exact*1.01 }
	got := times.joinTimes()
	if !near(got.MedianSeconds, seconds[49_999]) || !near(got.P95Seconds, seconds[94_999]) || got.WorstSeconds != seconds[99_999] || len(times) > 1000 {
		t.Errorf("%+v from %d buckets", got, len(times))
	}
}

// BenchmarkReview reports the largest live heap, which must not follow the size of the log.
func BenchmarkReview(b *testing.B) {
	for _, lines := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			dir := b.TempDir()
			b.SetBytes(writeLives(b, dir, lines))
			var peak uint64
			for b.Loop() {
				totals, read := NewTotals(Filter{}), 0
				must(b, Log{Paths: []string{dir}}.Read(b.Context(), func(entry Entry) error {
					if read++; read%(lines/5) == 0 {
						var memory runtime.MemStats
						runtime.GC()
						runtime.ReadMemStats(&memory)
						peak = max(peak, memory.HeapAlloc)
					}
					totals.Add(entry)
					return nil
				}))
			}
			b.ReportMetric(float64(peak>>10), "live-KiB")
		})
	}
}

// writeLives logs a thousand hosts that join and fail, again and again.
func writeLives(b *testing.B, dir string, lines int) (size int64) {
	b.Helper()
	file, err := os.Create(filepath.Join(dir, eventlog.FileName))
	must(b, err)
	defer file.Close()
	out := bufio.NewWriter(file)
	states := []heartbeat.State{"", "provisioning", "running", "draining", "closing", "closed"}
	reasons := []heartbeat.Reason{"demand", "joined", "unhealthy", "drained", "returned"}
	for i := range lines {
		step := i / 1000 % 5
		n, err := out.Write(move(i/100, fmt.Sprintf("h%d/%d", i%1000, i/5000), states[step], states[step+1], reasons[step]).AppendJSON(nil))
		must(b, err)
		size += int64(n)
	}
	must(b, out.Flush())
	return size
}

func TestAnotherControllersTimeIsNotHeld(t *testing.T) {
	notice := func(at int, why heartbeat.Reason) eventlog.Line { return overall(at, grow.Noticed, why) }
	for name, test := range map[string]struct {
		filter Filter
		lines  []eventlog.Line
		want   float64
	}{
		"a takeover":               {Filter{}, []eventlog.Line{notice(0, "standby"), notice(600, "started"), aboutA(600, grow.Activity, "busy"), sample(600, 0, 1, 0), sample(660, 60, 1, 0)}, 1},
		"a takeover, with no head": {Filter{}, []eventlog.Line{notice(0, "standby"), notice(600, "started"), sample(600, 0, 1, 0), sample(660, 60, 1, 0)}, 1},
		"one node, and two spells": {Filter{Nodes: []string{"a"}}, []eventlog.Line{
			aboutA(0, grow.Activity, "busy"), notice(60, "deposed"), notice(600, "started"), aboutA(600, grow.Activity, "busy"), notice(660, "stopped"),
		}, 2},
		"one pool, whose nodes no line names": {Filter{Pools: []string{"cpu"}}, []eventlog.Line{
			sample(0, 60, 1, 0), sample(60, 60, 1, 0), notice(60, "deposed"), notice(600, "started"), sample(600, 0, 1, 0), sample(660, 60, 1, 0),
		}, 2},
	} {
		if got := reportOf(test.filter, test.lines...).Total.NodeHoursHeld; got != test.want {
			t.Errorf("%s: %v node-hours, want %v", name, got, test.want)
		}
	}
}
