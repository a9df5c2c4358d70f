package review

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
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
	filter             Filter
	history            eventlog.History
	pools              map[string]*ledger
	joins              histogram
	causes             causes
	failures, diedBusy hostCauses
}

type hostCauses map[string]causes

type causes map[heartbeat.Reason]int

// NewTotals takes no notice of the filter's reasons.
func NewTotals(filter Filter) *Totals {
	return &Totals{filter: filter, pools: map[string]*ledger{}, joins: histogram{}, causes: causes{}, failures: hostCauses{}, diedBusy: hostCauses{}}
}

// Add takes every line of the log in turn, also those outside the range: they
// tell what was held within it.
func (t *Totals) Add(entry Entry) {
	line := entry.Line
	t.history.Advance(line.Time.Time)
	switch {
	case !t.filter.matchSubject(line):
	case line.Event == eventlog.Summarized && line.Summary != nil:
		t.summary(line)
	case line.Event == grow.Transition && line.TaskID != "" && line.Node != "":
		t.transition(line)
	case line.IsDeathWhileBusy() && t.filter.contains(line.Time.Time):
		t.pool(line.Pool).diedBusy++
		t.diedBusy.add(line)
	}
}

func (t *Totals) pool(name string) *ledger {
	if t.pools[name] == nil {
		t.pools[name] = &ledger{
			Range: t.filter.Range, logStart: t.history.Start, bookedTo: t.history.Now, sampledAt: t.history.Start,
			joins: histogram{},
		}
	}
	return t.pools[name]
}

func (t *Totals) summary(line eventlog.Line) {
	pool := t.pool(line.Pool)
	if pool.held > 0 && line.Summary.States.Total() <= 0 {
		// The lines that closed these lives are missing.
		maps.DeleteFunc(t.history.Lives, func(_ string, life *eventlog.Life) bool { return life.Pool == line.Pool })
	}
	pool.sample(line.Summary, t.history.Now)
}

func (t *Totals) transition(line eventlog.Line) {
	change, pool := t.history.Add(line), t.pool(line.Pool)
	life := change.Life
	pool.move(line, change.WasHeld, t.history.Now)
	if !eventlog.IsHeld(life.State) {
		delete(t.history.Lives, eventlog.HostKey(line.Host))
	}
	switch {
	case !t.filter.contains(line.Time.Time):
	case life.Launched && line.From == "":
		pool.borrowed++
	case life.Launched && line.From == heartbeat.Provisioning && line.To == heartbeat.Running:
		pool.joins.add(life.End.Sub(life.Start.Time))
		t.joins.add(life.End.Sub(life.Start.Time))
	case change.Failed:
		pool.failed++
		t.causes[line.Reason]++
		t.failures.add(line)
	}
}

func (h hostCauses) add(line eventlog.Line) {
	host := eventlog.HostKey(line.Host)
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
	report := Report{Pools: []Usage{}, FailuresByCause: t.causes.ranked(), FailuresByHost: t.failures.ranked(), DiedBusyByHost: t.diedBusy.ranked()}
	if from, to := t.filter.clip(t.history.Start, t.history.Now); !t.history.Start.IsZero() && !to.Before(from) {
		report.Start, report.End = &eventlog.Time{Time: from}, &eventlog.Time{Time: to}
		asked := cmp.Or(t.filter.Until, to).Sub(cmp.Or(t.filter.Since, from))
		report.SecondsOutsideLog = units.Rounded((asked - to.Sub(from)).Seconds())
	}
	all := ledger{joins: t.joins}
	for _, name := range slices.Sorted(maps.Keys(t.pools)) {
		pool := t.pools[name]
		pool.book(t.history.Now)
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
	return report
}

func (l *ledger) usage(pool string) Usage {
	usage := Usage{
		Pool: pool, NodeHoursHeld: units.Rounded(l.heldHours), Borrowed: l.borrowed, Failed: l.failed, DiedBusy: l.diedBusy, TimeToJoin: l.joins.joinTimes(),
		NodeHoursObserved: units.Rounded(l.observedHours), NodeHoursNotObserved: units.Rounded(max(l.heldHours-l.observedHours, 0)),
	}
	if l.sampled {
		usage.NodeHoursIdle = new(units.Rounded(l.idleHours))
	}
	if l.observedHours > 0 {
		usage.IdlePercent = new(units.Rounded(100 * l.idleHours / l.observedHours))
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
