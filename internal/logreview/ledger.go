package logreview

import (
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/journal"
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
	// holdings has the held machines that a transition has named.
	holdings map[string]*holding

	heldHours, idleHours float64
	// sampled is set if a summary speaks for some of the range.
	sampled          bool
	borrowed, failed int
	joins            histogram
}

type holding struct {
	// launchedAt is zero unless the log has the launch.
	launchedAt time.Time
	// failed keeps the later steps of one failure from counting as more.
	failed bool
}

func isHeld(state heartbeat.State) bool { return state != "" && state != heartbeat.Closed }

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

// move books a transition, and returns what is known of the machine's life.
func (l *ledger) move(line journal.Line, now time.Time) *holding {
	l.book(now)
	host := strings.ToLower(line.Host)
	life := l.holdings[host]
	if life == nil {
		life = &holding{}
		l.holdings[host] = life
		if isHeld(line.From) {
			l.discover(1, now)
		} else {
			l.held++
		}
	}
	if line.From == "" {
		*life = holding{}
	}
	if !isHeld(line.To) {
		delete(l.holdings, host)
		l.held = max(l.held-1, 0)
	}
	return life
}

func (l *ledger) sample(summary *journal.Summary, now time.Time) {
	l.book(now)
	held := max(summary.States.Total(), 0)
	l.discover(held-l.held, now)
	l.held, l.anchored = held, true
	if held == 0 {
		clear(l.holdings)
	}

	period := min(summary.PeriodSeconds, now.Sub(l.logStart).Seconds())
	hours := l.hours(now.Add(-time.Duration(period*float64(time.Second))), now)
	l.idleHours += float64(summary.Idle.Nodes) * hours
	l.sampled = l.sampled || hours > 0
}
