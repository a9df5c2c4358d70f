package review

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

func TestNodeNames(t *testing.T) {
	const host = "render-farm-node-12.example.org"
	for name, want := range map[string]bool{
		"Render-Farm-Node-12": true, host: true, strings.ToUpper(host) + ".": true, "render-farm-nod": true,
		"render-farm-node-13": false, "render-farm-node-12.other.org": false, "render": false, "": false,
	} {
		for _, line := range []eventlog.Line{{Host: host, Node: "RENDER-FARM-NOD"}, {Host: host}} {
			if isAbout(line, name) != want {
				t.Errorf("%q and %+v: want %v", name, line, want)
			}
		}
	}
	if !isAbout(eventlog.Line{Host: "n1"}, "N1.example.org") || isAbout(eventlog.Line{}, "n1") {
		t.Error("a full name must find a short one, and no line without a node")
	}
}

func TestParseReason(t *testing.T) {
	if got, err := ParseReason(" Setup_Failed"); got != "setup-failed" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{"idel": "did you mean idle?", "timeout": "provision-timeout or resume-timeout", "zzzzzzzz": "adopted, already-held, "} {
		if _, err := ParseReason(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestParseRange(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	must(t, err)
	now := time.Date(2026, 3, 2, 3, 30, 0, 0, berlin)
	for _, test := range []struct{ since, until, want string }{
		{"2026-03-01T03:00:00Z", "2026-03-01T09:00:00.5+05:00", "03-01 03:00 to 03-01 04:00"},
		{"2026-03-01 03:00", "2026-03-01  03:00 utc", "03-01 02:00 to 03-01 03:00"},
		{"2026/3/1", "2026-07-01t12:00", "02-28 23:00 to 07-01 10:00"},
		{"3:31", "03:12", "03-01 02:31 to 03-02 02:12"},
		{"03:00", "04:00", "03-02 02:00 to 03-02 03:00"},
		{"11pm", "90m", "03-01 22:00 to 03-02 01:00"},
		{"2h ago", "-1h", "03-02 00:30 to 03-02 01:30"},
		{"7d", "1d12h", "02-23 02:30 to 02-28 14:30"},
		{"01/02/2026 03:00", "", `--since "01/02/2026 03:00": the date is ambiguous: write 2026-01-02 or 2026-02-01`},
		{"", "13.2.26", "write the year first: 2026-02-13"},
		{"2025-10-26 02:30", "", "write 2025-10-26T02:30:00+02:00 or 2025-10-26T02:30:00+01:00"},
		{"2026-03-29 02:30", "", "the clocks went forward"},
		{"1h", "2h", "--until (2026-03-02 01:30:00) is not after --since (2026-03-02 02:30:00)"},
		{"03:12", "03:12", "is not after"},
		{"12", "", "that is no time"},
		{"2026-02-30", "", "that is no time"},
		{"--1h", "", "that is no time"},
	} {
		r, err := ParseRange(test.since, test.until, now)
		got := r.Since.UTC().Format("01-02 15:04") + " to " + r.Until.UTC().Format("01-02 15:04")
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%q to %q gave %s", test.since, test.until, got)
		}
	}
}
