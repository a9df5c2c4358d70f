package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// members sorts a pool's nodes by what they are good for. It is updated as each
// node changes, so a round costs nothing for the nodes that did not.
type members struct {
	counts poolCounts
	// recounts changes whenever a node may have.
	recounts int
	// arriving nodes are capacity that the head's figure may not reflect yet.
	arriving nodeSet
	// idle nodes are settled, ready and without a job.
	idle nodeSet
	// recallable nodes are draining, and could be brought back.
	recallable nodeSet
	// excess nodes are draining for a claim, and come back if it no longer wants them.
	excess nodeSet
	// kept are the idle nodes that stay for the demand.
	kept []*node
	// warm is set while idle nodes stay past the idle timeout.
	warm bool
	// maxAge is the setting that has held since maxAgeSince.
	maxAge      time.Duration
	maxAgeSince time.Time

	// heldUp nodes have a step that waits for a gate, and openGates were open when they were last woken.
	heldUp    nodeSet
	openGates gates
}

func newMembers() members {
	return members{
		arriving: nodeSet{slot: arrivingSlot}, idle: nodeSet{slot: idleSlot},
		recallable: nodeSet{slot: recallableSlot}, excess: nodeSet{slot: excessSlot}, heldUp: nodeSet{slot: heldUpSlot},
	}
}

type poolCounts struct {
	rows int
	// held counts machines that are not the lender's to offer, whatever their state.
	held, heldCores int
	// staying counts the nodes that are provisioning or running.
	staying, stayingCores int
	// serving leaves out of staying those that were taken offline or out of the pool's groups.
	serving      int
	provisioning int
	// coming counts the nodes that are not online yet, or not again yet.
	coming int
	// ready counts running nodes that are online and healthy, and readyIdle those of them with no job or reservation.
	ready, readyIdle int
	// draining counts against the shrink budget.
	draining int
	// joined counts the nodes that the health brake goes by. Some of them look dead, or are unread since the start.
	joined, dead, unread int
	// These are for the status. A node that has joined is busy or idle as the head last said, or neither.
	settingUp, busy, idle Capacity
	// leaving nodes are draining or closing. Of those that close, leftovers are entries without a machine.
	leaving, closing, leftovers, outdated int
}

func (c *poolCounts) add(more poolCounts, sign int) {
	c.rows += sign * more.rows
	c.held += sign * more.held
	c.heldCores += sign * more.heldCores
	c.staying += sign * more.staying
	c.stayingCores += sign * more.stayingCores
	c.serving += sign * more.serving
	c.provisioning += sign * more.provisioning
	c.coming += sign * more.coming
	c.ready += sign * more.ready
	c.readyIdle += sign * more.readyIdle
	c.draining += sign * more.draining
	c.joined += sign * more.joined
	c.dead += sign * more.dead
	c.unread += sign * more.unread
	c.leaving += sign * more.leaving
	c.closing += sign * more.closing
	c.leftovers += sign * more.leftovers
	c.outdated += sign * more.outdated
	c.settingUp = c.settingUp.Plus(more.settingUp.times(sign))
	c.busy = c.busy.Plus(more.busy.times(sign))
	c.idle = c.idle.Plus(more.idle.times(sign))
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// tally returns what one node adds to its pool's counts.
func tally(n *node, now time.Time) poolCounts {
	entry := n.Entry()
	dead := n.LooksDead()
	provisioning := n.State == heartbeat.Provisioning
	running := n.State == heartbeat.Running && !isTakenOffline(n) && !isMisplaced(n)
	ready := running && entry.Ready() && !n.Resuming
	joined := n.State == heartbeat.Running || n.State == heartbeat.Draining && n.WasInService && !n.SetupFailed
	closing := n.State == heartbeat.Closing
	machine, inService := Capacity{1, n.Cores}, one(n.State == heartbeat.Running || n.State == heartbeat.Draining)
	return poolCounts{
		settingUp: machine.times(one(provisioning)),
		busy:      machine.times(inService * one(entry.Activity == hpcclient.Busy)), idle: machine.times(inService * one(entry.Activity == hpcclient.Idle)),
		rows: 1, held: one(holdsMachine(n)), heldCores: one(holdsMachine(n)) * n.Cores,
		staying: one(isStaying(n)), stayingCores: one(isStaying(n)) * n.Cores,
		serving: one(provisioning || running), provisioning: one(provisioning),
		coming: one(provisioning || running && n.Resuming && (isSettling(n) || entry.Activity != hpcclient.Busy)),
		ready:  one(ready), readyIdle: one(ready && entry.Activity == hpcclient.Idle && entry.Reservation == ""),
		// An overdue drain is reported instead, so that it holds up no other.
		draining: one(n.State == heartbeat.Draining && now.Before(overdueAt(n))),
		joined:   one(joined), dead: one(joined && dead), unread: one(joined && n.ReadAt().IsZero()),
		leaving: one(n.State == heartbeat.Draining || closing), closing: one(closing), leftovers: one(closing && n.TaskID == ""), outdated: one(isOutdated(n)),
	}
}

// recount replaces what the node added to its pool before. Zero counts take it out.
func (m *members) recount(n *node, counts poolCounts) {
	m.counts.add(n.Notes.counted, -1)
	m.counts.add(counts, +1)
	n.Notes.counted, m.recounts = counts, m.recounts+1

	arriving := counts.coming > 0 || counts.serving > 0 && isSettling(n)
	m.arriving.put(n, arriving)
	m.idle.put(n, !arriving && counts.readyIdle > 0)
	// A drain that is overdue for no job is stuck, and going back would be too.
	recallable := counts.rows > 0 && isRecallable(n) && (counts.draining > 0 || n.Entry().Activity == hpcclient.Busy || n.Departure.Excess)
	m.recallable.put(n, recallable && !n.Departure.Excess)
	m.excess.put(n, recallable && n.Departure.Excess)
}

// isRecallable reports whether a draining node is sound, and leaves only because its pool had no use for it.
func isRecallable(n *node) bool {
	if n.State != heartbeat.Draining || !n.Departure.Cancellable {
		return false
	}
	entry := n.Entry()
	sound := entry.Health != hpcclient.Failed && !hasOthersReason(entry) && (entry.InService() || entry.Phase == hpcclient.Offline)
	return sound && isInPool(n)
}

// surplus is how many idle nodes the demand, the minimum and the spares can do without.
func (p *pool) surplus() int {
	return min(p.counts.ready-p.bound.MinNodes, p.counts.readyIdle-len(p.kept)-p.bound.Spares)
}
