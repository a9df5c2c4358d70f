package review

import (
	"iter"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Charge is what one subject used from one time to another. Its launches and failures count at its start.
type Charge struct {
	From, To time.Time
	Subject
	eventlog.Usage
	// Summed means that the use was not even over the time, so that a part of it is an estimate.
	Summed bool
}

// Subject is who used something. Host is empty for machines that no line names.
type Subject struct{ Pool, Host, Lease string }

// part is the charge's share of a time within it.
func (c Charge) part(from, to time.Time) Charge {
	if from.Equal(c.From) && to.Equal(c.To) {
		return c
	}
	share := float64(to.Sub(from)) / float64(c.To.Sub(c.From))
	part := Charge{From: from, To: to, Subject: c.Subject, Summed: c.Summed, Usage: eventlog.Usage{
		Nodes: c.Nodes.Times(share), Cores: c.Cores.Times(share), Estimated: c.Estimated * share, Covered: c.Covered * share,
	}}
	if c.Summed {
		part.Estimated = part.Nodes.Held
	}
	if from.Equal(c.From) {
		part.Launches, part.Failures = c.Launches, c.Failures
	}
	return part
}

// Split cuts the charge into periods. The function gives the end of the period that a time is in.
func (c Charge) Split(endOf func(time.Time) time.Time) iter.Seq[Charge] {
	return func(yield func(Charge) bool) {
		from := c.From
		for end := endOf(from); end.Before(c.To); from, end = end, endOf(end) {
			if !yield(c.part(from, end)) {
				return
			}
		}
		yield(c.part(from, c.To))
	}
}

// EndOfDay is the next midnight in the zone, or the next change of the clocks if that
// comes first. It adds no date, because some zones skip midnight and some have it twice.
func EndOfDay(zone *time.Location) func(time.Time) time.Time {
	return func(t time.Time) time.Time {
		const day = 24 * time.Hour
		_, seconds := t.In(zone).Zone()
		offset := time.Duration(seconds) * time.Second
		midnight := t.Add(offset).Truncate(day).Add(day - offset)
		if _, change := t.In(zone).ZoneBounds(); change.After(t) && change.Before(midnight) {
			return change.UTC()
		}
		return midnight.UTC()
	}
}
