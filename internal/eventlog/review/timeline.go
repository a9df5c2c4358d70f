package review

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// A life keeps its first and its latest steps, since one can last for months.
const (
	firstSteps = 20
	mostSteps  = 500
)

// Life is one borrowing of a machine.
type Life struct {
	Node   string `json:"node"`
	Host   string `json:"host"`
	Pool   string `json:"pool"`
	TaskID string `json:"task_id"`
	Cores  int    `json:"cores"`
	// Start and End are those of the log if the life reaches beyond it.
	Start          eventlog.Time `json:"start"`
	End            eventlog.Time `json:"end"`
	BeganBeforeLog bool          `json:"began_before_log"`
	// State is the last that the log shows.
	State          heartbeat.State             `json:"state"`
	SecondsInState map[heartbeat.State]float64 `json:"seconds_in_state"`
	Steps          []Step                      `json:"steps"`
	// StepsLeftOut come after the first twenty.
	StepsLeftOut int  `json:"steps_left_out"`
	DiedBusy     bool `json:"died_busy"`

	since     time.Time
	hasReason bool
}

// Step is a line about the node.
type Step struct {
	eventlog.Line
	// Seconds is how long the node stayed in the state that a transition led to.
	Seconds *float64 `json:"seconds,omitempty"`
}

// Timeline gathers lines into lives. A life is shown whole if any of it is in
// the filter's range, and if it has one of the filter's reasons.
type Timeline struct {
	Filter Filter
	Each   func(*Life) error

	clock
	// lives has the latest of each host, which can go on even after it has closed.
	lives map[string]*Life
}

// A clock follows the log's time, and does not go back with it.
type clock struct{ start, now time.Time }

func (c *clock) tick(t time.Time) {
	if c.start.IsZero() {
		c.start = t
	}
	if t.After(c.now) {
		c.now = t
	}
}

// Add takes every line of the log in turn.
func (t *Timeline) Add(entry Entry) error {
	line := entry.Line
	t.tick(line.Time.Time)
	if line.Node == "" || line.TaskID == "" && line.Event != grow.Transition || !t.Filter.matchSubject(line) {
		return nil
	}
	host := strings.ToLower(line.Host)
	life := t.lives[host]
	if life == nil || life.TaskID != line.TaskID || line.TaskID == "" && line.From == "" {
		if life != nil && line.Event != grow.Transition {
			// An alert can outlast the life that it is about.
			return nil
		}
		if err := t.finish(life); err != nil {
			return err
		}
		life = t.begin(host, line)
	}
	life.hasReason = life.hasReason || t.Filter.matchReason(line)
	life.add(line, t.now)
	return nil
}

func (t *Timeline) begin(host string, line eventlog.Line) *Life {
	life := &Life{
		Node: line.Node, Host: line.Host, Pool: line.Pool, TaskID: line.TaskID, Cores: line.Cores,
		BeganBeforeLog: line.Event != grow.Transition || line.From != "",
		SecondsInState: map[heartbeat.State]float64{}, since: t.now,
	}
	if life.BeganBeforeLog {
		life.since = t.start
	}
	life.Start.Time = life.since
	if t.lives == nil {
		t.lives = map[string]*Life{}
	}
	t.lives[host] = life
	return life
}

func (l *Life) add(line eventlog.Line, now time.Time) {
	if line.Event == grow.Transition {
		if l.State == "" {
			l.State = line.From
		}
		l.stay(now)
		l.State, l.End.Time = line.To, now
	}
	l.DiedBusy = l.DiedBusy || isDeathWhileBusy(line)
	if len(l.Steps) == mostSteps {
		l.Steps = slices.Delete(l.Steps, firstSteps, firstSteps+1)
		l.StepsLeftOut++
	}
	l.Steps = append(l.Steps, Step{Line: line})
}

// stay books the time since the last transition.
func (l *Life) stay(until time.Time) {
	seconds := until.Sub(l.since).Seconds()
	l.since = until
	if l.State == "" || l.State == heartbeat.Closed {
		return
	}
	l.SecondsInState[l.State] = rounded(l.SecondsInState[l.State] + seconds)
	for i, step := range slices.Backward(l.Steps) {
		if step.Event == grow.Transition {
			if step.Seconds == nil {
				l.Steps[i].Seconds = new(rounded(seconds))
			}
			return
		}
	}
}

func (t *Timeline) finish(life *Life) error {
	if life == nil {
		return nil
	}
	if life.State != heartbeat.Closed {
		life.stay(t.now)
		life.End.Time = t.now
	}
	from, to := t.Filter.clip(life.Start.Time, life.End.Time)
	if !life.hasReason || to.Before(from) || !t.Filter.contains(from) {
		return nil
	}
	return t.Each(life)
}

// Finish shows the last lives.
func (t *Timeline) Finish() error {
	for _, host := range slices.Sorted(maps.Keys(t.lives)) {
		if err := t.finish(t.lives[host]); err != nil {
			return err
		}
	}
	return nil
}
