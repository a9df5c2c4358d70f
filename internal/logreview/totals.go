package logreview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/journal"
)

// Report is the totals for a time.
type Report struct {
	// Start and End bound the part of the log that is in the range. They are nil if none is.
	Start *journal.Time `json:"start"`
	End   *journal.Time `json:"end"`
	Total Usage         `json:"total"`
	Pools []Usage       `json:"pools"`
	// The failures come commonest first.
	FailuresByCause []CauseCount `json:"failures_by_cause"`
	FailuresByHost  []HostCount  `json:"failures_by_host"`
}

// Usage is the figures of one pool, or of all.
type Usage struct {
	Pool          string  `json:"pool,omitempty"`
	NodeHoursHeld float64 `json:"node_hours_held"`
	// NodeHoursIdle is nil without summaries, which do not tell of single nodes.
	NodeHoursIdle *float64   `json:"node_hours_idle"`
	Borrowed      int        `json:"borrowed"`
	Failed        int        `json:"failed"`
	TimeToJoin    *JoinTimes `json:"time_to_join"`
}

// CauseCount is the failures that had one reason.
type CauseCount struct {
	Reason heartbeat.Reason `json:"reason"`
	Count  int              `json:"count"`
}

// HostCount is the failures of one host.
type HostCount struct {
	Host   string       `json:"host"`
	Count  int          `json:"count"`
	Causes []CauseCount `json:"causes"`
}

// Hosts beyond mostHosts share a row, since some sites never use a name twice.
const (
	mostHosts  = 20_000
	otherHosts = "(others)"
)

// Totals adds up a log. Its memory depends on the numbers of pools and machines only.
type Totals struct {
	filter Filter
	clock
	pools    map[string]*ledger
	joins    histogram
	failures map[string]causes
}

type causes map[heartbeat.Reason]int

// NewTotals takes no notice of the filter's reasons.
func NewTotals(filter Filter) *Totals {
	return &Totals{filter: filter, pools: map[string]*ledger{}, joins: histogram{}, failures: map[string]causes{}}
}

// Add takes every line of the log in turn, also those outside the range: they
// tell what was held within it.
func (t *Totals) Add(entry Entry) {
	line := entry.Line
	t.tick(line.Time.Time)
	switch {
	case !t.filter.matchSubject(line):
	case line.Event == journal.Summarized && line.Summary != nil:
		t.pool(line.Pool).sample(line.Summary, t.now)
	case line.Event == grow.Transition && line.TaskID != "":
		t.transition(line)
	}
}

func (t *Totals) pool(name string) *ledger {
	if t.pools[name] == nil {
		t.pools[name] = &ledger{
			Range: t.filter.Range, logStart: t.start, bookedTo: t.now, holdings: map[string]*holding{}, joins: histogram{},
		}
	}
	return t.pools[name]
}

func (t *Totals) transition(line journal.Line) {
	pool := t.pool(line.Pool)
	life := pool.move(line, t.now)
	counts := t.filter.contains(line.Time.Time)
	switch {
	case line.From == "" && line.Reason != "adopted":
		life.launchedAt = t.now
		if counts {
			pool.borrowed++
		}
	case line.To == heartbeat.Running:
		if counts && line.From == heartbeat.Provisioning && !life.launchedAt.IsZero() {
			pool.joins.add(t.now.Sub(life.launchedAt))
			t.joins.add(t.now.Sub(life.launchedAt))
		}
		*life = holding{}
	case line.Level == journal.Warn && line.Reason != "forced" && !life.failed:
		life.failed = true
		if counts {
			pool.failed++
			t.blame(strings.ToLower(line.Host), line.Reason)
		}
	}
}

func (t *Totals) blame(host string, why heartbeat.Reason) {
	if t.failures[host] == nil && len(t.failures) >= mostHosts {
		host = otherHosts
	}
	if t.failures[host] == nil {
		t.failures[host] = causes{}
	}
	t.failures[host][why]++
}

// Report gives the totals up to the last line.
func (t *Totals) Report() Report {
	report := Report{Pools: []Usage{}, FailuresByHost: []HostCount{}}
	if from, to := t.filter.clip(t.start, t.now); !t.start.IsZero() && !to.Before(from) {
		report.Start, report.End = &journal.Time{Time: from}, &journal.Time{Time: to}
	}
	all := ledger{joins: t.joins}
	for _, name := range slices.Sorted(maps.Keys(t.pools)) {
		pool := t.pools[name]
		pool.book(t.now)
		report.Pools = append(report.Pools, pool.usage(name))
		all.heldHours += pool.heldHours
		all.idleHours += pool.idleHours
		all.borrowed += pool.borrowed
		all.failed += pool.failed
		all.sampled = all.sampled || pool.sampled
	}
	report.Total = all.usage("")

	everywhere := causes{}
	for host, failures := range t.failures {
		row := HostCount{Host: host, Causes: failures.ranked()}
		for why, count := range failures {
			row.Count += count
			everywhere[why] += count
		}
		report.FailuresByHost = append(report.FailuresByHost, row)
	}
	slices.SortFunc(report.FailuresByHost, func(a, b HostCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Host, b.Host)) })
	report.FailuresByCause = everywhere.ranked()
	return report
}

func (l *ledger) usage(pool string) Usage {
	usage := Usage{Pool: pool, NodeHoursHeld: rounded(l.heldHours), Borrowed: l.borrowed, Failed: l.failed, TimeToJoin: l.joins.joinTimes()}
	if l.sampled {
		usage.NodeHoursIdle = new(rounded(l.idleHours))
	}
	return usage
}

func (c causes) ranked() []CauseCount {
	rows := []CauseCount{}
	for why, count := range c {
		rows = append(rows, CauseCount{why, count})
	}
	slices.SortFunc(rows, func(a, b CauseCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	return rows
}
