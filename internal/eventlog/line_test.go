package eventlog

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

var noon = time.Date(2026, 3, 1, 13, 0, 0, 120_999_999, time.FixedZone("CET", 3600))

func TestStoredFormat(t *testing.T) {
	line := LineOf(grow.Event{
		Time: noon, Kind: grow.Transition, Reason: "idle", Pool: "cpu", Node: "N1", Host: "n1.example.org",
		TaskID: "t1", Cores: 8, From: heartbeat.Running, To: heartbeat.Draining, Detail: "für 😀",
	})
	line.Message = "words may change"
	want := `{"v":1,"time":"2026-03-01T12:00:00.120Z","level":"info","event":"transition","reason":"idle","pool":"cpu",` +
		`"node":"N1","host":"n1.example.org","task_id":"t1","cores":8,"from":"running","to":"draining",` +
		`"detail":"f\u00fcr \ud83d\ude00","message":"words may change"}` + "\n"
	if got := string(line.AppendJSON([]byte("before\n"))); got != "before\n"+want {
		t.Errorf("got  %swant %s", got, want)
	}
}

// The API marshals a Line, and the log and the history are written through zerolog.
func TestBothEncodingsAgreeOnEveryField(t *testing.T) {
	line := Line{Time: stamp(noon), Summary: &Summary{Demand: &Demand{Cores: 1}}}
	line.HistoryFields = HistoryFields{stamp(noon), "busy", []PoolSample{{Name: "cpu"}}, &Usage{Covered: 1.5}}
	for _, field := range reflect.ValueOf(&line).Elem().Fields() {
		if field.Kind() == reflect.String {
			field.SetString("text")
		} else if field.CanInt() {
			field.SetInt(7)
		}
	}
	for _, line := range []Line{line, {Time: stamp(noon)}, {HistoryFields: HistoryFields{Pools: []PoolSample{}}}} {
		want, err := json.Marshal(line)
		if got := string(line.AppendJSON(nil)); err != nil || got != string(want)+"\n" {
			t.Errorf("got  %swant %s (%v)", got, want, err)
		}
	}
}

func TestWordsAndLevels(t *testing.T) {
	for _, test := range []struct {
		event   grow.Event
		level   Level
		message string
	}{
		{
			grow.Event{Kind: grow.Transition, Reason: "demand", Pool: "cpu", Node: "N1", To: "provisioning"}, Info,
			"N1 is provisioning: " + Meaning("demand"),
		}, {
			grow.Event{Kind: grow.Transition, Reason: "unhealthy", Node: "N1", From: "running", To: "draining", Detail: "d"}, Warn,
			"N1 went from running to draining: " + Meaning("unhealthy") + "; d",
		}, {
			grow.Event{Kind: grow.Acted, Reason: "unhealthy", Node: "N1", Action: "kill", Detail: "attempt 2"}, Info,
			"N1: asked to kill, attempt 2",
		}, {
			grow.Event{Kind: grow.Declined, Reason: "quarantined", Host: "h", Count: 3}, Info,
			"declined 3 machines: " + Meaning("quarantined") + "; one of them is h",
		}, {
			grow.Event{Kind: grow.Raised, Reason: "not-yet-invented", Pool: "cpu", Detail: "d"}, Warn,
			"pool cpu: not yet invented: d",
		}, {
			grow.Event{Kind: grow.Cleared, Reason: "entry-stuck", Detail: "after 5s"}, Info,
			"the alert entry-stuck cleared after 5s",
		},
	} {
		line := LineOf(test.event)
		if line.Level != test.level || line.Message != test.message {
			t.Errorf("got  %s %q\nwant %s %q", line.Level, line.Message, test.level, test.message)
		}
	}
}

func TestEveryTroubleIsAKnownReason(t *testing.T) {
	for _, reason := range troubles {
		if Meaning(reason) == "" {
			t.Errorf("%s is not in the list of reasons", reason)
		}
	}
}

