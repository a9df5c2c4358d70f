package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// machine is a unit of capacity: an offer, or a node.
type machine struct{ cores, sockets, memoryMB, gpus int }

func machineOf(n *node) machine { return machine{n.Cores, n.Sockets, n.MemoryMB, n.GPUs} }

// census sorts a pool's nodes by what they are good for.
type census struct {
	rows int
	// held counts machines that are not Mesos's to offer, whatever their state.
	held, heldCores int
	// staying counts the nodes that are provisioning or running.
	staying, stayingCores int
	// members leaves out of staying those that an administrator took offline.
	members      int
	provisioning int
	// coming counts the nodes that are not online yet, or not again yet.
	coming int
	// ready counts running nodes that are online and healthy.
	ready int

	// arriving nodes are capacity that the head's figure may not reflect yet.
	arriving []*node
	// idle nodes are settled, ready and without a job.
	idle []*node
	// readyIdle also counts those that have not settled.
	readyIdle int

	// draining counts against the shrink budget; recallable drains can be cancelled.
	draining   int
	recallable []*node

	// joined counts running and draining nodes, and dead those of them that look it.
	joined, dead int
}

// reset starts from the resting nodes. It keeps the slices' memory, since a
// census is taken in every round.
func (s *census) reset(resting Capacity) {
	nodes, cores := resting.Nodes, resting.Cores
	*s = census{
		rows: nodes, held: nodes, heldCores: cores, staying: nodes, stayingCores: cores, members: nodes, ready: nodes, joined: nodes,
		arriving: s.arriving[:0], idle: s.idle[:0], recallable: s.recallable[:0],
	}
}

func isStaying(n *node) bool {
	return n.State == heartbeat.Provisioning || n.State == heartbeat.Running
}

func (c *Core) count(n *node) {
	s := &n.Notes.pool.census
	s.rows++
	if holdsMachine(n) {
		s.held++
		s.heldCores += n.Cores
	}
	if isStaying(n) {
		s.staying++
		s.stayingCores += n.Cores
	}
	switch n.State {
	case heartbeat.Provisioning:
		s.members++
		s.provisioning++
		s.coming++
		s.arriving = append(s.arriving, n)
	case heartbeat.Running:
		s.countHealth(n)
		c.countRunning(s, n)
	case heartbeat.Draining:
		if n.WasInService && !n.SetupFailed {
			s.countHealth(n)
		}
		c.countDraining(s, n)
	case heartbeat.Closing, heartbeat.Closed:
	}
}

// holdsMachine leaves out a machine that was given up and that Mesos cannot
// reach, or one dead machine would keep a pool at its maximum from healing.
func holdsMachine(n *node) bool {
	givenUp := n.State == heartbeat.Closed || n.State == heartbeat.Closing && n.Notes.task.unreachable
	return !n.TaskEnded && !givenUp
}

func (s *census) countHealth(n *node) {
	s.joined++
	if _, dead := n.DeadClock(); dead {
		s.dead++
	}
}

func (c *Core) countRunning(s *census, n *node) {
	entry := n.Entry()
	if outOfService(n) || isMisplaced(n) {
		return
	}
	s.members++
	settling := c.isSettling(n)
	isIdle := entry.Ready() && entry.Activity == hpcclient.Idle && !n.Resuming
	if entry.Ready() && !n.Resuming {
		s.ready++
	}
	if isIdle {
		s.readyIdle++
	}
	switch {
	case n.Resuming && (settling || entry.Activity != hpcclient.Busy):
		s.coming++
		s.arriving = append(s.arriving, n)
	case settling:
		s.arriving = append(s.arriving, n)
	case isIdle:
		s.idle = append(s.idle, n)
	case c.justTookItsJob(n):
		s.arriving = append(s.arriving, n)
	}
}

// justTookItsJob reports whether a node that was waiting for the present demand
// has gone to work so recently that the head's figure may not show it.
func (c *Core) justTookItsJob(n *node) bool {
	p := n.Notes.pool
	if p.demand.none() || n.Entry().Activity != hpcclient.Busy || !n.Notes.waitedAt.After(p.demandChangedAt) {
		return false
	}
	shownBy := n.Notes.neededAt.Add(p.SettleTime)
	return !c.due(shownBy) || c.demand.readAt.Before(shownBy)
}

// settledAt is when the head's demand can be trusted to know of the node.
func settledAt(n *node) time.Time {
	return later(n.Since, n.Notes.readyAt).Add(n.Notes.pool.SettleTime)
}

// isSettling reports whether the head's last figure was asked for too early to know of the node.
func (c *Core) isSettling(n *node) bool { return c.demand.readAt.Before(settledAt(n)) }

// outOfService reports whether someone else took a running node offline.
func outOfService(n *node) bool {
	phase := n.Entry().Phase
	return !n.Resuming && (phase == hpcclient.Offline || phase == hpcclient.Draining)
}

// isMisplaced reports whether an idle node has left the pool's groups, or they it.
func isMisplaced(n *node) bool {
	entry := n.Entry()
	return entry.Ready() && entry.Activity == hpcclient.Idle && !entry.InGroups(n.Notes.pool.groups...)
}

func (c *Core) countDraining(s *census, n *node) {
	// An overdue drain is reported instead, so that it holds up no other.
	overdue := c.due(drainOverdueAt(n))
	if !overdue {
		s.draining++
	}
	// A drain that is overdue for no job is stuck, and going back would be too.
	if c.isRecallable(n) && (!overdue || n.Entry().Activity == hpcclient.Busy) {
		s.recallable = append(s.recallable, n)
	}
}

// isRecallable reports whether a draining node is sound, and leaves only because its pool had no use for it.
func (c *Core) isRecallable(n *node) bool {
	entry := n.Entry()
	sound := entry.Health != hpcclient.Failed && (entry.InService() || entry.Phase == hpcclient.Offline)
	return n.Departure.Cancellable && sound && entry.InGroups(n.Notes.pool.groups...) && !c.maintenanceNear(n)
}
