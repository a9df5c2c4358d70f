package eventlog

import (
	"cmp"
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
	// Begun, if set, gets each new life.
	Begun func(*Life)
	// Ended, if set, gets each life once the host's next has begun, or at Finish.
	Ended func(*Life)
	// Spent, if set, gets a life whenever its [Life.Stint] ends.
	Spent func(life *Life, until time.Time)
	// Covered, if set, gets each unbroken time in which the controller was active.
	Covered func(from, to time.Time)

	// Start and Now are the log's first and latest times. Now does not go back when a clock does.
	Start, Now time.Time
	// Lives has each host's latest, which can go on even after it has closed. Callers delete those that they are done with.
	Lives map[string]*Life

	watch watch
	// called has the lives that the present roll call has named.
	called map[*Life]bool
}

// Change is what a line meant for a node.
type Change struct {
	// Life is nil for a line that belongs to none.
	Life *Life
	// Discovered means that the machine was borrowed already, though no line had said so.
	Discovered bool
	// Launched marks the launch, once.
	Launched bool
	// Failed marks the first trouble since the launch, or since the node last entered running.
	Failed bool
}

// HostKey is the key of a host in [History.Lives].
func HostKey(host string) string { return strings.ToLower(host) }

// Add takes the lines in the log's order.
func (h *History) Add(line Line) (change Change) {
	h.Advance(line)
	if line.Event == RollCalled {
		h.endRollCall(line.Count)
	}
	hasState := line.Event == grow.Transition || line.Event == Held
	if line.Node == "" || line.TaskID == "" && !hasState {
		return change
	}
	life := h.Lives[HostKey(line.Host)]
	if life == nil || life.TaskID != line.TaskID || line.TaskID == "" && line.Event == grow.Transition && line.From == "" {
		if life != nil && !hasState && line.Event != grow.Activity {
			// An alert can outlast the life that it is about.
			return change
		}
		life = h.begin(line)
	}
	change = Change{Life: life, Discovered: life.Stint.Use == "" && (IsHeld(line.From) || line.Event == grow.Activity)}

	switch {
	case line.Event == grow.Activity:
		life.activity = line.Reason
	case line.Event == Held:
		h.call(life, line)
	case line.Event == grow.Transition:
		wasLaunched := life.Launched
		change.Failed = life.move(line, h.Now)
		change.Launched = life.Launched && !wasLaunched
	case line.IsDeathWhileBusy():
		life.DiedBusy = true
	}
	if line.IsHistory() {
		life.confirm(line)
		h.settle(life, h.Now)
	}
	if h.KeepSteps && line.Event != grow.Activity && line.Event != Held {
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
	if last := h.Lives[HostKey(line.Host)]; last != nil {
		life.spans = last.spans
		h.end(last)
	} else if h.Lives == nil {
		h.Lives = map[string]*Life{}
	}
	h.Lives[HostKey(line.Host)] = life
	if h.Begun != nil {
		h.Begun(life)
	}
	return life
}

// settle starts a new stint and a new span, if what is known of the life has changed.
func (h *History) settle(life *Life, at time.Time) {
	if use := life.use(h.watch.blind); use != life.Stint.Use || life.lease != life.Stint.Lease {
		h.spend(life, at)
		life.Stint = Stint{at, use, life.lease}
	}
	if h.KeepSpans && life.State != "" {
		life.addSpan(Span{at, life.look()}, spansEach(len(h.Lives)))
	}
}

func (h *History) spend(life *Life, until time.Time) {
	if h.Spent != nil && life.Stint.Use != "" {
		h.Spent(life, until)
	}
}

// call takes a roll call's word for a node's state.
func (h *History) call(life *Life, line Line) {
	if life.State == "" {
		life.failed = line.Level == Warn
		if h.KeepSpans {
			since := Later(line.Since.Time, life.lastSpan().Since)
			life.addSpan(Span{earlier(since, h.Now), Look{State: line.To, Reason: line.Reason, Unknown: true}}, spansEach(len(h.Lives)))
		}
	}
	life.extend(h.Now)
	life.State, life.reason, life.activity = line.To, line.Reason, cmp.Or(line.Activity, life.activity)
	if h.called == nil {
		h.called = map[*Life]bool{}
	}
	h.called[life] = true
}

// endRollCall closes the lives that it did not name, unless some of its lines are lost.
func (h *History) endRollCall(nodes int) {
	for _, life := range h.Lives {
		if len(h.called) >= nodes && !h.called[life] && life.State != heartbeat.Closed {
			h.Lose(life, time.Time{})
		}
	}
	h.called = nil
}

// Lose closes a life whose end no line tells of. One that no line has named since an
// interruption is spent only until then, or until a later time at which it was counted.
func (h *History) Lose(life *Life, countedAt time.Time) {
	if life.stale {
		h.spend(life, Later(h.watch.interruptedAt, countedAt))
		life.Stint = Stint{}
	}
	life.extend(h.Now)
	life.State, life.reason = heartbeat.Closed, ""
	h.settle(life, h.Now)
}

func (h *History) end(life *Life) {
	if life.State != heartbeat.Closed {
		life.extend(h.Now)
	}
	h.spend(life, h.Now)
	if h.Ended != nil {
		h.Ended(life)
	}
}

// Finish ends the last lives, in the order of their hosts.
func (h *History) Finish() {
	h.interrupt(false)
	for _, host := range slices.Sorted(maps.Keys(h.Lives)) {
		h.end(h.Lives[host])
	}
}

// Later is the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
