package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

func drainOverdueAt(n *node) time.Time { return n.StateClock().Add(n.Notes.pool.HeartbeatTimeout) }

// drain is the only way into Draining.
func (c *Core) drain(n *node, why reason, cancellable bool, detail string) {
	if n.Notes.task.unsent {
		c.withdraw(n, "it is no longer wanted")
		return
	}
	n.Notes.pool.census.draining++
	c.move(n, heartbeat.Draining, why, detail)
	n.Update(func(r *heartbeat.Record) { r.Departure = heartbeat.Departure{Cancellable: cancellable} })
	applyDrainTimeout(n)
}

// applyDrainTimeout follows the pool's setting, which a reload may change in mid-drain.
func applyDrainTimeout(n *node) {
	if p := n.Notes.pool; n.State == heartbeat.Draining && !p.unknown {
		n.Update(func(r *heartbeat.Record) {
			if r.Departure.By, r.Departure.Force = (time.Time{}), p.DrainTimeout > 0; r.Departure.Force {
				r.Departure.By = r.Since.Add(p.DrainTimeout)
			}
		})
	}
}

func (c *Core) stepDraining(n *node) {
	c.watch(n)
	applyDrainTimeout(n)
	entry, v := n.Entry(), c.judge(n)
	if v.why == "" && !n.Notes.pool.braked && !n.ReadAt().IsZero() && c.due(doubtAt(n)) {
		alert, detail := keptInDoubt(n)
		c.raise(alert, about(n), detail)
	}
	if !c.current(n) {
		return
	}
	c.confirmResume(n)
	switch {
	case c.saves.err != nil:
	case v.why != "" && c.lookedSince(n, v.confirmAt):
		c.release(n, v.why, describe(entry))
		return
	case n.Departure.Force && c.lookedSince(n, n.Departure.By):
		c.release(n, drainTimeout, describe(entry))
		return
	}
	if entry.Phase == hpcclient.Online || entry.Phase == hpcclient.Starting || needsBlindDrain(n) {
		c.order(n, hpcclient.Drain)
	}
}

// doubtAt is when the operator is told of a drain that does not end. The time
// for which a node looked dead counts towards it.
func doubtAt(n *node) time.Time {
	if since, dead := n.DeadClock(); dead {
		return later(since.Add(n.Notes.pool.HeartbeatTimeout), n.StateClock().Add(n.Notes.pool.SettleTime))
	}
	return drainOverdueAt(n)
}

// needsBlindDrain reports whether a node whose entry seems to be gone must be told to
// drain. If the head still knows it, that stops new jobs. If not, the head refuses.
func needsBlindDrain(n *node) bool {
	o := &n.Notes.order
	return hasLostItsEntry(n) && o.refusedDrains < refusalsNeeded && (o.step != hpcclient.Drain || !o.accepted)
}

// release is the only way into Closing for a node whose task is alive.
func (c *Core) release(n *node, why reason, detail string) {
	if _, dead := n.DeadClock(); dead {
		c.tellIfBusy(n)
	}
	c.move(n, heartbeat.Closing, why, detail)
}

func (c *Core) tellIfBusy(n *node) {
	if n.DiedBusy() {
		c.tell(Noticed, ReasonDiedBusy, about(n), "it was last seen alive at "+n.SeenAt().UTC().Format(time.RFC3339))
	}
}
