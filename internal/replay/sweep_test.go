package replay

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func sweepOf(t *testing.T, name string, budget Budget) *Study {
	t.Helper()
	setup := setupOf(16, 8)
	setup.Pool.Schedule = daily(t, "0 12 * * *", time.Hour, 8)
	scenario, err := New(madeUp(3, units.Day), setup)
	check(t, err)
	study := &Study{Name: name, Scenario: scenario, Budget: budget}
	study.Given, err = scenario.Run(t.Context(), setup.Given())
	check(t, err)

	var steps []int
	grid := Grid{IdleTimeouts: []time.Duration{time.Hour, time.Minute, 20 * time.Minute, time.Minute}, Spares: []int{0, 1, 4}}
	study.Sweep, err = scenario.Sweep(t.Context(), grid, study.Given, func(done, of int) { steps = append(steps, of-done) })
	check(t, err)
	if !slices.Equal(steps, []int{9, 8, 7, 6, 5, 4, 3, 2, 1, 0}) || len(study.Sweep.Results) != 10 {
		t.Errorf("%d results, with %v left to do", len(study.Sweep.Results), steps)
	}
	return study
}

func TestTheFrontierIsExactlyWhatNothingBeats(t *testing.T) {
	sweep := sweepOf(t, "day", Budget{}).Sweep
	for _, r := range sweep.Results {
		beaten := slices.ContainsFunc(sweep.Results, func(other *Result) bool {
			return other.MeanWait <= r.MeanWait && other.HeldNodeHours <= r.HeldNodeHours && (other.MeanWait < r.MeanWait || other.HeldNodeHours < r.HeldNodeHours)
		})
		if beaten == slices.Contains(sweep.Frontier, r) {
			t.Errorf("%s: beaten is %v, and so is its being on the frontier", r.Settings.Flags(), beaten)
		}
	}
}

func TestRecommendations(t *testing.T) {
	cheap, fair, quick := &Result{MeanWait: 90, HeldNodeHours: 10}, &Result{MeanWait: 60, HeldNodeHours: 20}, &Result{MeanWait: 5, HeldNodeHours: 30}
	sweep := newSweep([]*Result{quick, fair, {MeanWait: 60, HeldNodeHours: 21}, {KilledJobs: 1}, cheap})
	for i, test := range []struct {
		budget Budget
		want   *Result
	}{
		{Budget{}, nil},
		{Budget{Wait: new(time.Minute)}, fair},
		{Budget{Wait: new(time.Second)}, nil},
		{Budget{NodeHours: new(29.0)}, fair},
		{Budget{NodeHours: new(9.0)}, nil},
		{Budget{new(time.Hour), new(99.0)}, cheap},
		{Budget{new(10 * time.Second), new(25.0)}, nil},
	} {
		if got := sweep.Recommend(test.budget); got != test.want {
			t.Errorf("budget %d: got %+v, want %+v", i, got, test.want)
		}
	}
}

func TestWorkThatIsNotDoneFailsTheBudget(t *testing.T) {
	const header = "submit,run,cores,nodes,start\n2026-03-02 00:00,7200,8,\n"
	for _, test := range []struct {
		rows   string
		kills  bool
		advice string
	}{
		{rows: "2026-03-02 00:00,0,8,\nTotal,7200,16,\n", advice: "use these flags"},
		{rows: "2026-03-02 00:00,60,256,\n", advice: "raise --max-nodes"},
		{rows: "2026-03-02 00:00,60,17,17\n", advice: "raise --max-nodes"},
		{rows: "2026-03-02 00:00,long,8,\n", advice: "mend or remove"},
		{rows: ",60,8,\n", advice: "mend or remove"},
		{rows: "2026-03-02 00:00,,8,,2026-03-02 00:01\n", advice: "has no end"},
		{kills: true, advice: "each kills 1 job or more"},
	} {
		history, err := trace.Read(strings.NewReader(header+test.rows), trace.Options{})
		check(t, err)
		setup := setupOf(16, 8)
		if test.kills {
			setup.Pool.Schedule, setup.Pool.DrainTimeout = daily(t, "0 1 * * *", 5*time.Hour, 0), time.Minute
		}
		study := &Study{Budget: Budget{Wait: new(time.Hour)}}
		study.Scenario, err = New(history, setup)
		check(t, err)
		study.Given, err = study.Scenario.Run(t.Context(), setup.Given())
		check(t, err)
		study.Sweep, err = study.Scenario.Sweep(t.Context(), Grid{}, study.Given, func(int, int) {})
		check(t, err)
		if advice := study.advice(); !strings.Contains(advice, test.advice) || study.OverBudget() == (test.advice == "use these flags") {
			t.Errorf("%+v: over budget is %v: %s", test, study.OverBudget(), advice)
		}
	}
}

func allOutput(t *testing.T, study *Study) string {
	t.Helper()
	var out strings.Builder
	check(t, study.WriteText(&out))
	check(t, study.WriteJSON(&out))
	check(t, study.WriteHTML(&out))
	return out.String()
}

func TestOutputIsTheSameOnAnyNumberOfCores(t *testing.T) {
	budget := Budget{Wait: new(time.Hour), NodeHours: new(500.0)}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	first := allOutput(t, sweepOf(t, "day", budget))
	runtime.GOMAXPROCS(4)
	if second := allOutput(t, sweepOf(t, "day", budget)); first != second {
		t.Error("two sweeps differ")
	}
}

func TestTheReportSaysHowToChooseAndKeysOnlyWhatIsDrawn(t *testing.T) {
	study := sweepOf(t, "jobs.csv", Budget{})
	within := time.Duration(study.Sweep.Frontier[0].MeanWait * float64(time.Second))
	for _, test := range []struct {
		budget Budget
		want   string
		drawn  bool
	}{
		{Budget{}, `give a budget with <span class="whole">--max-wait</span> or`, false},
		{Budget{Wait: new(units.Week)}, `<code><span class="whole">--idle-timeout `, false},
		{Budget{Wait: &within}, "use these flags", true},
	} {
		var page strings.Builder
		study.Budget = test.budget
		check(t, study.WriteHTML(&page))
		if text := page.String(); !strings.Contains(text, test.want) || strings.Contains(text, "</svg>Budget") != test.drawn {
			t.Errorf("the page should have %q, and a budget in its key: %v", test.want, test.drawn)
		}
	}
}

func TestTheReportStandsAloneAndKeepsNamesAsText(t *testing.T) {
	study := sweepOf(t, "<script>\x1b[2J&.csv", Budget{Wait: new(time.Hour)})
	single := &Study{Name: study.Name, Scenario: study.Scenario, Given: study.Given, Sweep: &Sweep{[]*Result{study.Given}, []*Result{study.Given}}}
	for _, study := range []*Study{study, single} {
		var page strings.Builder
		check(t, study.WriteHTML(&page))
		for _, unwanted := range []string{"<script", "\x1b", "src=", "href=", "url(", "NaN", "Inf", "ZgotmplZ"} {
			if strings.Contains(page.String(), unwanted) {
				t.Errorf("the page holds %q", unwanted)
			}
		}
		for _, wanted := range []string{`<h1>&lt;script&gt;\x1b[2J&amp;.csv</h1>`, `<path class="frontier" d="M`, `<path class="held" d="M`, "2 Mar"} {
			if !strings.Contains(page.String(), wanted) {
				t.Errorf("the page lacks %q", wanted)
			}
		}
	}
}
