package archive

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func TestACrashCostsOnlyTheViewOfItsOwnTime(t *testing.T) {
	atSite(t, "2026-03-01 12:00", func(s *site) {
		s.start()
		s.borrow("a", "")
		s.pass(10 * time.Second)
		// The last sign of life is two seconds old.
		s.want(review.ByHost, "a 10/8/2/0 1")
		s.crash()
		// The log has this launch, and the history has not.
		s.pass(time.Second)
		s.move("b", "", "provisioning", "demand")
		s.want(review.ByHost, "a 13/11/2/0 1; b 0/0/0/0 1")

		s.pass(100 * time.Second)
		s.start()
		s.deleteLog()
		s.pass(5 * time.Second)
		s.stop()
		s.want(review.ByHost, "a 118/16/2/100 1; b 105/0/5/100 1")
	})
}

// overMidnights holds a node in a lease through one midnight, and through two more without a controller.
func (s *site) overMidnights() {
	s.start()
	s.borrow("a", "course")
	s.pass(18 * time.Second)
	s.stop()
	s.pass(time.Until(local("2026-03-30 01:00")))
	s.start()
	s.borrow("b", "")
	s.giveBack("a")
	s.pass(5 * time.Second)
	s.giveBack("b")
	s.stop()
	s.deleteLog()
}

func (s *site) restartAfter(span time.Duration) {
	s.pass(span)
	s.start()
	s.stop()
}

// The clocks go forward on the 29th.
const byDayOverMidnights = "2026-03-27 10/8/2/0 1; 2026-03-28 86400/10/0/86390 0; 2026-03-29 82800/0/0/82800 0; 2026-03-30 3609/7/2/3600 1"

func TestSumsGiveWhatTheLinesGave(t *testing.T) {
	atSite(t, "2026-03-27 23:59:50", func(s *site) {
		s.overMidnights()
		s.want(review.ByDay, byDayOverMidnights)
		s.restartAfter(units.Day)
		kathmandu := time.FixedZone("", 5*3600+45*60)
		answers := func() (all []review.Statement) {
			for _, by := range []review.Grouping{review.ByPool, review.ByDay, review.ByMonth, review.ByHost, review.ByLease} {
				statement, _ := s.usage(by, review.Range{Since: local("2026-03-28"), Until: local("2026-03-31")}, time.Local)
				all = append(all, statement)
			}
			elsewhere, _ := s.usage(review.ByDay, review.Range{Until: local("2026-03-31")}, kathmandu)
			return append(all, elsewhere)
		}
		before := answers()
		s.restartAfter(20 * units.Day)
		if got := fmt.Sprint(len(s.files("2026-03-??.jsonl")), len(s.files("*.pools.jsonl")), len(s.files("*.hosts.jsonl"))); got != "1 3 3" {
			s.t.Errorf("the files are %v", s.files("*"))
		}
		if diff := cmp.Diff(before, answers(), cmpopts.EquateApprox(0, 1e-5)); diff != "" {
			s.t.Error(diff)
		}
	})
}

func TestThirteenMonthsAreKeptAndNotManyMore(t *testing.T) {
	atSite(t, "2026-01-01 12:00", func(s *site) {
		for day := range 450 {
			s.pass(time.Until(local("2026-01-01 12:00").AddDate(0, 0, day)))
			s.start()
			s.borrow("a", "")
			s.pass(time.Second)
			s.giveBack("a")
			s.stop()
			s.deleteLog()
		}
		s.restartAfter(time.Hour)
		statement, _ := s.usage(review.ByPool, review.Range{Since: local("2026-02-01"), Until: local("2027-03-01")}, time.Local)
		if got := secondsOf(statement); got != "cpu 1179/393/786/0 393" || statement.Coverage.CoveredSeconds != 1179 {
			s.t.Errorf("393 days gave %s and %+v", got, statement.Coverage)
		}
		if lines, sums := len(s.files("????-??-??.jsonl")), len(s.files("*.pools.jsonl")); lines != 11 || lines+sums != segmentsKept {
			s.t.Errorf("%d segments have their lines, and %d their sums", lines, sums)
		}
	})
}

