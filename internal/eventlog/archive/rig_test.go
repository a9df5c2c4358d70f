package archive

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/eventlog/review"
)

func TestMain(m *testing.M) {
	var err error
	if time.Local, err = time.LoadLocation("Europe/Berlin"); err != nil {
		panic(err)
	}
	m.Run()
}

// site is a scripted controller with a state directory, in virtual time.
type site struct {
	t        *testing.T
	dir      string
	recorder *Recorder
	// crash ends the recorder without a word from the controller.
	crash func()

	mu      sync.Mutex
	nodes   []grow.NodeStatus
	notices []string
}

func atSite(t *testing.T, from string, test func(*site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(local(from)))
		test(&site{t: t, dir: t.TempDir()})
	})
}

func local(text string) time.Time {
	at, _ := time.ParseInLocation(time.DateTime[:len(text)], text, time.Local)
	return at
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) Overview(ctx context.Context) (grow.Status, error) { return s.Status(ctx) }

func (s *site) Status(context.Context) (grow.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pool := grow.PoolStatus{PoolRecord: grow.PoolRecord{Name: "cpu"}, Held: grow.Capacity{Nodes: len(s.nodes), Cores: 4 * len(s.nodes)}}
	return grow.Status{Time: time.Now(), DemandKnown: true, Nodes: slices.Clone(s.nodes), Pools: []grow.PoolStatus{pool}}, nil
}

func (s *site) start() {
	s.recorder = NewRecorder(s.dir)
	s.publish(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonStarted})
	s.crash = s.recorder.Start(s, func(damage string) { s.notices = append(s.notices, damage) })
	synctest.Wait()
}

func (s *site) stop() {
	s.publish(grow.Event{Kind: grow.Noticed, Reason: grow.ReasonStopped})
	s.crash()
}

// pass returns once the recorder has done all that is due.
func (s *site) pass(span time.Duration) {
	time.Sleep(span)
	synctest.Wait()
}

func (s *site) publish(event grow.Event) {
	event.Time = time.Now()
	s.appendTo(eventlog.FileName, string(eventlog.LineOf(event).AppendJSON(nil)))
	s.recorder.Observe([]grow.Event{event})
}

func (s *site) appendTo(name, text string) {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.must(err)
	defer file.Close()
	_, err = file.WriteString(text)
	s.must(err)
}

func (s *site) deleteLog() { s.must(os.Remove(filepath.Join(s.dir, eventlog.FileName))) }

// move takes a host to its next state. It is busy while it runs.
func (s *site) move(host, lease string, to heartbeat.State, why heartbeat.Reason) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.nodes, func(node grow.NodeStatus) bool { return node.Host == host })
	if i < 0 {
		i, s.nodes = len(s.nodes), append(s.nodes, grow.NodeStatus{Record: heartbeat.Record{
			Name: strings.ToUpper(host), Host: host, Pool: "cpu", Cores: 4, TaskID: fmt.Sprint(host, ".", time.Now().Unix()),
		}})
	}
	node := &s.nodes[i]
	event := grow.Event{Kind: grow.Transition, Reason: why, From: node.State, To: to, Pool: "cpu", Node: node.Name, Host: host, TaskID: node.TaskID, Cores: 4, Lease: lease}
	node.State, node.Reason, node.Since, node.Lease = to, why, time.Now(), lease
	s.publish(event)
	switch to {
	case heartbeat.Running:
		node.Entry.Activity, event.Kind, event.Reason, event.From, event.To = hpcclient.Busy, grow.Activity, grow.ReasonBusy, "", ""
		s.publish(event)
	case heartbeat.Closed:
		s.nodes = slices.Delete(s.nodes, i, i+1)
	default:
	}
}

// borrow boots a host for two seconds.
func (s *site) borrow(host, lease string) {
	s.move(host, lease, heartbeat.Provisioning, grow.ReasonDemand)
	s.pass(2 * time.Second)
	s.move(host, lease, heartbeat.Running, grow.ReasonJoined)
}

func (s *site) giveBack(host string) { s.move(host, "", heartbeat.Closed, grow.ReasonReturned) }

func (s *site) usage(by review.Grouping, within review.Range, zone *time.Location) (statement review.Statement, warnings string) {
	s.t.Helper()
	tally := review.NewTally(by, within, zone)
	reader := Reader{s.dir, func(warning string) { warnings += warning + "\n" }}
	s.must(reader.Charges(s.t.Context(), within, by == review.ByHost, tally.Add))
	return tally.Statement(time.Now()), warnings
}

// secondsOf writes each row as "name held/busy/booting/unobserved launches".
func secondsOf(statement review.Statement) string {
	var rows []string
	for _, row := range statement.Rows {
		seconds := func(hours float64) int { return int(math.Round(hours * 3600)) }
		rows = append(rows, fmt.Sprintf("%s %d/%d/%d/%d %d", row.Name, seconds(row.HeldNodeHours), seconds(row.BusyNodeHours),
			seconds(row.BootingNodeHours), seconds(row.NotObservedNodeHours), row.Launches))
	}
	return strings.Join(rows, "; ")
}

// want also looks for the warnings, and allows none unless one is named.
func (s *site) want(by review.Grouping, rows string, warnings ...string) {
	s.t.Helper()
	statement, warned := s.usage(by, review.Range{}, time.Local)
	lacks := func(warning string) bool { return !strings.Contains(warned, warning) }
	if got := secondsOf(statement); got != rows || slices.ContainsFunc(warnings, lacks) || warnings == nil && warned != "" {
		s.t.Errorf("by %s:\n got %s\nwant %s\n%s", by, got, rows, warned)
	}
}

func (s *site) files(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.dir, DirName, pattern))
	s.must(err)
	return paths
}
