package schedule

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// maxSteps ends the search for a change in a window that is opened again as often as it closes.
const maxSteps = 2000

// Window is a recurring span of wall-clock time in which other limits hold.
type Window struct {
	Name string
	// The window is open from each Start until the first End after it. With no End,
	// it is open until the wall clock has moved on by Duration.
	Start, End Cron
	Duration   time.Duration
	Zone       *time.Location
	// Notice is how long before it opens the pool starts to shrink to its maximums.
	Notice time.Duration

	// A limit that is nil is left as it is.
	MinNodes, MaxNodes, MaxCores, Spares *int
}

// at tells whether the window is open, and when that may change next.
func (w Window) at(now time.Time) (open bool, until time.Time) {
	wall := clock{w.Zone}
	shown := wall.read(now.Unix())
	if closes := w.closingAfter(w.Start.last(shown)); shown < closes {
		return true, wall.reaches(closes)
	}
	return false, wall.reaches(w.Start.next(shown))
}

func (w Window) closingAfter(start reading) reading {
	if w.End.spec != nil {
		return w.End.next(start)
	}
	return start + reading((w.Duration+time.Second-1)/time.Second)
}

// becomes returns the first time from now on at which the window is open, or
// closed. It returns zero if there is none in sight.
func (w Window) becomes(open bool, now time.Time) time.Time {
	for range maxSteps {
		isOpen, until := w.at(now)
		if isOpen == open {
			return now.In(w.Zone)
		}
		if now = until; now.IsZero() {
			break
		}
	}
	return time.Time{}
}

// override sets the limits that are not yet decided, and tells whether there were any.
func (w Window) override(limits *grow.Limits, decided *[4]bool) (used bool) {
	fields := [...]*int{&limits.MinNodes, &limits.MaxNodes, &limits.MaxCores, &limits.Spares}
	for i, value := range [...]*int{w.MinNodes, w.MaxNodes, w.MaxCores, w.Spares} {
		if value != nil && !decided[i] {
			*fields[i], decided[i], used = *value, true, true
		}
	}
	return used
}