func TestTheFirstReleasesLogIsCopiedOnce(t *testing.T) {
	old, err := os.ReadFile("../review/testdata/v1/heartbeat.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	const want = "node-07.example.org 4320/3888/240/4 1; render-farm-node-12.example.org 72/0/60/0 1"
	atSite(t, "2026-06-01", func(s *site) {
		s.appendTo(eventlog.FileName, string(old))
		s.want(review.ByHost, want)
		if NewRecorder(s.dir).HasReadLog() {
			s.t.Error("the log may be rotated before it is read")
		}
		for _, wait := range []time.Duration{0, time.Hour, 30 * units.Day} {
			s.restartAfter(wait)
			s.want(review.ByHost, want)
		}
		s.deleteLog()
		s.want(review.ByHost, want)
	})
	atSite(t, "2026-06-01", func(s *site) {
		s.restartAfter(0)
		s.appendTo("heartbeat-2026-03-02T00-00-00.000.jsonl", string(old))
		s.want(review.ByHost, want)
	})
}

func TestDamageCostsOnlyItself(t *testing.T) {
	atSite(t, "2026-03-01 12:00", func(s *site) {
		const file = DirName + "/2026-03-01.jsonl"
		s.start()
		s.borrow("a", "")
		s.pass(time.Second)
		s.appendTo(file, "\x00\x00rubbish\n"+`{"v":1,"time":"2036-01-01T00:00:00.000Z","event":"sample"}`+"\n")
		s.pass(3 * time.Second)
		s.stop()
		s.appendTo(file, `{"v":1,"time":"2026-03-01T11:0`)
		s.want(review.ByPool, "cpu 6/4/2/0 1", "it is damaged", "cut off by the end of the file", "1 line dated in the future")

		s.pass(4 * time.Second)
		s.start()
		s.pass(time.Second)
		s.giveBack("a")
		s.stop()
		s.want(review.ByPool, "cpu 11/5/2/4 1", "skipped 2 lines")

		s.restartAfter(units.Day)
		s.restartAfter(units.Day)
		s.must(os.WriteFile(s.files("2026-03-02.jsonl")[0], []byte(`{"v":2}`+"\n"), 0o600))
		s.want(review.ByPool, "cpu 11/5/2/4 1", "the history of 2026-03-02 is left out", "needs a later hpcpool")

		s.restartAfter(30 * units.Day)
		if told := strings.Join(s.notices, "\n"); !strings.Contains(told, "skipped 2 lines") || len(s.files("2026-03-02.jsonl")) != 1 {
			s.t.Errorf("summing up told %q, and left %v", told, s.files("*"))
		}
	})
}

func TestLinesWaitForADiskThatFails(t *testing.T) {
	atSite(t, "2026-03-01 12:00", func(s *site) {
		s.start()
		file := s.files("*")[0]
		s.must(os.Rename(file, file+".aside"))
		s.must(os.Mkdir(file, 0o700))
		s.borrow("a", "")
		s.pass(5 * time.Second)
		if err := s.recorder.Err(); err == nil || !strings.Contains(err.Error(), file) {
			s.t.Errorf("the failure is %v", err)
		}
		s.must(os.Remove(file))
		s.must(os.Rename(file+".aside", file))
		s.pass(time.Second)
		s.must(s.recorder.Err())
		s.stop()
		s.deleteLog()
		s.want(review.ByPool, "cpu 8/6/2/0 1")
	})
}

func TestAHistoryThatIsDeletedBeginsAgainWithTheNodesThatAreHeld(t *testing.T) {
	atSite(t, "2026-03-01 12:00", func(s *site) {
		s.start()
		s.borrow("a", "")
		s.pass(5 * time.Second)
		s.must(os.RemoveAll(filepath.Join(s.dir, DirName)))
		s.pass(11 * time.Second)
		s.stop()
		s.deleteLog()
		s.want(review.ByHost, "a 10/10/0/0 0")
	})
}

// The files of this fixture are never rewritten: every later release must read them.
func TestFormatVersion1IsRead(t *testing.T) {
	atSite(t, "2026-06-01", func(s *site) {
		s.must(os.CopyFS(filepath.Join(s.dir, DirName), os.DirFS("testdata/v1")))
		s.want(review.ByDay, byDayOverMidnights)
		s.want(review.ByHost, "a 172812/20/2/172790 1; b 7/5/2/0 1")
		s.want(review.ByLease, " 7/5/2/0 1; course 172812/20/2/172790 1")

		s.appendTo(DirName+"/2026-03-27.pools.jsonl", `{"v":1,"time":"2026-03-27T23:00:00.000Z","event":"usage","usage":{"launches":9}}`+"\n")
		s.want(review.ByDay, byDayOverMidnights, "skipped line 3: it is damaged")
	})
}

// The head answers within milliseconds, so a node's activity comes ahead of the first roll call.
func TestAStandbysWaitIsNotChargedToTheNodesThatItTakesOver(t *testing.T) {
	atSite(t, "2026-03-02 10:00", func(s *site) {
		s.recorder = NewRecorder(s.dir)
		s.publish(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonStandby})
		s.pass(30 * 24 * time.Hour)
		s.nodes = []grow.NodeStatus{{Record: heartbeat.Record{Name: "A", Host: "a", Pool: "cpu", TaskID: "a.1", Cores: 4, State: heartbeat.Running}}}
		s.nodes[0].Entry.Activity = hpcclient.Busy
		s.publish(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonStarted})
		s.publish(grow.Event{Kind: grow.Activity, Reason: grow.ReasonBusy, Node: "A", Host: "a", Pool: "cpu", TaskID: "a.1", Cores: 4})
		s.crash = s.recorder.Start(s, func(string) {})
		s.pass(time.Minute)
		s.stop()
		s.want(review.ByHost, "a 60/60/0/0 0")
	})
}
