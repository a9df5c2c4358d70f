package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// device is a destination that can be full or stuck.
type device struct {
	mu     sync.Mutex
	writes [][]byte
	full   bool
	// stuck blocks writes until it is closed.
	stuck chan struct{}
}

func (d *device) Write(p []byte) (int, error) {
	if d.stuck != nil {
		<-d.stuck
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full {
		d.writes = append(d.writes, slices.Clone(p[:3]))
		return 3, errors.New("no space left")
	}
	d.writes = append(d.writes, slices.Clone(p))
	return len(p), nil
}

func (d *device) lines(t *testing.T) []Line {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	return parseLines(t, bytes.Join(d.writes, nil))
}

func parseLines(t *testing.T, text []byte) (lines []Line) {
	t.Helper()
	for raw := range bytes.Lines(text) {
		var line Line
		if err := json.Unmarshal(raw, &line); err != nil {
			t.Fatalf("%v in %q", err, raw)
		}
		lines = append(lines, line)
	}
	return lines
}

func journalOn(console, disk *device) *Writer {
	return start(newOutlet("the console", console, Line.AppendJSON), newOutlet("the heartbeat log", disk, Line.AppendJSON))
}

func numbered(from, count int) []grow.Event {
	events := make([]grow.Event, count)
	for i := range events {
		events[i] = grow.Event{Time: noon, Kind: grow.Noticed, Reason: "resumed", Cores: from + i}
	}
	return events
}

func mustClose(t *testing.T, j *Writer) {
	t.Helper()
	if err := j.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestABatchIsWrittenAtOnceInOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &device{}
		j := journalOn(&device{}, disk)
		j.Record(numbered(0, 500)...)
		synctest.Wait()
		if lines := disk.lines(t); len(lines) != 500 || len(disk.writes) != 1 {
			t.Errorf("%d lines in %d writes", len(lines), len(disk.writes))
		}
		mustClose(t, j)
	})
}

func TestAStuckConsoleHoldsUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		console, disk := &device{stuck: make(chan struct{})}, &device{}
		j := journalOn(console, disk)
		for _, count := range []int{1, queueLength, 5, 2} {
			j.Record(numbered(0, count)...)
			synctest.Wait()
		}
		early := j.Err()
		time.Sleep(stuckAfter + time.Second)
		late := j.Err()
		close(console.stuck)
		synctest.Wait()
		if early != nil || late == nil || j.Err() != nil {
			t.Errorf("the errors are %v, %v and %v", early, late, j.Err())
		}
		mustClose(t, j)

		logged := disk.lines(t)
		told := slices.DeleteFunc(slices.Clone(logged), func(line Line) bool { return line.Reason != linesDropped })
		if len(logged) != queueLength+10 || len(told) != 2 || told[1].Detail != "the console lost 7 lines" {
			t.Errorf("the log has %d lines, and tells %+v", len(logged), told)
		}
		if last := console.writes[len(console.writes)-1]; !bytes.HasSuffix(last, []byte("the console lost 7 lines\"}\n")) {
			t.Error("the console does not end with its loss")
		}
	})
}

func TestAFullDiskCostsNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		console, disk := &device{}, &device{full: true}
		j := journalOn(console, disk)
		j.Record(numbered(1, 1)...)
		time.Sleep(9500 * time.Millisecond)
		if shown := console.lines(t); len(shown) != 2 || shown[1].Level != Warn || !strings.Contains(shown[1].Detail, "no space left") {
			t.Errorf("the console shows %+v", shown)
		}
		j.Record(numbered(2, 1)...)
		disk.mu.Lock()
		disk.full = false
		disk.mu.Unlock()
		time.Sleep(retryEvery)
		logged := disk.lines(t)
		if len(logged) != 3 || logged[0].Cores != 1 || logged[1].Cores != 2 || logged[2].Detail != "the heartbeat log works again after 10s of: no space left" {
			t.Errorf("the log has %+v", logged)
		}
		mustClose(t, j)
	})
}

func TestCloseGivesUpAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		console := &device{stuck: make(chan struct{})}
		defer close(console.stuck)
		j := journalOn(console, &device{full: true})
		j.Record(numbered(0, 1)...)
		err := j.Close()
		if err == nil || !strings.Contains(err.Error(), "no space left") || !strings.Contains(err.Error(), "the console are lost") {
			t.Errorf("Close gave %v", err)
		}
		j.Record(numbered(0, 1)...)
		if again := j.Close(); !errors.Is(again, err) {
			t.Errorf("a second Close gave %v", again)
		}
	})
}

func TestASummarySpeaksOnlyForTimeInOffice(t *testing.T) {
	console := &device{}
	j, err := Open(Options{Console: console})
	if err != nil {
		t.Fatal(err)
	}
	for _, minutes := range []time.Duration{0, 1, 60, 62} {
		if minutes == 60 {
			j.Record(grow.Event{Kind: grow.Noticed, Reason: "deposed"})
		}
		j.Summarize(grow.Status{Time: noon.Add(minutes * time.Minute), Pools: make([]grow.PoolStatus, 1)})
	}
	mustClose(t, j)
	var periods []float64
	for _, line := range console.lines(t) {
		if line.Summary != nil {
			periods = append(periods, line.Summary.PeriodSeconds)
		}
	}
	if !slices.Equal(periods, []float64{0, 60, 0, 120}) {
		t.Errorf("the periods are %v", periods)
	}
}
