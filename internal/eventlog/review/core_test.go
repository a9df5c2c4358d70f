package review

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// logged runs a script that says when a summary is due, and adds up its log.
func logged(t *testing.T, script func(s *sim.Sim, summarize func())) Report {
	t.Helper()
	dir, s, written := t.TempDir(), sim.New(sim.Config(sim.Pool("")), 1), 0
	log, err := eventlog.Open(eventlog.Options{Dir: dir})
	must(t, err)
	s.AddHosts("cn", 10, 8)
	s.Head.Submit(sim.Job{Nodes: 10})
	script(s, func() {
		log.Record(s.Events[written:]...)
		written = len(s.Events)
		log.Summarize(s.Core.Overview())
	})
	must(t, log.Close())
	totals := NewTotals(Filter{})
	must(t, Log{Paths: []string{dir}}.Read(t.Context(), func(entry Entry) error { totals.Add(entry); return nil }))
	return totals.Finish(s.Now)
}

func TestALaunchThatWaitsForItsSaveCountsOnce(t *testing.T) {
	report := logged(t, func(s *sim.Sim, summarize func()) {
		if !s.RunUntil(time.Hour, func() bool {
			return s.Core != nil && slices.ContainsFunc(s.Core.Status().Nodes, func(n grow.NodeStatus) bool { return n.Unsent })
		}) {
			t.Fatal("no launch waited")
		}
		summarize()
		s.Run(time.Minute)
		summarize()
	})
	if got := 60 * report.Total.NodeHoursHeld; got > 10.5 {
		t.Errorf("10 machines were held for %.1f minutes in one", got)
	}
}

func TestAKubernetesStandbyLeavesOutTheOthersTime(t *testing.T) {
	report := logged(t, func(s *sim.Sim, summarize func()) {
		s.Run(time.Minute)
		summarize()
		s.Core.HandleLenderEvent(grow.Disconnected{Cause: errors.New("another holds the Lease"), Standby: true, AnotherIsActive: true}, s.Now)
		for range 60 {
			s.Run(time.Minute)
			summarize()
		}
		if !s.Core.Overview().Standby {
			t.Fatal("it is no standby")
		}
	})
	if got := report.Total.NodeHoursHeld; got > 0.5 {
		t.Errorf("it counts %v node-hours, and covers %v s", got, report.Coverage.CoveredSeconds)
	}
}
