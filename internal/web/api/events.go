package api

import (
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

const keptEvents = 4096

// Events answers GET /api/v1/events, oldest first.
type Events struct {
	Events []eventlog.Line `json:"events"`
	// Next is the value of ?after= that continues from here.
	Next uint64 `json:"next"`
	// Missed says that events after the given cursor are no longer kept.
	Missed bool `json:"missed"`
}

// ring keeps the latest events. Each has a number, which serves as the cursor.
type ring struct {
	mu     sync.Mutex
	events [keptEvents]grow.Event
	// The numbers kept are those above floor, up to last.
	floor, last uint64
	// start is the floor before any event was dropped.
	start uint64
}

// newRing numbers from the clock, so that a cursor from before a restart is
// seen to be old. Microseconds stay within what JavaScript counts exactly.
func newRing() *ring {
	start := uint64(time.Now().UnixMicro())
	return &ring{floor: start, last: start, start: start}
}

func (r *ring) add(events []grow.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		// Activity would push everything else out.
		if event.Kind != grow.Activity {
			r.last++
			r.events[r.last%keptEvents] = event
		}
	}
	r.floor = max(r.floor, r.last-keptEvents)
}

func (r *ring) transitionsOf(taskID string) (found []grow.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for number := r.floor + 1; number <= r.last; number++ {
		if event := &r.events[number%keptEvents]; event.Kind == grow.Transition && event.TaskID == taskID {
			found = append(found, *event)
		}
	}
	return found
}

// after returns the events after the cursor or, if that is 0, all that are kept.
func (r *ring) after(cursor uint64) Events {
	r.mu.Lock()
	reply := Events{Next: r.last}
	switch {
	case cursor == 0:
		cursor, reply.Missed = r.floor, r.floor > r.start
	case cursor < r.floor || cursor > r.last:
		cursor, reply.Missed = r.floor, true
	}
	events := make([]grow.Event, 0, r.last-cursor)
	for number := cursor + 1; number <= r.last; number++ {
		events = append(events, r.events[number%keptEvents])
	}
	r.mu.Unlock()

	reply.Events = each(events, eventlog.LineOf)
	return reply
}
