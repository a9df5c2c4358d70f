package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Event is one thing that was done, refused or noticed. Fields that do not apply are zero.
type Event struct {
	Time   time.Time
	Kind   EventKind
	Reason heartbeat.Reason
	Pool   string
	Node   string
	Host   string
	TaskID string
	Cores  int
	Lease  string
	// From and To go with a [Transition]. From is empty for a new row.
	From, To heartbeat.State
	// Action goes with [Acted]: a step on the head, "kill", or a call of the lender's own.
	Action string
	// Count is the number of machines in a [Declined].
	Count int
	// Detail is for people. It may quote the lender or the head.
	Detail string
	// Output is the end of what a failed setup wrote.
	Output string
}

// EventKind sorts events.
type EventKind string

// The kinds of event. An alert holds from Raised until Cleared.
const (
	Transition EventKind = "transition"
	Activity   EventKind = "activity"
	Acted      EventKind = "action"
	Declined   EventKind = "declined"
	Noticed    EventKind = "notice"
	Raised     EventKind = "alert"
	Cleared    EventKind = "cleared"
)

func about(n *node) Event {
	return Event{Pool: n.Pool, Node: n.Name, Host: n.Host, TaskID: n.TaskID, Cores: n.Cores, Lease: n.Lease}
}

func (p *pool) subject() Event { return Event{Pool: p.Name} }

// span writes a duration as precisely as a reader of the log cares about.
func span(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func attempt(earlier int) string {
	if earlier == 0 {
		return ""
	}
	return fmt.Sprintf("attempt %d", earlier+1)
}
