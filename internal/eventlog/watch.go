package eventlog

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// watch is what the lines tell of when the controller could see its nodes.
type watch struct {
	// activeSince is zero while no controller is known to be active. aliveAt is its last sign of life.
	activeSince, aliveAt time.Time
	// interruptedAt is the last sign of life of the one before it.
	interruptedAt time.Time
	// blind is set while the head cannot be read. It last could not be at seeingSince.
	blind       bool
	seeingSince time.Time
	// period is the longest that this controller is known to take between periodic lines, as learnt at periodAt.
	period   time.Duration
	periodAt time.Time
}

// patience allows for a periodic line that is late, but not for a controller that was frozen.
func (w *watch) patience() time.Duration { return 2*w.period + 10*time.Second }

func (w *watch) learnPeriod(line Line, now time.Time) {
	switch period := line.Period(); {
	case line.Event == Sampled:
		w.period = SampleEvery
	case line.Event != Summarized || now.Equal(w.periodAt):
		// Each pool has a summary, and one of them is enough.
	case period > 0 && w.period > 0:
		w.period, w.periodAt = max(w.period, min(period, w.patience())), now
	default:
		w.period, w.periodAt = period, now
	}
}

// ObservedSince is the time from which the nodes have been in view without a break. It is Now if they are not.
func (h *History) ObservedSince() time.Time {
	if h.IsBlind() {
		return h.Now
	}
	return h.watch.seeingSince
}

// AliveAt is the controller's last sign of life.
func (h *History) AliveAt() time.Time { return h.watch.aliveAt }

// IsBlind reports whether nobody can say what the nodes do now.
func (h *History) IsBlind() bool { return h.watch.blind || h.watch.activeSince.IsZero() }

// Advance takes what a line says of the time and of the controller, but not of its node.
func (h *History) Advance(line Line) {
	if h.Start.IsZero() {
		h.Start = line.Time.Time
	}
	h.Now = Later(h.Now, line.Time.Time)
	switch {
	case !line.IsHistory():
		// It may be a new process's, which has yet to start its controller.
		return
	case line.Reason == grow.ReasonStandby:
		h.interrupt(true)
		return
	case line.Reason == grow.ReasonStarted:
		h.interrupt(false)
	}

	w := &h.watch
	if w.activeSince.IsZero() {
		w.activeSince, w.seeingSince = h.Now, h.Now
	} else if w.period > 0 && h.Now.Sub(w.aliveAt) > w.patience() {
		h.skipSilence(h.Now.Add(-min(line.Period(), w.period)))
	}
	w.aliveAt = h.Now
	w.learnPeriod(line, h.Now)

	switch line.Reason {
	case grow.ReasonStopped, grow.ReasonDeposed:
		h.interrupt(line.Reason == grow.ReasonDeposed)
	case grow.ReasonNodesUnknown:
		h.setBlind(line.Event == grow.Raised, h.Now)
	}
}

// interrupt ends the watch at its last sign of life. The next controller reads the nodes afresh.
// With elsewhere, the time until then may be another controller's to count.
func (h *History) interrupt(elsewhere bool) {
	h.endCover()
	h.watch = watch{aliveAt: h.watch.aliveAt, interruptedAt: h.watch.aliveAt}
	for _, life := range h.Lives {
		life.stale, life.elsewhere = true, life.elsewhere || elsewhere
		h.settle(life, h.watch.aliveAt)
		life.activity = ""
	}
}

// skipSilence passes over a time in which the controller was frozen, or whose lines are lost.
func (h *History) skipSilence(until time.Time) {
	wasBlind := h.watch.blind
	h.endCover()
	h.setBlind(true, h.watch.aliveAt)
	h.setBlind(wasBlind, until)
	h.watch.activeSince = until
}

func (h *History) endCover() {
	if h.Covered != nil && !h.watch.activeSince.IsZero() {
		h.Covered(h.watch.activeSince, h.watch.aliveAt)
	}
}

func (h *History) setBlind(blind bool, at time.Time) {
	h.watch.blind, h.watch.seeingSince = blind, at
	for _, life := range h.Lives {
		h.settle(life, at)
	}
}
