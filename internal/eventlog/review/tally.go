package review

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Grouping says what a row of a [Tally] stands for.
type Grouping string

// The groupings.
const (
	ByPool  Grouping = "pool"
	ByDay   Grouping = "day"
	ByMonth Grouping = "month"
	ByHost  Grouping = "host"
	ByLease Grouping = "lease"
)

// ParseGrouping takes any case, and the plural.
func ParseGrouping(text string) (Grouping, error) {
	switch by := Grouping(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "s")); by {
	case ByPool, ByDay, ByMonth, ByHost, ByLease:
		return by, nil
	}
	return "", fmt.Errorf("%.60q is not one of pool, day, month, host and lease", text)
}

// A Tally adds up the parts of charges that are in its range.
type Tally struct {
	by     Grouping
	within Range
	zone   *time.Location

	total eventlog.Usage
	rows  map[string]eventlog.Usage
	// charged reaches from the first charge to the last, whatever the range.
	charged Range
}

// NewTally takes days and months in the zone.
func NewTally(by Grouping, within Range, zone *time.Location) *Tally {
	return &Tally{by: by, within: within, zone: zone, rows: map[string]eventlog.Usage{}}
}

// Add takes charges in any order.
func (t *Tally) Add(charge Charge) {
	t.charged = t.charged.With(charge)
	from, to := t.within.clip(charge.From, charge.To)
	if !t.within.contains(from) || to.Before(from) || to.Equal(from) && charge.To.After(charge.From) {
		return
	}
	charge = charge.part(from, to)
	switch t.by {
	case ByDay:
		t.addByDate(charge, time.DateOnly)
	case ByMonth:
		t.addByDate(charge, "2006-01")
	case ByPool:
		t.addByName(charge, charge.Pool)
	case ByHost:
		t.addByName(charge, charge.Host)
	case ByLease:
		t.addByName(charge, charge.Lease)
	}
}

func (t *Tally) addByDate(charge Charge, layout string) {
	for part := range charge.Split(EndOfDay(t.zone)) {
		date := part.From.In(t.zone).Format(layout)
		t.total, t.rows[date] = t.total.Plus(part.Usage), t.rows[date].Plus(part.Usage)
	}
}

func (t *Tally) addByName(charge Charge, name string) {
	if t.total = t.total.Plus(charge.Usage); charge.Subject != (Subject{}) {
		t.rows[name] = t.rows[name].Plus(charge.Usage)
	}
}

// Coverage says for how much of the time asked for the controller was active and on record.
type Coverage struct {
	// Since and Until are the time asked for. They are nil if neither the range nor the record gives one.
	Since          *eventlog.Time `json:"since"`
	Until          *eventlog.Time `json:"until"`
	AskedSeconds   float64        `json:"asked_seconds"`
	CoveredSeconds float64        `json:"covered_seconds"`
	Percent        float64        `json:"percent"`
}

// coverage takes an open start from the record. An open end is now, unless both are open.
func (t *Tally) coverage(record Range, now time.Time) Coverage {
	since, until := cmp.Or(t.within.Since, record.Since), record.Until
	if t.within != (Range{}) {
		_, until = t.within.clip(since, eventlog.Later(now, record.Until))
	}
	if since.IsZero() || until.Before(since) {
		return Coverage{}
	}
	asked := until.Sub(since).Seconds()
	coverage := Coverage{
		Since: &eventlog.Time{Time: since}, Until: &eventlog.Time{Time: until},
		AskedSeconds: units.Rounded(asked), CoveredSeconds: units.Rounded(t.total.Covered),
	}
	if asked > 0 {
		coverage.Percent = units.Rounded(100 * t.total.Covered / asked)
	}
	return coverage
}

func (c Coverage) isPartial() bool { return c.AskedSeconds-c.CoveredSeconds >= 1 }

// Sentence tells the coverage for people.
func (c Coverage) Sentence() string {
	percent := fmt.Sprintf("%.1f%%", c.Percent)
	switch {
	case c.CoveredSeconds == 0:
		return "The record covers none of that time."
	case !c.isPartial():
		return "The record covers all of that time."
	case c.Percent < 0.1:
		percent = "under 0.1%"
	case c.Percent > 99.9:
		percent = "over 99.9%"
	}
	return fmt.Sprintf("The record covers %s of the %s asked for (%s). For the other %s, it shows no controller at work.",
		roughSpan(c.CoveredSeconds), roughSpan(c.AskedSeconds), percent, roughSpan(c.AskedSeconds-c.CoveredSeconds))
}

// roughSpan counts in days, because nobody asks about a month in weeks.
func roughSpan(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < units.Day {
		return units.Span(d)
	}
	d = d.Round(time.Hour)
	if d%units.Day == 0 {
		return fmt.Sprintf("%dd", d/units.Day)
	}
	return fmt.Sprintf("%dd%dh", d/units.Day, d%units.Day/time.Hour)
}
