package replay

import (
	"time"

	"github.com/bits-and-blooms/bitset"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// lender answers at once, and makes machines as they are
// needed. A machine's name is also its id and its offer's.
type lender struct {
	free bitset.BitSet
	// flowing is set while the pool wants offers, and refusedUntil is the end of a decline.
	flowing      bool
	refusedUntil time.Duration

	onOffer, held int
	// boots is in order of time, since every boot takes as long.
	boots          []boot
	launches, peak int
}

type boot struct {
	node   *node
	taskID string
	done   time.Duration
}

func (l *lender) nextEvent(now time.Duration) time.Duration {
	next := never
	if len(l.boots) > 0 {
		next = l.boots[0].done
	}
	if l.flowing && l.refusedUntil > now {
		next = min(next, l.refusedUntil)
	}
	return next
}

// offerMachines offers about as many as the core may want. If that is too few,
// offers go on flowing, and more follow in the same instant.
func (w *world) offerMachines() {
	l := &w.lender
	if !l.flowing || w.now < l.refusedUntil {
		return
	}
	limits := w.limits()
	forDemand := (w.queue.waitingCores + w.CoresPerNode - 1) / w.CoresPerNode
	wanted := max(1, limits.MinNodes-l.held, forDemand+limits.Spares-w.head.idleNodes-len(l.boots))
	if w.pool.GatherTime == 0 {
		wanted = min(wanted, w.pool.MaxProvisioning)
	}
	count := min(wanted, w.nodesWithin(limits)-l.held) - l.onOffer
	if count <= 0 {
		return
	}

	offers := make([]grow.Offer, count)
	for i := range offers {
		name := w.takeFreeMachine().name
		offers[i] = grow.Offer{ID: name, MachineID: name, Host: name, Role: role, Cores: w.CoresPerNode}
	}
	l.onOffer += count
	w.tell(grow.Offered{Offers: offers})
}

func (w *world) takeFreeMachine() *node {
	number, found := w.lender.free.NextSet(0)
	if !found {
		return w.head.addNode()
	}
	w.lender.free.Clear(number)
	return w.head.nodes[number]
}

func (w *world) callLender(plan grow.LenderPlan) {
	l := &w.lender
	for _, launch := range plan.Launches {
		w.launch(launch.Task)
	}
	for _, decline := range plan.Declines {
		for _, id := range decline.OfferIDs {
			l.free.Set(w.head.byName[id].number)
		}
		l.onOffer -= len(decline.OfferIDs)
		l.refusedUntil = w.now + decline.For
	}
	for _, task := range plan.Kills {
		w.kill(task)
	}
	if l.flowing = len(plan.Wanted) > 0; l.flowing && plan.Wanted[0].Afresh {
		l.refusedUntil = 0
	}
}

func (w *world) tell(event grow.LenderEvent) {
	w.core.HandleLenderEvent(event, w.clock())
	w.heard = true
}

func (w *world) launch(task grow.Task) {
	l, n := &w.lender, w.head.byName[task.MachineID]
	n.taskID = task.ID
	l.onOffer, l.held, l.launches = l.onOffer-1, l.held+1, l.launches+1
	l.peak = max(l.peak, l.held)
	// Dropping the microseconds of a late wake keeps them out of the jobs' times.
	l.boots = append(l.boots, boot{n, task.ID, w.now.Truncate(time.Millisecond) + w.BootTime})
	w.tell(grow.TaskChanged{Task: task, Status: grow.TaskRunning})
}

// finishBoots lists nodes as online and in their groups, since the boot time covers those steps.
func (w *world) finishBoots() {
	l := &w.lender
	for ; len(l.boots) > 0 && l.boots[0].done <= w.now; l.boots = l.boots[1:] {
		if b := l.boots[0]; b.node.taskID == b.taskID {
			w.head.set(b.node, hpcclient.Online, 0)
		}
	}
}

func (w *world) kill(task grow.Task) {
	if n := w.head.byName[task.MachineID]; n.taskID == task.ID {
		if n.usedCores > 0 {
			w.killJobsOn(n)
		}
		n.taskID = ""
		// The entry goes with the task, since removing it takes no time and costs nothing.
		w.head.set(n, hpcclient.Missing, 0)
		w.lender.held--
		w.lender.free.Set(n.number)
	}
	w.tell(grow.TaskChanged{Task: task, Status: grow.TaskKilled})
}
