package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

type usageRow struct {
	Name        string
	Held        float64 `json:"held_node_hours"`
	Busy        float64 `json:"busy_node_hours"`
	Idle        float64 `json:"idle_node_hours"`
	NotObserved float64 `json:"not_observed_node_hours"`
	HeldCores   float64 `json:"held_core_hours"`
	Launches    int
}

type usageReply struct {
	Total usageRow
	Rows  []usageRow
}

func timeOf(t *testing.T, line string) time.Time {
	t.Helper()
	var fields struct{ Time time.Time }
	if err := json.Unmarshal([]byte(line), &fields); err != nil {
		t.Fatal(err)
	}
	return fields.Time
}

func (s *site) hasStored(pattern, part string) bool {
	paths, _ := filepath.Glob(filepath.Join(s.stateDir, pattern))
	return slices.ContainsFunc(paths, func(path string) bool {
		text, _ := os.ReadFile(path)
		return strings.Contains(string(text), part)
	})
}

// awaitStored waits until the history on the disk has a line.
func (s *site) awaitStored(part string) {
	s.t.Helper()
	testbin.Await(s.t, "the history to have "+part, func() bool { return s.hasStored("history/*", part) })
}

// rotateAway fills the running controller's log with empty lines, until a line has been rotated out of it.
func (s *site) rotateAway(part string) {
	s.t.Helper()
	testbin.Await(s.t, "the log to lose "+part, func() bool {
		if log, err := os.OpenFile(filepath.Join(s.stateDir, "heartbeat.jsonl"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
			defer log.Close()
			if info, err := log.Stat(); err == nil && info.Size() > 0 && info.Size() < 1<<20 {
				_, err = log.WriteString(strings.Repeat("\n", 2<<20))
				s.must(err)
			}
		}
		return !s.hasStored("heartbeat*", part)
	})
}

func TestUsageIsRightAfterACrashThoughTheLogIsRotatedAway(t *testing.T) {
	s := newSite(t, lab.Options{})
	tinyLog := []string{"--log-max-size", "1MB", "--log-files", "1"}
	d := &desk{site: s, controller: s.run(tinyLog...)}
	job := s.startJob(lab.Job{Cores: 8})
	launched := timeOf(t, d.controller.WaitLine(becomes("provisioning")))
	busy := timeOf(t, d.controller.WaitLine(because("busy")))
	outlast(d.controller, 2*time.Second)
	if beside := answerOf[usageReply](d, "usage", 0).Total; beside.Busy < time.Second.Hours() {
		t.Errorf("beside the controller: %+v", beside)
	}
	d.controller.Kill()
	killed := time.Now()

	d.controller = s.run(tinyLog...)
	busyAgain := timeOf(t, d.controller.WaitLine(because("busy")))
	s.windDown(1, job)
	done := timeOf(t, d.controller.WaitLine(because("no-job")))
	returned := timeOf(t, d.controller.WaitLine(becomes("closed")))
	s.rotateAway(ofKind("transition"))
	s.awaitStored(becomes("closed"))
	d.controller.Kill()

	total := answerOf[usageReply](d, "usage --since 1h", 0).Total
	near := func(what string, hours float64, want time.Duration) {
		t.Helper()
		if math.Abs(hours-want.Hours()) > (50 * time.Millisecond).Hours() {
			t.Errorf("%s for %.3fs, want %s: %+v", what, hours*3600, want, total)
		}
	}
	near("held", total.Held, returned.Sub(launched))
	near("each core held", total.HeldCores/8, returned.Sub(launched))
	near("busy or not observed", total.Busy+total.NotObserved, done.Sub(busy))
	if total.NotObserved < busyAgain.Sub(killed).Hours() || total.Busy < time.Second.Hours() || total.Idle <= 0 || total.Launches != 1 {
		t.Errorf("after %s without a view: %+v", busyAgain.Sub(killed), total)
	}
	total.Name = firstHost
	wantSame(t, "by host", answerOf[usageReply](d, "usage --by host", 0).Rows, []usageRow{total})
	d.says("usage --since 30d --by month", 0, "of the 30d asked for (under 0.1%)", launched.Local().Format("2006-01"))
	d.says("usage --csv", 0, "pool,held_node_hours,busy_node_hours,", fmt.Sprintf("\ndefault,%f,", total.Held))
}

func TestUsageIsToldByLease(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	d.says("lease create course --nodes 1 --wait", 0)
	launched := timeOf(t, d.controller.WaitLine(becomes("provisioning")))
	d.says("lease delete course", 0)
	ended := timeOf(t, d.controller.WaitLine(because("lease-ended"), firstHost))
	s.awaitStored(becomes("closed"))

	rows := answerOf[usageReply](d, "usage --by lease", 0).Rows
	if len(rows) != 2 || rows[0].Held <= 0 || rows[1].Name != "course" || rows[1].Launches != 1 ||
		math.Abs(rows[1].Held*3600-ended.Sub(launched).Seconds()) > 0.05 {
		t.Errorf("a lease of %s gave %+v", ended.Sub(launched), rows)
	}
}

type historyReply struct {
	Series struct {
		BusyNodes []*int `json:"busy_nodes"`
	}
	Nodes []struct {
		Spans []struct {
			State         string
			Idle, Unknown bool
		}
	}
}

// story tells the nodes' spans, and the most that were busy at once.
func (d *desk) story() (words string, mostBusy int) {
	d.t.Helper()
	var history historyReply
	status, body := d.request("GET /api/v1/history?window=7d")
	wantSame(d.t, "status", status, http.StatusOK)
	d.must(json.Unmarshal([]byte(body), &history))
	for _, node := range history.Nodes {
		for _, span := range node.Spans {
			switch {
			case span.Unknown:
				words += "unknown "
			case span.Idle:
				words += "idle "
			default:
				words += span.State + " "
			}
		}
		words += "| "
	}
	for _, busy := range history.Series.BusyNodes {
		if busy != nil {
			mostBusy = max(mostBusy, *busy)
		}
	}
	return words, mostBusy
}

func TestThePagesHistoryOutlivesACrash(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--min-nodes", "1")
	long := s.startJob(lab.Job{Cores: 8})
	short := s.startJob(lab.Job{Cores: 8})
	s.awaitStored(`"busy":{"nodes":2`)
	s.finish(short)
	s.awaitStored(becomes("closed"))
	d.controller.Kill()
	s.finish(long)

	d = s.openDesk("--min-nodes", "1")
	d.controller.WaitLine(because("no-job"))
	testbin.Await(t, "the page to show the node idle", func() bool {
		words, _ := d.story()
		return strings.Contains(words, "idle |")
	})
	words, mostBusy := d.story()
	if !strings.Contains(words, "running unknown idle |") || !strings.HasSuffix(words, "running idle draining closing closed | ") || mostBusy != 2 {
		t.Errorf("%d were busy at most, and the nodes were %s", mostBusy, words)
	}
}
