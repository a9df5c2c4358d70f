package grow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// round holds the time and the plan that is being made. Every part writes to it.
type round struct {
	now  time.Time
	plan Plan
	// plannedWake is the last plan's Wake, kept to notice that the process was frozen.
	plannedWake time.Time

	alerts map[alertKey]*alert
	// driverAlerts are the conditions that only the driver can see.
	driverAlerts map[heartbeat.Reason]error
}

// An alert is a condition. Each round raises those that hold, and only the
// difference from the round before is logged.
type alert struct {
	Event
	raisedAt time.Time
}

type alertKey struct {
	reason            heartbeat.Reason
	pool, host, lease string
}

func (a alertKey) compare(b alertKey) int {
	return cmp.Or(cmp.Compare(a.reason, b.reason), cmp.Compare(a.pool, b.pool), cmp.Compare(a.host, b.host), cmp.Compare(a.lease, b.lease))
}

func newRound(now time.Time) *round { return &round{now: now, alerts: map[alertKey]*alert{}} }

// advance moves the time forward, by a nanosecond at least. No two inputs share
// an instant, so "asked after" is exact even on a coarse clock.
func (r *round) advance(now time.Time) { r.now = later(now, r.now.Add(time.Nanosecond)) }

func (r *round) reached(at time.Time) bool { return !r.now.Before(at) }

// wakeAt asks for a round at that time, unless it has passed.
func (r *round) wakeAt(at time.Time) {
	if !at.Before(r.now) && at.Before(never) && (r.plan.Wake.IsZero() || at.Before(r.plan.Wake)) {
		r.plan.Wake = at
	}
}

func (r *round) emit(kind EventKind, why heartbeat.Reason, subject Event, detail string) {
	subject.Time, subject.Kind, subject.Reason, subject.Detail = r.now, kind, why, detail
	r.plan.Events = append(r.plan.Events, subject)
}

func (r *round) emitAction(action string, n *node, earlierTries int) {
	subject := about(n)
	subject.Action = action
	r.emit(Acted, n.Reason, subject, attempt(earlierTries))
}

func (r *round) raise(why heartbeat.Reason, subject Event, detail string) {
	key := alertKey{reason: why, pool: subject.Pool, host: subject.Host}
	if subject.Host == "" {
		key.lease = subject.Lease
	}
	held := r.alerts[key]
	if held == nil {
		r.emit(Raised, why, subject, detail)
		held = &alert{Event: r.plan.Events[len(r.plan.Events)-1]}
		r.alerts[key] = held
	}
	held.Detail, held.raisedAt = detail, r.now
}

// raiseFor raises an alert about the whole site, unless there is no cause.
func (r *round) raiseFor(why heartbeat.Reason, cause error) {
	if cause != nil {
		r.raise(why, Event{}, cause.Error())
	}
}

// finish clears the alerts that this round did not raise, and hands over the plan.
func (r *round) finish() Plan {
	for _, why := range sortedKeys(r.driverAlerts) {
		r.raiseFor(why, r.driverAlerts[why])
	}
	var past []alertKey
	for key, held := range r.alerts {
		if !held.raisedAt.Equal(r.now) {
			past = append(past, key)
		}
	}
	slices.SortFunc(past, alertKey.compare)
	for _, key := range past {
		held := r.alerts[key]
		r.emit(Cleared, held.Reason, held.Event, "after "+span(r.now.Sub(held.Time)))
		delete(r.alerts, key)
	}

	plan := r.plan
	r.plan, r.plannedWake = Plan{}, plan.Wake
	// The buffer of events is kept, since growing one for each round is costly, but not that of a burst.
	if cap(plan.Events) <= 4*mostPerRound {
		r.plan.Events = plan.Events[:0]
	}
	plan.Time = r.now
	return plan
}

func (r *round) activeAlerts() (active []Event) {
	for _, key := range slices.SortedFunc(maps.Keys(r.alerts), alertKey.compare) {
		active = append(active, r.alerts[key].Event)
	}
	return active
}

// sortedKeys makes a round repeatable. It costs nothing for an empty map, as most are.
func sortedKeys[Key cmp.Ordered, Value any](byKey map[Key]Value) []Key {
	if len(byKey) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(byKey))
}