func TestOutsideTextIsBoundedAndInert(t *testing.T) {
	hostile := "start" + strings.Repeat("\x1b[2J\n\u202e\u009b\x7f\xff", 10_000) + "cause"
	line := LineOf(grow.Event{Kind: grow.Noticed, Pool: hostile, Node: hostile, Host: hostile, TaskID: hostile, Detail: hostile})
	if len(line.Detail) > longestDetail || len(line.Host) > longestName || !strings.HasPrefix(line.Detail, "start") || !strings.HasSuffix(line.Detail, "cause") {
		t.Errorf("the detail has %d bytes and the host %d, or an end is missing", len(line.Detail), len(line.Host))
	}
	columns := Columns{Zone: time.UTC}
	_, watched, _ := strings.Cut(string((&consoleText{columns: columns}).append(line, nil)), "---\n")
	for _, text := range []string{string(line.AppendJSON(nil)), string(columns.Append(nil, line)), watched} {
		if strings.ContainsFunc(strings.TrimSuffix(text, "\n"), func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Errorf("a control character is left in %.80q", text)
		}
	}
}

func TestSummaryFigures(t *testing.T) {
	lines := summaryLines(grow.Status{
		Time: noon, LenderID: "fw-1", DemandKnown: true,
		Alerts: []grow.Event{{Reason: "probing", Pool: "gpu"}, {Reason: "state-unsaved"}, {Reason: "entry-stuck", Pool: "cpu"}, {Reason: "entry-stuck", Pool: "cpu"}},
		Pools: []grow.PoolStatus{
			{
				PoolRecord: grow.PoolRecord{Name: "cpu"}, Demand: grow.Amount{Cores: 4, Nodes: 1},
				Held: grow.Capacity{Nodes: 4, Cores: 32}, Idle: grow.Capacity{Nodes: 1, Cores: 8}, Busy: grow.Capacity{Nodes: 2, Cores: 16},
				States: grow.StateCounts{HeldStates: grow.HeldStates{Provisioning: 1, Running: 2, Draining: 1, Closing: 1}, Closed: 1}, Leftovers: 1,
			},
			{PoolRecord: grow.PoolRecord{Name: "gpu"}},
		},
	}, time.Minute)

	want := &Summary{
		PeriodSeconds: 60, Demand: &Demand{Cores: 4, Nodes: 1}, States: grow.HeldStates{Provisioning: 1, Running: 2, Draining: 1},
		Held: grow.Capacity{Nodes: 4, Cores: 32}, Idle: grow.Capacity{Nodes: 1, Cores: 8}, Busy: grow.Capacity{Nodes: 2, Cores: 16}, Alerts: []heartbeat.Reason{"entry-stuck", "state-unsaved"},
	}
	if diff := cmp.Diff(want, lines[0].Summary); diff != "" {
		t.Error(diff)
	}
	if got := lines[1]; got.FrameworkID != "fw-1" || got.Message != "pool gpu: no demand; holds 0 nodes; alerts: probing, state-unsaved" {
		t.Errorf("the second line is %+v", got)
	}
}

func TestConsoleTextShowsOnlyNews(t *testing.T) {
	status := grow.Status{Time: noon, Pools: []grow.PoolStatus{{PoolRecord: grow.PoolRecord{Name: "cpu"}}}}
	kill := grow.Event{Time: noon, Kind: grow.Acted, Reason: "drained", Pool: "cpu", Node: "N1", Action: "kill"}
	lines := []Line{summaryLines(status, 0)[0], summaryLines(status, time.Minute)[0], LineOf(kill), LineOf(grow.Event{Kind: grow.Activity})}
	kill.Detail, status.DemandKnown = "attempt 2", true
	lines = append(lines, LineOf(kill), summaryLines(status, time.Minute)[0], LineOf(grow.Event{Time: noon, Kind: grow.Declined, Reason: "not-needed"}),
		LineOf(grow.Event{Time: noon.AddDate(0, 0, 1), Kind: grow.Transition, Reason: "setup-failed", Pool: "cpu", Node: "N1", To: heartbeat.Closing}))

	console := consoleText{columns: Columns{Zone: time.UTC}, figures: map[string]string{}}
	var got []byte
	for _, line := range lines {
		got = console.append(line, got)
	}
	want := `--- 2026-03-01 UTC ---
12:00:00  cpu                summary       demand not known; holds 0 nodes
12:00:00  cpu      N1        kill          drained: attempt 2
12:00:00  cpu                summary       no demand; holds 0 nodes
--- 2026-03-02 UTC ---
12:00:00  cpu      N1        CLOSING       setup-failed: the setup command ended before the node joined
`
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}

	coloured := Columns{Zone: time.UTC, Colour: true}
	if alert := string(coloured.Append(nil, LineOf(grow.Event{Kind: grow.Raised}))); !strings.HasPrefix(alert, "\x1b[33m") || !strings.HasSuffix(alert, "\x1b[0m\n") {
		t.Errorf("an alert in colour is %q", alert)
	}
}
