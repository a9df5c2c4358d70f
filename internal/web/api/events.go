package api

import (
	"cmp"
	"net/http"
	"strconv"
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

// recentEvents keeps the latest events. Each has a number, which serves as the cursor.
type recentEvents struct {
	// start is the number before the first event's.
	start uint64

	mu sync.Mutex
	// kept is never overwritten, so a reader may go on without the lock.
	kept []grow.Event
	last uint64
}

// newRecentEvents numbers from the clock, so that a cursor from before a restart is
// seen to be old. Microseconds stay within what JavaScript counts exactly.
func newRecentEvents() *recentEvents {
	start := uint64(time.Now().UnixMicro())
	return &recentEvents{start: start, last: start}
}

func (r *recentEvents) add(events []grow.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		// Activity would push everything else out.
		if event.Kind != grow.Activity {
			r.last++
			r.kept = append(r.kept, event)
		}
	}
	r.kept = r.kept[max(0, len(r.kept)-keptEvents):]
}

func (r *recentEvents) all() (kept []grow.Event, last uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept, r.last
}

// serve answers with the events after the cursor or, without one, with all that are kept.
func (r *recentEvents) serve(request *http.Request) (*body, error) {
	cursor, err := strconv.ParseUint(cmp.Or(request.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		return nil, refuse(BadRequest, `after must be the "next" of an earlier reply`)
	}
	events, last := r.all()
	cursor, floor := cmp.Or(cursor, r.start), last-uint64(len(events))
	missed := cursor < floor || cursor > last
	if !missed {
		events = events[cursor-floor:]
	}
	return encode(Events{Events: each(events, eventlog.LineOf), Next: last, Missed: missed}), nil
}
