// Package grow makes the decisions: how much to borrow, which offers to take,
// which nodes to return, and the next step for each node.
//
// It does no I/O and reads no clock. Its driver reports what the lender, the head
// and the operator said, calls [Core.Decide], and carries out the [Plan]. A driver
// whose head takes time to answer goes through a [Poller].
package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Core joins the parts. Each has its own state, and calls only those above it.
// It is not safe for concurrent use.
type Core struct {
	round      *round      // the time, the plan and the alerts
	policy     *policy     // the settings, and the pools that they describe
	saver      *saver      // the write under way
	quarantine *quarantine // the hosts that have failed
	head       *headView   // what the head last said, and the reads that are awaited
	lender     *lenderView // the connection to the lender, and its offers
	lifecycle  *lifecycle  // the nodes, and each one's next step
	leasing    *leasing    // which nodes each lease has
	shrinker   *shrinker   // which nodes go back for a limit or a reclaim
	sizer      *sizer      // what each pool lacks
	allocator  *allocator  // which machines to take
}

// New returns a core that carries on from the saved state. Every node starts
// with a fresh grace period.
func New(config Config, saved State, now time.Time) (*Core, error) {
	r, p := newRound(now), &policy{}
	p.configure(config)
	c := &Core{
		round: r, policy: p, saver: &saver{round: r, dirty: true}, quarantine: newQuarantine(r, saved.Hosts),
		head: newHeadView(r), lender: &lenderView{round: r, id: saved.LenderID, since: now},
	}
	c.lifecycle = newLifecycle(r, p, c.saver, c.quarantine, c.head, c.lender)
	c.leasing = &leasing{round: r, policy: p, saver: c.saver, lifecycle: c.lifecycle}
	c.shrinker = &shrinker{round: r, policy: p, saver: c.saver, lifecycle: c.lifecycle}
	c.sizer = &sizer{round: r, policy: p, head: c.head, quarantine: c.quarantine, lifecycle: c.lifecycle}
	c.allocator = &allocator{round: r, policy: p, head: c.head, lender: c.lender, quarantine: c.quarantine, lifecycle: c.lifecycle}
	p.restore(saved)
	err := c.lifecycle.restore(saved.Nodes)
	c.leasing.restore()
	return c, err
}

// Decide runs one round. Call it after any input, and at the plan's Wake.
func (c *Core) Decide(now time.Time) Plan {
	c.runRound(now)
	c.round.plan.ReadDemand = c.head.demandAwaited
	c.round.plan.ReadNodes = c.awaitedRead()
	return c.round.finish()
}

// These bound a round, and what is left over is for the next.
const (
	// maxPasses is more than one, since a node that moves changes its pool's counts, and so may move others.
	maxPasses = 4
	// mostPerRound is of nodes that take their steps, and of machines that a pool borrows.
	mostPerRound = 500
	// mostOffers are chosen among at once.
	mostOffers = 5000
	// mostAtOnce is of the records in a save, and of the hosts that a read names for one purpose.
	mostAtOnce = 10_000
)

func (c *Core) runRound(now time.Time) {
	c.round.advance(now)
	c.lifecycle.allowForGap(c.round.plannedWake, "hpcpool did not run")
	c.saver.checkDeadline()

	for pass, stepped := 0, 0; pass == 0 || pass < maxPasses && stepped < mostPerRound && c.lifecycle.hasWork(); pass++ {
		c.lifecycle.moved = false
		c.policy.dropEmptyPools()
		c.shrinker.followReclaims()
		for _, p := range c.policy.pools {
			c.sizer.applyBounds(p)
		}
		c.leasing.review()
		c.shrinker.shrink()
		for _, p := range c.policy.pools {
			c.lifecycle.apply(p, c.sizer.size(p))
		}
		stepped += c.lifecycle.stepDueNodes(mostPerRound - stepped)
	}

	queue := c.allocator.open()
	for i, p := range queue {
		c.lifecycle.apply(p, c.allocator.allocate(p, queue[i+1:]))
	}
	c.allocator.close(queue)

	c.lifecycle.sendOrders()
	c.lifecycle.advanceTeardown()
	c.lifecycle.endRound()
	c.shrinker.countReturns()
	c.head.endRound(c.lifecycle.table.Len())
	c.lender.watchRoom(c.policy.pools)
	c.lender.endRound()
	c.quarantine.expire()
	c.requestSave()
}

// awaitedRead lists the hosts on whose status a decision waits.
func (c *Core) awaitedRead() NodeRead {
	if c.head.sweepAwaited {
		return c.head.read(c.lifecycle.table.All(), true)
	}
	return c.head.read(c.head.awaited.all(), false)
}

// DemandRead reports the head's demand by lower-case key. AskedAt is the Time of
// the plan that asked for it, or zero for a figure that is true now.
func (c *Core) DemandRead(byKey map[string]hpcclient.Demand, err error, askedAt, now time.Time) {
	c.round.advance(now)
	c.head.takeDemand(byKey, err, askedAt)
	if err == nil {
		c.sizer.shareOutDemand()
	}
}

// NodesRead reports the entries that the head lists for a read's hosts. An error
// with entries means that the list is whole, but lacks some activity.
func (c *Core) NodesRead(read NodeRead, entries []hpcclient.Node, err error, now time.Time) {
	c.round.advance(now)
	c.lifecycle.takeRead(read, entries, err)
}

// OrderDone reports that the head has answered an [Order], or failed to.
func (c *Core) OrderDone(id int, err error, now time.Time) {
	c.round.advance(now)
	c.lifecycle.orderDone(id, err)
}

// HandleLenderEvent reports what the lender said.
func (c *Core) HandleLenderEvent(event LenderEvent, now time.Time) {
	c.round.advance(now)
	switch event := event.(type) {
	case Connected:
		c.saver.dirty = c.saver.dirty || event.LenderID != c.lender.id
		c.lender.disconnect(nil)
		c.lifecycle.reconnect()
		c.lender.connect(event)
		c.policy.welcomeAgain()
	case Disconnected:
		c.lender.disconnect(event.Cause)
		c.lender.standBy(event)
	case Offered:
		c.lender.addOffers(event.Offers, c.lifecycle.table.Name)
	case Withdrawn:
		c.lender.withdraw(event.OfferID)
	case TaskChanged:
		c.lifecycle.taskChanged(event)
	case Recalled:
		c.lifecycle.recall(event.Recalls)
	case TasksListed:
		c.lifecycle.tasksListed()
	case RoomChanged:
		c.lender.room = slices.Clone(event.Pools)
	case TaskOutput:
		c.quarantine.noteOutput(event, c.lifecycle.table.Name)
	case Event:
		c.round.emit(event.Kind, event.Reason, event, event.Detail)
	}
}
