// Package schedule tells which limits hold for a pool at a time.
//
// It answers from the time alone, so no opening can be missed while the process
// is down, and it works in wall-clock terms, so daylight saving moves nothing.
package schedule

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Schedule is a [grow.Schedule]. Any goroutine may use it.
type Schedule struct {
	windows []Window
	latest  atomic.Pointer[answer]
}

var _ grow.Schedule = (*Schedule)(nil)

// answer holds from one time until the next possible change, since At is
// called in every decision round.
type answer struct {
	from, until time.Time
	usual       grow.Limits
	limits      grow.Limits
	names       string
	notices     []grow.Notice
}

// New returns a schedule in which, of the windows that are open and set a limit, the last one wins.
func New(windows []Window) *Schedule { return &Schedule{windows: slices.Clone(windows)} }

// At returns the limits at now, the names of the windows that set them, and the
// next time at which that may change.
func (s *Schedule) At(now time.Time, usual grow.Limits) (limits grow.Limits, window string, until time.Time) {
	a := s.answerAt(now, usual)
	return a.limits, a.names, a.until
}

func (s *Schedule) answerAt(now time.Time, usual grow.Limits) *answer {
	now = now.Round(0) // The monotonic reading would hide a step of the system's clock.
	a := s.latest.Load()
	if a == nil || a.usual != usual || now.Before(a.from) || !now.Before(a.until) {
		a = s.work(now, usual)
		s.addNotices(a)
		s.latest.Store(a)
	}
	return a
}

func (a *answer) changesAt(at time.Time) {
	if a.until.IsZero() || !at.IsZero() && at.Before(a.until) {
		a.until = at
	}
}

func (s *Schedule) addNotices(a *answer) {
	for _, w := range s.windows {
		switch open, opens := w.at(a.from); {
		case open || opens.IsZero() || w.Notice == 0:
		case a.from.Before(opens.Add(-w.Notice)):
			a.changesAt(opens.Add(-w.Notice))
		default:
			if then := s.work(opens, a.usual).limits; then.MaxNodes < a.limits.MaxNodes || then.MaxCores < a.limits.MaxCores {
				a.notices = append(a.notices, grow.Notice{Window: w.Name, Since: opens.Add(-w.Notice), Opens: opens, Limits: then})
			}
		}
	}
}

func (s *Schedule) work(now time.Time, usual grow.Limits) *answer {
	a := &answer{from: now, usual: usual, limits: usual}
	var names []string
	var decided [4]bool
	for _, w := range slices.Backward(s.windows) {
		open, until := w.at(now)
		a.changesAt(until)
		if open && w.override(&a.limits, &decided) {
			names = append(names, w.Name)
		}
	}
	slices.Reverse(names)
	a.names = strings.Join(names, ", ")
	return a
}

// Notices returns the windows whose notice has begun and which lower a maximum, with the limits that will hold when each opens.
func (s *Schedule) Notices(now time.Time, usual grow.Limits) (notices []grow.Notice, until time.Time) {
	a := s.answerAt(now, usual)
	return a.notices, a.until
}

// Opening is one span of time in which a window is open, in the window's zone.
type Opening struct {
	Window string
	// From is zero if the window is open already, and Until if no end is in sight.
	From, Until time.Time
}

// Upcoming returns up to count openings of each window that end after now, the earliest first.
func (s *Schedule) Upcoming(now time.Time, count int) []Opening {
	var openings []Opening
	for _, w := range s.windows {
		after := now
		for range count {
			from := w.becomes(true, after)
			if from.IsZero() {
				break
			}
			after = w.becomes(false, from)
			if from.Equal(now) {
				from = time.Time{}
			}
			openings = append(openings, Opening{w.Name, from, after})
			if after.IsZero() {
				break
			}
		}
	}
	slices.SortStableFunc(openings, func(a, b Opening) int { return a.From.Compare(b.From) })
	return openings
}
