package review

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func statementOf(by Grouping, within Range, lines ...eventlog.Line) Statement {
	tally := NewTally(by, within, time.UTC)
	ledger := NewLedger(tally.Add)
	for _, line := range lines {
		ledger.Add(line)
	}
	ledger.Finish()
	return tally.Statement(minute(10_000))
}

// minutesOf writes each row as "name [held busy idle booting leaving unobserved] launches/failures".
func minutesOf(t *testing.T, statement Statement) string {
	t.Helper()
	var rows []string
	for _, row := range statement.Rows {
		minutes := row.nodeHours()
		for i, cores := range row.coreHours() {
			if math.Abs(cores-4*minutes[i]) > 1e-4 {
				t.Errorf("%s has %v core-hours %s for %v node-hours", row.Name, cores, hourNames[i], minutes[i])
			}
			minutes[i] = math.Round(60 * minutes[i])
		}
		rows = append(rows, fmt.Sprintf("%s %v %d/%d", row.Name, minutes, row.Launches, row.Failures))
	}
	return strings.Join(rows, "; ")
}

func aboutA(at int, kind grow.EventKind, why heartbeat.Reason) eventlog.Line {
	line := move(at, "a/1", "", "", why)
	line.Event = kind
	return line
}

func overall(at int, kind grow.EventKind, why heartbeat.Reason) eventlog.Line {
	return eventlog.LineOf(grow.Event{Time: minute(at), Kind: kind, Reason: why})
}

func rollCall(at, nodes int, running ...string) (lines []eventlog.Line) {
	for _, task := range running {
		line := move(at, task, "", "running", "joined")
		line.Event, line.Activity = eventlog.Held, grow.ReasonBusy
		lines = append(lines, line)
	}
	end := overall(at, eventlog.RollCalled, "")
	end.Count = nodes
	return append(lines, end)
}

func TestEachMinuteHasOneUse(t *testing.T) {
	type lines = []eventlog.Line
	notice := func(at int, why heartbeat.Reason) eventlog.Line { return overall(at, grow.Noticed, why) }
	start := lines{move(0, "a/1", "", "provisioning", "demand"), move(4, "a/1", "provisioning", "running", "joined"), aboutA(4, grow.Activity, "busy")}
	end := lines{aboutA(40, grow.Activity, "no-job"), move(50, "a/1", "running", "draining", "idle"),
		move(51, "a/1", "draining", "closing", "drained"), move(53, "a/1", "closing", "closed", "returned")}
	for name, test := range map[string]struct {
		then lines
		want string
	}{
		"a whole life":         {end, "a [53 36 11 4 2 0] 1/0"},
		"a stop":               {append(lines{notice(10, "stopped"), notice(30, "started")}, end...), "a [53 6 11 4 2 30] 1/0"},
		"a crash":              {append(lines{notice(29, "listening"), notice(30, "started")}, end...), "a [53 0 11 4 2 36] 1/0"},
		"a head that is down":  {append(lines{overall(10, grow.Raised, "nodes-unknown"), overall(30, grow.Cleared, "nodes-unknown")}, end...), "a [53 16 11 4 2 20] 1/0"},
		"a freeze":             {lines{overall(10, eventlog.Sampled, ""), notice(30, "stopped")}, "a [30 6 0 4 0 20] 1/0"},
		"another controller":   {append(lines{notice(10, "deposed"), notice(11, "standby"), notice(30, "started")}, end...), "a [23 6 11 4 2 0] 1/0"},
		"a standby to the end": {lines{notice(10, "stopped"), notice(20, "standby"), mark(500)}, "a [10 6 0 4 0 0] 1/0"},
		"a node that left unseen": {
			slices.Concat(lines{notice(10, "stopped"), notice(30, "started")}, rollCall(30, 1, "b/1"), lines{notice(35, "stopped")}),
			"a [10 6 0 4 0 0] 1/0; b [5 5 0 0 0 0] 0/0",
		},
		"a roll call that lost a line": {append(rollCall(30, 1), end...), "a [53 36 11 4 2 0] 1/0"},
		"a line that is there twice":   {append(lines{start[0], start[1]}, end...), "a [53 36 11 4 2 0] 1/0"},
		"a failed setup": {
			lines{move(4, "b/1", "", "provisioning", "demand"), move(6, "b/1", "provisioning", "draining", "provision-timeout"),
				move(7, "b/1", "draining", "closing", "never-joined"), move(9, "b/1", "closing", "closed", "entry-stuck")},
			"a [9 5 0 4 0 0] 1/0; b [5 0 0 2 3 0] 1/1",
		},
		"summaries alone": {
			lines{move(4, "b/1", "", "provisioning", "demand"), move(4, "b/1", "provisioning", "running", "joined"),
				sample(4, 0, 3, 0), sample(14, 10, 3, 2), sample(24, 10, 3, 1)},
			" [24 5 15 0 0 4] 0/0; a [24 20 0 4 0 0] 1/0; b [20 5 15 0 0 0] 1/0",
		},
		"an end that is lost": {lines{sample(10, 0, 1, 0), sample(20, 10, 0, 0), mark(90)}, "a [20 16 0 4 0 0] 1/0"},
	} {
		if got := minutesOf(t, statementOf(ByHost, Range{}, slices.Concat(start, test.then)...)); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, test.want)
		}
	}
	if got, want := minutesOf(t, statementOf(ByPool, Range{minute(2), minute(45)}, slices.Concat(start, end)...)), "cpu [43 36 5 2 0 0] 0/0"; got != want {
		t.Errorf("in a range: got %s, want %s", got, want)
	}
}

