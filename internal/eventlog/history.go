package eventlog

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// History folds lines into the lives of nodes. Every view of the past is made from it.
type History struct {
	// KeepSteps and KeepSpans choose what a life remembers of its course.
	KeepSteps, KeepSpans bool
	// Ended, if set, gets each life once the host's next has begun, or at Finish.
	Ended func(*Life)

	// Start and Now are the log's first and latest times. Now does not go back when a clock does.
	Start, Now time.Time
	// Lives has each host's latest, which can go on even after it has closed. Callers delete those that they are done with.
	Lives map[string]*Life
}

// Change is what a line meant for a node.
type Change struct {
	// Life is nil for a line that belongs to none.
	Life *Life
	// WasHeld means that the history had the host as borrowed before the line.
	WasHeld bool
	// Failed marks the first trouble since the launch, or since the node last entered running.
	Failed bool
}

// HostKey is the key of a host in [History.Lives].
func HostKey(host string) string { return strings.ToLower(host) }

// Advance lets time pass, as a line that is not added does.
func (h *History) Advance(to time.Time) {
	if h.Start.IsZero() {
		h.Start = to
	}
	if to.After(h.Now) {
		h.Now = to
	}
}

// Add takes the lines in the log's order.
func (h *History) Add(line Line) Change {
	h.Advance(line.Time.Time)
	if line.Event == grow.Noticed && line.Reason == grow.ReasonDeposed {
		h.suspend()
	}
	moved := line.Event == grow.Transition
	if line.Node == "" || line.TaskID == "" && !moved {
		return Change{}
	}
	life := h.Lives[HostKey(line.Host)]
	change := Change{Life: life, WasHeld: life != nil && IsHeld(life.State)}
	if life == nil || life.TaskID != line.TaskID || line.TaskID == "" && line.From == "" {
		if life != nil && !moved && line.Event != grow.Activity {
			// An alert can outlast the life that it is about.
			return Change{}
		}
		life = h.begin(line)
		change.Life = life
	}

	switch {
	case line.Event == grow.Activity:
		life.setIdle(line.Reason == grow.ReasonNoJob, h.Now)
		return change
	case moved:
		change.Failed = h.move(life, line)
	case line.IsDeathWhileBusy():
		life.DiedBusy = true
	}
	if h.KeepSteps {
		life.addStep(line)
	}
	return change
}

func (h *History) begin(line Line) *Life {
	life := &Life{Node: line.Node, Host: line.Host, Pool: line.Pool, TaskID: line.TaskID, Cores: line.Cores, Start: Time{h.Now}}
	if life.BeganBeforeLog = line.Event != grow.Transition || line.From != ""; life.BeganBeforeLog {
		life.Start.Time = h.Start
	}
	life.End = life.Start
	if h.KeepSteps {
		life.SecondsInState, life.Steps = map[heartbeat.State]float64{}, []Step{}
	}
	if earlier := h.Lives[HostKey(line.Host)]; earlier != nil {
		life.Spans = earlier.Spans
		h.end(earlier)
	} else if h.Lives == nil {
		h.Lives = map[string]*Life{}
	}
	h.Lives[HostKey(line.Host)] = life
	return life
}

func (h *History) move(life *Life, line Line) (failed bool) {
	if life.State == "" {
		life.State = line.From
	}
	if line.From == "" {
		life.Launched, life.failed = line.Reason != grow.ReasonAdopted, false
	}
	life.extend(h.Now)
	life.State = line.To
	if h.KeepSpans {
		life.addSpan(h.Now, line.To, line.Reason)
	}
	failed = !life.failed && line.Level == Warn && line.Reason != grow.ReasonForced && line.To != heartbeat.Running
	life.failed = (life.failed || failed) && line.To != heartbeat.Running
	return failed
}

func (h *History) end(life *Life) {
	if life.State != heartbeat.Closed {
		life.extend(h.Now)
	}
	if h.Ended != nil {
		h.Ended(life)
	}
}

// Finish ends the last lives, in the order of their hosts.
func (h *History) Finish() {
	for _, host := range slices.Sorted(maps.Keys(h.Lives)) {
		h.end(h.Lives[host])
	}
}

// suspend marks the time from which another controller may move the nodes.
func (h *History) suspend() {
	for _, life := range h.Lives {
		if life.activityKnown = false; IsHeld(life.LastSpan().State) {
			life.addSpan(h.Now, Unknown, grow.ReasonDeposed)
		}
	}
}

// Restore adds the spans that no line gives when a controller becomes active:
// those of the nodes in its saved state, and the ends of those that left unseen.
func (h *History) Restore(status grow.Status) {
	h.Advance(stamp(status.Time).Time)
	for _, node := range status.Nodes {
		life, since := h.Lives[HostKey(node.Host)], stamp(node.Since).Time
		switch {
		case node.Unsent, life == nil && node.State == heartbeat.Closed:
			continue
		case life != nil && life.LastSpan().State == Unknown:
			since = h.Now
		case life != nil && !life.LastSpan().Since.Before(since):
			// The lines are as new as the status, or newer.
			continue
		}
		if life == nil || life.TaskID != node.TaskID {
			life = h.begin(Line{Node: node.Name, Host: node.Host, Pool: node.Pool, TaskID: node.TaskID, Cores: node.Cores})
		}
		life.State, life.End.Time = node.State, since
		life.addSpan(since, node.State, node.Reason)
	}
	for _, life := range h.Lives {
		if life.LastSpan().State == Unknown {
			life.State, life.End.Time = heartbeat.Closed, h.Now
			life.addSpan(h.Now, heartbeat.Closed, "")
		}
	}
}
