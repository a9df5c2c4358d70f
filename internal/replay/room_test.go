package replay

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func lentBy(setup Setup, machines int, owner ...job) Setup {
	setup.LenderSize, setup.Owner = machines, NewLoad("owner", traceOf(owner...), machines)
	return setup
}

func keptWarm(setup Setup, headroom int) Setup {
	setup.Pool.KeepWarm, setup.Pool.Headroom = time.Hour, grow.Headroom{Machines: headroom}
	return setup
}

func TestTheOwnersLoadGoesByStartsScaledToItsPeakAndRepeats(t *testing.T) {
	// In use: 100 processors from 10 s, 400 from 40 s, 1 from 60 s, and none from 70 s to the last job's 90 s.
	for name, text := range map[string]string{
		"SWF": "1 0 10 50 100 -1 -1 -1 -1\n2 5 35 20 300 -1 -1 -1 -1\n3 6 54 10 1 -1 -1 -1 -1\n4 90 -1 20 200 -1 -1 -1 -1\n",
		"CSV": "submit,start,end,cores\n0,10,60,100\n5,40,60,300\n6,60,70,1\n90,90,110,200\n",
	} {
		history, err := trace.Read(strings.NewReader(text), trace.Options{})
		check(t, err)
		load := NewLoad(name, history, 10)
		var got []int
		for at := time.Duration(0); len(got) < 14; {
			machines, until := load.at(at)
			got, at = append(got, int(at.Seconds()), machines), until
		}
		if want := []int{0, 3, 30, 10, 50, 1, 60, 0, 80, 5, 100, 3, 130, 10}; !slices.Equal(got, want) || !history.HasStarts {
			t.Errorf("%s: seconds and machines are %v, want %v", name, got, want)
		}
	}
}

func TestKeepWarmSparesABootUntilTheOwnerNeedsTheRoom(t *testing.T) {
	// Four nodes are idle from 6 minutes until the second job, at 30. The owner needs 2 of the 10 machines, and from 20 minutes more.
	jobs := traceOf(job{0, 60, 4}, job{1800, 60, 4})
	needing := func(machines int) Setup {
		return lentBy(setupOf(4, 1), 10, job{0, 1200, 2}, job{1200, 300, machines}, job{1500, 100_000, 2}, job{101_500, 1, 10})
	}
	patient := needing(9)
	patient.Pool.IdleTimeout = time.Hour
	for name, test := range map[string]struct {
		setup         Setup
		launches      int
		lackedSeconds float64
	}{
		"a short timeout":            {needing(9), 8, 0},
		"a long timeout":             {patient, 4, 3 * 300},
		"warm, with the headroom":    {keptWarm(needing(4), 2), 4, 0},
		"warm, without it":           {keptWarm(needing(5), 2), 8, 0},
		"warm, with the owner short": {keptWarm(needing(9), 2), 8, 0},
	} {
		r := run(t, jobs, test.setup)
		if r.Launches != test.launches || *r.LackedNodeHours != test.lackedSeconds/3600 || r.MeanWait != 300*float64(test.launches)/8 {
			t.Errorf("%s: %v node-hours lacked in %+v", name, r.Lacked(), r)
		}
	}
	// The first nodes are held for 20 minutes, and the second for a boot, a job and the keep-warm time.
	if r := run(t, jobs, keptWarm(needing(9), 2)); r.HeldNodeHours != units.Rounded(4*(20+5+1+60)/60.0) {
		t.Errorf("%v node-hours held", r.HeldNodeHours)
	}
}