func TestALeaseHasANodeFromItsEntryUntilItEndsOrDrains(t *testing.T) {
	in := func(lease string, line eventlog.Line) eventlog.Line {
		line.Lease = lease
		return line
	}
	statement := statementOf(ByLease, Range{},
		in("course", move(0, "a/1", "", "provisioning", "lease")), in("course", move(2, "a/1", "provisioning", "running", "joined")),
		in("course", aboutA(2, grow.Activity, "busy")), in("course", aboutA(10, grow.Noticed, "lease-ended")),
		in("paper", aboutA(13, grow.Noticed, "lease")), in("paper", move(20, "a/1", "running", "draining", "unhealthy")),
		in("paper", aboutA(21, grow.Activity, "no-job")), mark(21))
	if got, want := minutesOf(t, statement), " [4 4 0 0 0 0] 0/0; course [10 8 0 2 0 0] 1/0; paper [7 7 0 0 0 0] 0/1"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestDaysAndMonthsFollowTheClocks(t *testing.T) {
	for _, test := range []struct {
		zone, from string
		by         Grouping
		want       string
	}{
		{"Europe/Berlin", "2026-03-27T23:00:00Z", ByDay, "2026-03-28 24, 2026-03-29 23, 2026-03-30 24, 2026-03-31 1"},
		{"Europe/Berlin", "2026-10-23T22:00:00Z", ByDay, "2026-10-24 24, 2026-10-25 25, 2026-10-26 23"},
		// Midnight is skipped, and comes twice.
		{"America/Havana", "2026-03-07T05:00:00Z", ByDay, "2026-03-07 24, 2026-03-08 23, 2026-03-09 24, 2026-03-10 1"},
		{"America/Havana", "2026-10-31T04:00:00Z", ByMonth, "2026-10 24, 2026-11 48"},
		{"Asia/Kathmandu", "2026-12-31T00:00:00Z", ByMonth, "2026-12 18.25, 2027-01 53.75"},
	} {
		zone, err := time.LoadLocation(test.zone)
		must(t, err)
		from, err := time.Parse(time.RFC3339, test.from)
		must(t, err)
		tally, to := NewTally(test.by, Range{}, zone), from.Add(72*time.Hour)
		tally.Add(Charge{From: from, To: to, Usage: eventlog.Usage{Nodes: eventlog.Seconds{Held: 72 * 3600}}})
		var days []string
		for _, row := range tally.Statement(to).Rows {
			days = append(days, fmt.Sprint(row.Name, " ", row.HeldNodeHours))
		}
		if got := strings.Join(days, ", "); got != test.want {
			t.Errorf("%s:\n got %s\nwant %s", test.zone, got, test.want)
		}
	}
}

func TestAPartOfAStoredSumIsAnEstimate(t *testing.T) {
	sum := Charge{From: minute(0), To: minute(120), Subject: Subject{Pool: "cpu"}, Summed: true,
		Usage: eventlog.Usage{Nodes: eventlog.Seconds{Held: 7200}, Launches: 3}}
	for within, want := range map[Range]Figures{
		{Until: minute(120)}: {HeldNodeHours: 2, NotObservedNodeHours: 2, Launches: 3},
		{Until: minute(30)}:  {HeldNodeHours: 0.5, NotObservedNodeHours: 0.5, Launches: 3, EstimatedNodeHours: 0.5},
		{Since: minute(30)}:  {HeldNodeHours: 1.5, NotObservedNodeHours: 1.5, EstimatedNodeHours: 1.5},
		{Since: minute(120)}: {},
	} {
		tally := NewTally(ByPool, within, time.UTC)
		tally.Add(sum)
		if diff := cmp.Diff(want, tally.Statement(minute(200)).Total); diff != "" {
			t.Errorf("%v: %s", within, diff)
		}
	}
}

func TestNamesStayTextInASpreadsheet(t *testing.T) {
	for name, want := range map[string]string{
		"course": "course,", "": "(no lease),", "=1+1": "'=1+1,", "@SUM(A1)": "'@SUM(A1),", "-x": "'-x,", "+x": "'+x,",
		"007": "'007,", "1e5": "'1e5,", `a,"b"`: `"a,""b""",`, "\t=1": `\t=1,`,
	} {
		var out strings.Builder
		must(t, Statement{By: ByLease, Rows: []Row{{Name: name}}}.WriteCSV(&out))
		if _, row, _ := strings.Cut(out.String(), "\n"); !strings.HasPrefix(row, want) {
			t.Errorf("%q gave %q", name, row)
		}
	}
}
