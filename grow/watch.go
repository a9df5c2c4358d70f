package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

const (
	// routineReadTime is each node's share of a routine read's period, so that those cover 5,000 nodes a second at most.
	routineReadTime = time.Second / 5000
	// lookBackoff spaces the reads of a node at that fraction of the time since it changed, or until it is expected to.
	lookBackoff = 8
)

// watch has the nodes in transition, which a [Poller] reads more often than the rest.
type watch struct {
	nodes nodeSet
	// lookAt is no later than the first of them is due to be read.
	lookAt time.Time
}

// isSteady reports whether the node is at neither end of its life, nor has been lately.
func isSteady(n *node, now time.Time) bool {
	return (n.State == heartbeat.Running && !n.Resuming || n.State == heartbeat.Closed) && !now.Before(settledAt(n))
}

func (l *lifecycle) updateWatch(n *node) {
	if l.watch.nodes.put(n, !isSteady(n, l.now)); l.watch.nodes.has(n) {
		l.expectLook(n)
	}
}

// reviewWatch makes lookAt exact once it has come, since the node that set it may have been read.
func (l *lifecycle) reviewWatch() {
	if l.reached(l.watch.lookAt) {
		l.watch.lookAt = never
		for n := range l.watch.nodes.all() {
			l.expectLook(n)
		}
	}
}

func (l *lifecycle) expectLook(n *node) {
	if from, wait := l.nextLook(n); wait > 0 && from.Add(wait).Before(l.watch.lookAt) {
		l.watch.lookAt = from.Add(wait)
	}
}

// nextLook says how long after which time a node is read again. The wait is 0 if a read could tell nothing.
func (l *lifecycle) nextLook(n *node) (from time.Time, wait time.Duration) {
	if n.Notes.task.unsent || n.Notes.order.underWay {
		return from, 0
	}
	from = later(n.ReadAt(), n.Since)
	poll := l.policy.PollInterval
	wait = from.Sub(later(lastChange(n), n.SteadyClock())) / lookBackoff
	switch {
	case n.Notes.counted.coming > 0:
		// A job waits for it, and it is likely to join about as late as the last ones did.
		expected := n.BorrowedAt.Add(n.Notes.pool.record.JoinTime)
		wait = max(min(wait, expected.Sub(from).Abs()/lookBackoff, poll), poll/10)
	case n.Departure.Due.IsZero():
		wait = max(wait, poll)
	default:
		wait = poll
	}
	return from, max(wait, routineReadTime*time.Duration(l.watch.nodes.size))
}
