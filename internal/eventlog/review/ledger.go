package review

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// A ledger adds up one pool's node-hours. Transitions move its count of held
// machines. Summaries correct the count, because a machine that was borrowed
// before the log began may have no line of its own.
type ledger struct {
	Range
	logStart time.Time

	held     int
	bookedTo time.Time
	// anchored is set once a summary has given the true count.
	anchored bool

	// sampledAt is the time of the last summary, and heldThen is what heldHours was.
	sampledAt time.Time
	heldThen  float64
	// usualPeriod is the longest time between summaries that this controller is known to take.
	usualPeriod time.Duration

	// observedHours is the part of heldHours in which a summary says what the nodes did.
	heldHours, observedHours, idleHours float64
	// sampled is set if a summary speaks for some of the range.
	sampled                    bool
	borrowed, failed, diedBusy int
	joins                      histogram
}

func (l *ledger) book(now time.Time) {
	l.heldHours += float64(l.held) * l.hours(l.bookedTo, now)
	l.bookedTo = now
}

// discover adds machines that turn out to have been held since the log began.
func (l *ledger) discover(machines int, now time.Time) {
	if !l.anchored && machines > 0 {
		l.heldHours += float64(machines) * l.hours(l.logStart, now)
		l.held += machines
	}
}

// move books a transition. The history knows the machine only if a transition has named it.
func (l *ledger) move(line eventlog.Line, known bool, now time.Time) {
	l.book(now)
	if !known && eventlog.IsHeld(line.From) {
		l.discover(1, now)
	} else if !known {
		l.held++
	}
	if !eventlog.IsHeld(line.To) {
		l.held = max(l.held-1, 0)
	}
}

func (l *ledger) sample(summary *eventlog.Summary, now time.Time) {
	l.book(now)
	held := max(summary.States.Total(), 0)
	l.discover(held-l.held, now)
	l.held, l.anchored = held, true

	period := time.Duration(min(summary.PeriodSeconds, now.Sub(l.logStart).Seconds()) * float64(time.Second))
	l.observe(summary, l.watched(period), now)
	l.sampledAt, l.heldThen = now, l.heldHours
	if period > 0 && l.usualPeriod > 0 {
		period = max(l.usualPeriod, min(period, l.longestPeriod()))
	}
	l.usualPeriod = period
}

// longestPeriod allows for a summary that is late, but not for a controller that was frozen.
func (l *ledger) longestPeriod() time.Duration { return 2*l.usualPeriod + 10*time.Second }

// watched is the end of a period that its summary speaks for.
func (l *ledger) watched(period time.Duration) time.Duration {
	if l.usualPeriod > 0 && period > l.longestPeriod() {
		return l.usualPeriod
	}
	return period
}

func (l *ledger) observe(summary *eventlog.Summary, period time.Duration, now time.Time) {
	// The period does not reach back to the last summary if a file is missing. Both are rounded.
	from := now.Add(-period)
	unbroken := from.Sub(l.sampledAt) < time.Second
	if unbroken {
		from = l.sampledAt
	}
	hours := l.hours(from, now)
	if period <= 0 || hours == 0 {
		return
	}
	l.sampled = true
	// The summary then repeats the head's last answer, however old.
	if slices.Contains(summary.Alerts, grow.ReasonNodesUnknown) {
		return
	}
	observed := l.heldHours - l.heldThen
	if !unbroken {
		observed = min(observed, float64(l.held)*hours)
	}
	unknown := summary.States.Running + summary.States.Draining - summary.Idle.Nodes - summary.Busy.Nodes
	observed = max(observed-float64(max(unknown, 0))*hours, 0)
	l.observedHours += observed
	l.idleHours += min(float64(summary.Idle.Nodes)*hours, observed)
}
