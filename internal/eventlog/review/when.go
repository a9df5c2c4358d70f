package review

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Range is the time from Since up to, but not including, Until. A zero end is open.
type Range struct{ Since, Until time.Time }

func (r Range) contains(t time.Time) bool {
	return !t.Before(r.Since) && (r.Until.IsZero() || t.Before(r.Until))
}

// clip returns the part of a period that is in the range, which may end before it starts.
func (r Range) clip(from, to time.Time) (time.Time, time.Time) {
	if from.Before(r.Since) {
		from = r.Since
	}
	if !r.Until.IsZero() && to.After(r.Until) {
		to = r.Until
	}
	return from, to
}

// With stretches a range of charges to take in one more. The zero range has none.
func (r Range) With(charge Charge) Range {
	if r.Since.IsZero() || charge.From.Before(r.Since) {
		r.Since = charge.From
	}
	return Range{r.Since, eventlog.Later(r.Until, charge.To)}
}

// ParseRange reads --since and --until, either of which may be empty. A time
// without a zone is in that of now.
func ParseRange(since, until string, now time.Time) (r Range, err error) {
	if r.Since, err = units.ParsePast(since, now); err != nil {
		return r, fmt.Errorf("--since %.60q: %w", since, err)
	}
	if r.Until, err = units.ParsePast(until, now); err != nil {
		return r, fmt.Errorf("--until %.60q: %w", until, err)
	}
	if r.Until.IsZero() || r.Until.After(r.Since) {
		return r, nil
	}
	// At 03:30, "from 03:00 until 04:00" does not mean yesterday's 04:00.
	if units.IsTimeOfDay(until) && r.Until.AddDate(0, 0, 1).After(now) && r.Until.Before(r.Since) {
		r.Until = r.Until.AddDate(0, 0, 1)
	}
	if !r.Until.After(r.Since) {
		return r, fmt.Errorf("--until (%s) is not after --since (%s)",
			r.Until.In(now.Location()).Format(time.DateTime), r.Since.In(now.Location()).Format(time.DateTime))
	}
	return r, nil
}
