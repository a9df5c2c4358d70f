package eventlog

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A life can last for months, so it keeps only its first and latest steps.
const (
	FirstSteps = 20
	MostSteps  = 500
)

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
	// Stint is the present one.
	Stint Stint `json:"-"`

	spans []keptSpan
	// reason led to the state, and activity is that of the last such line, if it still holds.
	reason, activity heartbeat.Reason
	lease            string
	// failed keeps the later transitions of one failure from counting as more.
	failed, neverJoined bool
	// stale means that no line has named the node since the controller was interrupted. Another may have been active elsewhere.
	stale, elsewhere bool
}

// Step is a line about the node.
type Step struct {
	Line
	// Seconds is how long the node stayed in the state that a transition led to.
	Seconds *float64 `json:"seconds,omitempty"`
}

func (l *Life) move(line Line, now time.Time) (failed bool) {
	if l.State == "" {
		l.State = line.From
	}
	if line.From == "" {
		l.Launched, l.failed = line.Reason != grow.ReasonAdopted, false
	}
	l.extend(now)
	l.State, l.reason = line.To, line.Reason
	l.neverJoined = line.From == heartbeat.Provisioning && line.To != heartbeat.Running
	failed = !l.failed && line.Level == Warn && line.Reason != grow.ReasonForced && line.To != heartbeat.Running
	l.failed = (l.failed || failed) && line.To != heartbeat.Running
	return failed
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
