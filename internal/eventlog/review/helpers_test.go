package review

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

const fixture = "testdata/v1/heartbeat.jsonl"

func minute(n int) time.Time { return time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC) }

func mark(at int) eventlog.Line {
	return eventlog.LineOf(grow.Event{Time: minute(at), Kind: grow.Noticed, Reason: "resumed", Count: at})
}

// marks is a log whose lines are known by their minutes.
func marks(minutes ...int) string {
	var text []byte
	for _, at := range minutes {
		text = mark(at).AppendJSON(text)
	}
	return string(text)
}

// move is a transition of the task "host/life".
func move(at int, task string, from, to heartbeat.State, why heartbeat.Reason) eventlog.Line {
	host, _, _ := strings.Cut(task, "/")
	return eventlog.LineOf(grow.Event{
		Time: minute(at), Kind: grow.Transition, Reason: why, From: from, To: to,
		Pool: "cpu", Node: strings.ToUpper(host), Host: host, TaskID: task, Cores: 4,
	})
}

func machines(count int) grow.Capacity { return grow.Capacity{Nodes: count, Cores: 4 * count} }

func sample(at, period, running, idle int) eventlog.Line {
	return eventlog.Line{Time: eventlog.Time{Time: minute(at)}, Event: eventlog.Summarized, Pool: "cpu", Summary: &eventlog.Summary{
		PeriodSeconds: float64(60 * period), States: grow.HeldStates{Running: running},
		Held: machines(running), Idle: machines(idle), Busy: machines(running - idle),
	}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func dirWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func zipped(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	_, err := zipper.Write([]byte(text))
	must(t, err)
	must(t, zipper.Close())
	return out.String()
}

// readMarks returns the minutes of the lines, and the warnings.
func readMarks(t *testing.T, log Log) (minutes []int, warnings string, err error) {
	t.Helper()
	log.Warn = func(message string) { warnings += message + "\n" }
	err = log.Read(t.Context(), func(entry Entry) error {
		minutes = append(minutes, entry.Count)
		return nil
	})
	return minutes, warnings, err
}
