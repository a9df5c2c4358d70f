package review

import (
	"cmp"
	"maps"
	"slices"
	"time"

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
	SecondsOutsideLog float64  `json:"seconds_outside_log"`
	Coverage          Coverage `json:"coverage"`
}

// Usage is the figures of one pool, or of all.
type Usage struct {
	Pool          string  `json:"pool,omitempty"`
	NodeHoursHeld float64 `json:"node_hours_held"`
	// NodeHoursIdle is nil if nothing was observed.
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

// Hosts beyond MostHosts share a row, since some sites never use a name twice.
const (
	MostHosts  = 20_000
	OtherHosts = "(others)"
)

// Totals adds up a log. Its memory depends on the numbers of pools and machines only.
type Totals struct {
	filter             Filter
	ledger             *Ledger
	tally              *Tally
	all                outcomes
	pools              map[string]*outcomes
	causes             causes
	failures, diedBusy hostCauses
}

// outcomes are the figures that no [Charge] has.
type outcomes struct {
	joins    histogram
	diedBusy int
}

type hostCauses map[string]causes

type causes map[heartbeat.Reason]int

// NewTotals takes no notice of the filter's reasons.
func NewTotals(filter Filter) *Totals {
	tally := NewTally(ByPool, filter.Range, time.UTC)
	return &Totals{
		filter: filter, ledger: NewLedger(tally.Add), tally: tally, all: outcomes{joins: histogram{}}, pools: map[string]*outcomes{},
		causes: causes{}, failures: hostCauses{}, diedBusy: hostCauses{},
	}
}

// Add takes every line of the log in turn, also those outside the range: they
// tell what was held within it.
func (t *Totals) Add(entry Entry) {
	line := entry.Line
	// A line about the whole controller bears on every pool and node.
	if isOverall := line.Pool == "" && line.Node == ""; !isOverall && !t.filter.matchSubject(line) {
		t.ledger.history.Advance(line)
		return
	}
	change := t.ledger.Add(line)
	if line.Summary == nil && change.Life == nil && !line.IsDeathWhileBusy() {
		return
	}
	if t.pools[line.Pool] == nil {
		t.pools[line.Pool] = &outcomes{joins: histogram{}}
	}
	switch life, pool := change.Life, t.pools[line.Pool]; {
	case !t.filter.contains(line.Time.Time):
	case line.IsDeathWhileBusy():
		pool.diedBusy++
		t.all.diedBusy++
		t.diedBusy.add(line)
	case change.Failed:
		t.causes[line.Reason]++
		t.failures.add(line)
	case life != nil && life.Launched && line.From == heartbeat.Provisioning && line.To == heartbeat.Running:
		pool.joins.add(life.End.Sub(life.Start.Time))
		t.all.joins.add(life.End.Sub(life.Start.Time))
	}
}

func (h hostCauses) add(line eventlog.Line) {
	host := eventlog.HostKey(line.Host)
	if h[host] == nil && len(h) >= MostHosts {
		host = OtherHosts
	}
	if h[host] == nil {
		h[host] = causes{}
	}
	h[host][line.Reason]++
}

// Finish gives the totals up to the last line. The range that was asked for ends by now.
func (t *Totals) Finish(now time.Time) Report {
	t.ledger.Finish()
	history := &t.ledger.history
	report := Report{
		Total: t.all.usage("", t.tally.total), Pools: []Usage{}, Coverage: t.tally.coverage(Range{history.Start, history.Now}, now),
		FailuresByCause: t.causes.ranked(), FailuresByHost: t.failures.ranked(), DiedBusyByHost: t.diedBusy.ranked(),
	}
	report.SecondsOutsideLog = report.Coverage.AskedSeconds
	if from, to := t.filter.clip(history.Start, history.Now); !history.Start.IsZero() && !to.Before(from) {
		report.Start, report.End = &eventlog.Time{Time: from}, &eventlog.Time{Time: to}
		report.SecondsOutsideLog = units.Rounded(max(report.Coverage.AskedSeconds-to.Sub(from).Seconds(), 0))
	}
	for _, name := range slices.Sorted(maps.Keys(t.pools)) {
		report.Pools = append(report.Pools, t.pools[name].usage(name, t.tally.rows[name]))
	}
	return report
}

func (o *outcomes) usage(pool string, used eventlog.Usage) Usage {
	nodes := used.Nodes.Times(1 / time.Hour.Seconds())
	usage := Usage{
		Pool: pool, NodeHoursHeld: units.Rounded(nodes.Held), Borrowed: used.Launches, Failed: used.Failures, DiedBusy: o.diedBusy, TimeToJoin: o.joins.joinTimes(),
		NodeHoursObserved: units.Rounded(nodes.Observed()), NodeHoursNotObserved: units.Rounded(nodes.Held - nodes.Observed()),
	}
	if nodes.Observed() > 0 {
		usage.NodeHoursIdle, usage.IdlePercent = new(units.Rounded(nodes.Idle)), new(units.Rounded(100*nodes.Idle/nodes.Observed()))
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
