package review

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Report is the totals for a time.
type Report struct {
	// Start and End bound the part of the log that is in the range. They are nil if none is.
	Start *eventlog.Time `json:"start"`
	End   *eventlog.Time `json:"end"`
	Total Usage          `json:"total"`
	Pools []Usage        `json:"pools"`
	// The failures come commonest first.
	FailuresByCause []CauseCount `json:"failures_by_cause"`
	FailuresByHost  []HostCount  `json:"failures_by_host"`
	DiedBusyByHost  []HostCount  `json:"died_busy_by_host"`
	// SecondsOutsideLog is the part of the range that no figure covers.
	SecondsOutsideLog float64 `json:"seconds_outside_log"`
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
	// These two add up to NodeHoursHeld, and the idle hours are part of the first.
	NodeHoursObserved    float64 `json:"node_hours_observed"`
	NodeHoursNotObserved float64 `json:"node_hours_not_observed"`
	// IdlePercent is of the observed hours, and nil without any.
	IdlePercent *float64 `json:"idle_percent"`
	DiedBusy    int      `json:"died_busy"`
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
	pools              map[string]*ledger
	joins              histogram
	failures, diedBusy hostCauses
}

type hostCauses map[string]causes

type causes map[heartbeat.Reason]int

// NewTotals takes no notice of the filter's reasons.
func NewTotals(filter Filter) *Totals {
	return &Totals{filter: filter, pools: map[string]*ledger{}, joins: histogram{}, failures: hostCauses{}, diedBusy: hostCauses{}}
}

// Add takes every line of the log in turn, also those outside the range: they
// tell what was held within it.
func (t *Totals) Add(entry Entry) {
	line := entry.Line
	t.tick(line.Time.Time)
	switch {
	case !t.filter.matchSubject(line):
	case line.Event == eventlog.Summarized && line.Summary != nil:
		t.pool(line.Pool).sample(line.Summary, t.now)
	case line.Event == grow.Transition && line.TaskID != "":
		t.transition(line)
	case isDeathWhileBusy(line) && t.filter.contains(line.Time.Time):
		t.pool(line.Pool).diedBusy++
		t.diedBusy.add(line)
	}
}

func isDeathWhileBusy(line eventlog.Line) bool {
	return line.Event == grow.Noticed && line.Reason == grow.ReasonDiedBusy
}

func (t *Totals) pool(name string) *ledger {
	if t.pools[name] == nil {
		t.pools[name] = &ledger{
			Range: t.filter.Range, logStart: t.start, bookedTo: t.now, sampledAt: t.start,
			holdings: map[string]*holding{}, joins: histogram{},
		}
	}
	return t.pools[name]
}

func (t *Totals) transition(line eventlog.Line) {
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
	case line.Level == eventlog.Warn && line.Reason != "forced" && !life.failed:
		life.failed = true
		if counts {
			pool.failed++
			t.failures.add(line)
		}
	}
}

func (h hostCauses) add(line eventlog.Line) {
	host := strings.ToLower(line.Host)
	if h[host] == nil && len(h) >= mostHosts {
		host = otherHosts
	}
	if h[host] == nil {
		h[host] = causes{}
	}
	h[host][line.Reason]++
}

// Report gives the totals up to the last line.
func (t *Totals) Report() Report {
	report := Report{Pools: []Usage{}, FailuresByHost: t.failures.ranked(), DiedBusyByHost: t.diedBusy.ranked()}
	if from, to := t.filter.clip(t.start, t.now); !t.start.IsZero() && !to.Before(from) {
		report.Start, report.End = &eventlog.Time{Time: from}, &eventlog.Time{Time: to}
		asked := cmp.Or(t.filter.Until, to).Sub(cmp.Or(t.filter.Since, from))
		report.SecondsOutsideLog = rounded((asked - to.Sub(from)).Seconds())
	}
	all := ledger{joins: t.joins}
	for _, name := range slices.Sorted(maps.Keys(t.pools)) {
		pool := t.pools[name]
		pool.book(t.now)
		report.Pools = append(report.Pools, pool.usage(name))
		all.heldHours += pool.heldHours
		all.idleHours += pool.idleHours
		all.observedHours += pool.observedHours
		all.diedBusy += pool.diedBusy
		all.borrowed += pool.borrowed
		all.failed += pool.failed
		all.sampled = all.sampled || pool.sampled
	}
	report.Total = all.usage("")

	everywhere := causes{}
	for _, failures := range t.failures {
		for why, count := range failures {
			everywhere[why] += count
		}
	}
	report.FailuresByCause = everywhere.ranked()
	return report
}

func (l *ledger) usage(pool string) Usage {
	usage := Usage{
		Pool: pool, NodeHoursHeld: rounded(l.heldHours), Borrowed: l.borrowed, Failed: l.failed, DiedBusy: l.diedBusy, TimeToJoin: l.joins.joinTimes(),
		NodeHoursObserved: rounded(l.observedHours), NodeHoursNotObserved: rounded(max(l.heldHours-l.observedHours, 0)),
	}
	if l.sampled {
		usage.NodeHoursIdle = new(rounded(l.idleHours))
	}
	if l.observedHours > 0 {
		usage.IdlePercent = new(rounded(100 * l.idleHours / l.observedHours))
	}
	return usage
}

func (h hostCauses) ranked() []HostCount {
	rows := []HostCount{}
	for host, failures := range h {
		row := HostCount{Host: host, Causes: failures.ranked()}
		for _, count := range failures {
			row.Count += count
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b HostCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Host, b.Host)) })
	return rows
}

func (c causes) ranked() []CauseCount {
	rows := []CauseCount{}
	for why, count := range c {
		rows = append(rows, CauseCount{why, count})
	}
	slices.SortFunc(rows, func(a, b CauseCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	return rows
}
