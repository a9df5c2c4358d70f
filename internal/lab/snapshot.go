package lab

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// ErrClosed ends a wait on a lab that has been closed.
var ErrClosed = errors.New("the lab is closed")

// Snapshot is the lab at one instant. Snapshots share what never changes, such
// as a task's arguments, so treat them as read-only.
type Snapshot struct {
	headState  // Jobs, Entries, Groups, HeadRequests
	mesosState // Tasks, Frameworks, Offers, InverseOffers, Launches, Kills, OffersSent, MesosCalls

	Violations []world.Violation `json:"violations"`
}

type (
	headState  = head.State
	mesosState = master.State
)

// Job gives the job with an id, or the zero value.
func (s Snapshot) Job(id int) head.JobStatus {
	if id < 1 || id > len(s.Jobs) {
		return head.JobStatus{}
	}
	return s.Jobs[id-1]
}

// Entry finds a host's entry on the head, by its full or short name.
func (s Snapshot) Entry(host string) (Entry, bool) {
	short, _, _ := strings.Cut(strings.ToUpper(host), ".")
	for _, e := range s.Entries {
		if e.Name == short || len(e.Name) == 15 && strings.HasPrefix(short, e.Name) {
			return e, true
		}
	}
	return Entry{}, false
}

// LiveTasks lists the tasks that hold a machine now.
func (s Snapshot) LiveTasks() []Task {
	return slices.DeleteFunc(slices.Clone(s.Tasks), func(t Task) bool { return !t.Live() })
}

// ReadyNodes lists the entries that are Online and OK, but for foreign ones.
func (s Snapshot) ReadyNodes() []Entry {
	return slices.DeleteFunc(slices.Clone(s.Entries), func(e Entry) bool { return e.Foreign || !e.Ready() })
}

// Snapshot copies the lab's state.
func (l *Lab) Snapshot() Snapshot {
	s, _, _ := l.snapshot()
	return s
}

func (l *Lab) snapshot() (s Snapshot, changed <-chan struct{}, cost time.Duration) {
	changed = l.world.View(func() {
		began := time.Now()
		s = Snapshot{l.head.State(), l.master.State(), l.world.Violations()}
		cost = time.Since(began)
	})
	return s, changed, cost
}

// WaitFor returns the first snapshot it takes that is done, or the last one with
// an error. Changes wake it, but it can miss a state that passes quickly.
func (l *Lab) WaitFor(ctx context.Context, done func(Snapshot) bool) (Snapshot, error) {
	// Copying a large lab after each of its many changes would starve it.
	const restPerCost = 10
	for {
		s, changed, cost := l.snapshot()
		if done(s) {
			return s, nil
		}
		select {
		case <-ctx.Done():
			return s, ctx.Err()
		case <-l.closed.Done():
			return s, ErrClosed
		case <-changed:
			time.Sleep(restPerCost * cost)
		}
	}
}