func TestWhatTheOwnerLacksAgreesWithACountBySeconds(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		nodes := rapid.IntRange(1, 6).Draw(rt, "nodes")
		size, owner := nodes+rapid.IntRange(0, 6).Draw(rt, "others"), drawJobs(rt, 50)
		setup := lentBy(setupOf(nodes, 1), size, owner...)
		setup.Pool.Limits.MinNodes = nodes
		// One node is busy from its boot until 50,000 s, and all are held for an idle timeout more.
		const booted, ended, counted = 300, 50_000, 50_180
		r := run(t, traceOf(job{0, ended - booted, 1}), setup)

		var used []int
		for _, j := range owner {
			used = append(used, make([]int, max(0, j[0]+j[1]-len(used)))...)
			for second := range j[1] {
				used[j[0]+second] += j[2]
			}
		}
		peak, want := slices.Max(used), 0
		for second := booted; second < counted; second++ {
			idle, needed := nodes, (used[second%len(used)]*size+peak-1)/peak
			if second < ended {
				idle--
			}
			want += min(idle, max(0, needed+nodes-size))
		}
		if math.Abs(r.Lacked()-float64(want)/3600) > 0.001 {
			rt.Fatalf("%v node-hours lacked, want %v", r.Lacked(), float64(want)/3600)
		}
	})
}

func TestKeepWarmIsOneTimeoutOrTheOtherWhereTheRoomNeverChanges(t *testing.T) {
	history, short := madeUp(5, units.Day), setupOf(16, 8)
	long := short
	long.Pool.IdleTimeout = time.Hour
	for name, pair := range map[string][2]Setup{"no owner": {keptWarm(short, 1), long}, "a full site": {keptWarm(lentBy(short, 20, job{0, 1, 1}), 1), short}} {
		if got, want := run(t, history, pair[0]), run(t, history, pair[1]); got.MeanWait != want.MeanWait || got.HeldNodeHours != want.HeldNodeHours {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestABusyOwnerIsNotTakenForAReplayThatIsStuck(t *testing.T) {
	// The job waits nearly two days for its window, beside a warm node, while the room changes each second.
	setup := keptWarm(lentBy(setupOf(1, 1), 100, job{0, 2, 1}, job{1, 1, 1}), 1)
	setup.Pool.Limits.Spares, setup.Pool.Schedule = 1, daily(t, "0 23 * * TUE", time.Hour, 2)
	if r := run(t, traceOf(job{0, 60, 2}), setup); r.Jobs != 1 {
		t.Errorf("got %+v", r)
	}
}

func TestTheLenderAndTheSiteBoundThePool(t *testing.T) {
	history, small, capped := traceOf(job{0, 600, 2}, job{0, 600, 2}, job{0, 600, 4}), setupOf(8, 1), setupOf(8, 1)
	small.LenderSize, capped.MaxTotalNodes = 3, new(3)
	for _, setup := range []Setup{small, capped} {
		if r := run(t, history, setup); r.PeakNodes != 3 || r.Jobs != 2 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestAnAgeLimitLosesNoWork(t *testing.T) {
	history, setup := madeUp(5, units.Day), keptWarm(setupOf(16, 8), 1)
	want := run(t, history, setup)
	setup.Pool.MaxAge = 3 * time.Hour
	if got := run(t, history, setup); got.Jobs != want.Jobs || got.KilledJobs > 0 || got.BusyCoreHours != want.BusyCoreHours {
		t.Errorf("got %+v, want the work of %+v", got, want)
	}
}

func TestWithAnOwnerTheSweepSparesItFirst(t *testing.T) {
	result := func(wait, held, lacked float64) *Result {
		return &Result{MeanWait: wait, HeldNodeHours: held, LackedNodeHours: &lacked}
	}
	slow, rude, polite := result(90, 10, 1), result(20, 20, 9), result(21, 22, 2)
	sweep := newSweep([]*Result{polite, result(30, 15, 3), rude, slow})
	if !slices.Equal(sweep.Frontier, []*Result{slow, polite, rude}) {
		t.Errorf("the frontier is %+v", sweep.Frontier)
	}
	if got := sweep.Recommend(Budget{Wait: new(time.Minute)}); got != polite {
		t.Errorf("for a wait, got %+v", got)
	}
	if got := sweep.Recommend(Budget{NodeHours: new(25.0)}); got != rude {
		t.Errorf("for node-hours, got %+v", got)
	}
}
