package eventlog

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A life can last for months, so it keeps only its latest spans, and its first and latest steps.
const (
	mostSpans  = 40
	FirstSteps = 20
	MostSteps  = 500
)

// Unknown is the state of a span in which another controller may have been the active one.
const Unknown heartbeat.State = "unknown"

// Life is one borrowing of a machine.
type Life struct {
	Node   string `json:"node"`
	Host   string `json:"host"`
	Pool   string `json:"pool"`
	TaskID string `json:"task_id"`
	Cores  int    `json:"cores"`
	// Start and End are those of the log if the life reaches beyond it.
	Start          Time `json:"start"`
	End            Time `json:"end"`
	BeganBeforeLog bool `json:"began_before_log"`
	// State is the last that the log shows.
	State heartbeat.State `json:"state"`
	// SecondsInState and Steps need [History.KeepSteps]. StepsLeftOut come after the [FirstSteps].
	SecondsInState map[heartbeat.State]float64 `json:"seconds_in_state"`
	Steps          []Step                      `json:"steps"`
	StepsLeftOut   int                         `json:"steps_left_out"`
	DiedBusy       bool                        `json:"died_busy"`
	// Launched means that Start is the time of the launch.
	Launched bool `json:"-"`
	// Spans need [History.KeepSpans]. They include those of the host's earlier lives.
	Spans []Span `json:"-"`

	// failed keeps the later transitions of one failure from counting as more.
	failed              bool
	activityKnown, idle bool
}

// Step is a line about the node.
type Step struct {
	Line
	// Seconds is how long the node stayed in the state that a transition led to.
	Seconds *float64 `json:"seconds,omitempty"`
}

// Span lasts until the next one begins. Only a running node's is Idle.
type Span struct {
	Since  time.Time        `json:"since"`
	State  heartbeat.State  `json:"state"`
	Reason heartbeat.Reason `json:"reason,omitempty"`
	Idle   bool             `json:"idle,omitempty"`
}

// LastSpan is zero if there is none.
func (l *Life) LastSpan() Span {
	if len(l.Spans) == 0 {
		return Span{}
	}
	return l.Spans[len(l.Spans)-1]
}

func (l *Life) addSpan(since time.Time, state heartbeat.State, reason heartbeat.Reason) {
	last, next := l.LastSpan(), Span{since, state, reason, l.idle && state == heartbeat.Running}
	if next.State == last.State && next.Idle == last.Idle {
		return
	}
	if len(l.Spans) == mostSpans {
		l.Spans = slices.Delete(l.Spans, 0, 1)
	}
	l.Spans = append(l.Spans, next)
}

func (l *Life) setIdle(idle bool, now time.Time) {
	l.idle = idle
	if last := l.LastSpan(); last.State == heartbeat.Running && l.activityKnown {
		l.addSpan(now, last.State, last.Reason)
	} else if last.State == heartbeat.Running {
		// The head's first answer speaks for the time before it: a node that joins idle was never busy.
		l.Spans[len(l.Spans)-1].Idle = idle
	}
	l.activityKnown = true
}

func (l *Life) addStep(line Line) {
	if len(l.Steps) == MostSteps {
		l.Steps = slices.Delete(l.Steps, FirstSteps, FirstSteps+1)
		l.StepsLeftOut++
	}
	l.Steps = append(l.Steps, Step{Line: line})
}

// extend moves the end, and counts the time gained towards the present state.
func (l *Life) extend(until time.Time) {
	seconds := until.Sub(l.End.Time).Seconds()
	l.End.Time = until
	if l.SecondsInState == nil || !IsHeld(l.State) {
		return
	}
	l.SecondsInState[l.State] = units.Rounded(l.SecondsInState[l.State] + seconds)
	for i, step := range slices.Backward(l.Steps) {
		if step.Event == grow.Transition {
			if step.Seconds == nil {
				l.Steps[i].Seconds = new(units.Rounded(seconds))
			}
			return
		}
	}
}

// IsHeld reports whether a machine in the state is borrowed.
func IsHeld(state heartbeat.State) bool { return state != "" && state != heartbeat.Closed }
