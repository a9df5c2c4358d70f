package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Event is one thing that the core did, refused or noticed. Fields that do not
// apply are zero.
type Event struct {
	Time   time.Time
	Kind   EventKind
	Reason heartbeat.Reason
	Pool   string
	Node   string
	Host   string
	TaskID string
	Cores  int
	// From and To go with a [Transition]. From is empty for a new row.
	From, To heartbeat.State
	// Action goes with [Acted]: a [Step], "kill", "revive" or "suppress".
	Action string
	// Count is the number of machines in a [Declined].
	Count int
	// Detail is for people. It may quote Mesos or the head.
	Detail string
}

// EventKind sorts events.
type EventKind string

// The kinds of event. An alert holds from Raised until Cleared.
const (
	Transition EventKind = "transition"
	Acted      EventKind = "action"
	Declined   EventKind = "declined"
	Noticed    EventKind = "notice"
	Raised     EventKind = "alert"
	Cleared    EventKind = "cleared"
)

func about(n *node) Event {
	return Event{Pool: n.Pool, Node: n.Name, Host: n.Host, TaskID: n.TaskID, Cores: n.Cores}
}

func (c *Core) tell(kind EventKind, why reason, subject Event, detail string) {
	subject.Time, subject.Kind, subject.Reason, subject.Detail = c.now, kind, why, detail
	c.plan.Events = append(c.plan.Events, subject)
}

func (c *Core) tellAction(action string, why reason, subject Event, detail string) {
	subject.Action = action
	c.tell(Acted, why, subject, detail)
}

// An alert is a condition. Each round raises those that hold, and only the
// difference from the round before is told.
type alert struct {
	Event
	raisedAt time.Time
}

func (c *Core) raise(why reason, subject Event, detail string) {
	key := strings.Join([]string{string(why), subject.Pool, subject.Host}, "\x00")
	held := c.alerts[key]
	if held == nil {
		c.tell(Raised, why, subject, detail)
		held = &alert{Event: c.plan.Events[len(c.plan.Events)-1]}
		c.alerts[key] = held
	}
	held.Detail, held.raisedAt = detail, c.now
}

func (c *Core) clearPastAlerts() {
	var past []string
	for key, held := range c.alerts {
		if !held.raisedAt.Equal(c.now) {
			past = append(past, key)
		}
	}
	slices.Sort(past)
	for _, key := range past {
		held := c.alerts[key]
		c.tell(Cleared, held.Reason, held.Event, "after "+span(c.now.Sub(held.Time)))
		delete(c.alerts, key)
	}
}

func (c *Core) activeAlerts() []Event {
	var active []Event
	for _, key := range sortedKeys(c.alerts) {
		active = append(active, c.alerts[key].Event)
	}
	return active
}

// span writes a duration as precisely as a reader of the log cares about.
func span(d time.Duration) string {
	if d < 10*time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
