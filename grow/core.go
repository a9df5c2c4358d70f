// Package grow makes the decisions: how much to borrow, which offers to take,
// which nodes to return, and the next step for each node.
//
// It does no I/O and reads no clock. Its driver reports what Mesos, the head
// and the operator said, calls [Core.Decide], and carries out the [Plan].
package grow

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Core holds all the state. It is not safe for concurrent use.
type Core struct {
	config Config
	now    time.Time
	plan   Plan
	// wake is the last plan's Wake, kept to notice that the process was frozen.
	wake time.Time

	nodes *heartbeat.Table[notes]
	// active holds the nodes that are not resting.
	active []*node
	pools  []*pool
	hosts  map[string]*HostRecord
	alerts map[string]*alert
	// driverAlerts holds the conditions that only the driver can see.
	driverAlerts map[reason]error
	// moved is set by every transition, after which the pools must be counted again.
	moved bool

	mesos   mesosLink
	offers  offerBook
	sizes   sizeBook
	demand  demandReads
	looks   looks
	orders  orders
	saves   saves
	leaving *leaving
}

type node = heartbeat.Node[notes]

// notes is what the core knows about a node that need not survive a restart.
type notes struct {
	pool    *pool
	resting bool
	task    taskNotes
	order   orderNotes
	// readyAt is when a cancelled drain was seen to have been undone.
	readyAt time.Time
	// neededAt is when the node, though idle, was last kept for demand.
	neededAt time.Time
	// waitedAt is the last look that found it so.
	waitedAt time.Time
	// clash is set while the entry with the node's name looks like someone else's.
	clash bool
	// sighted is set while an entry that may be the node's own waits for a second look.
	sighted  bool
	window   announcedWindow
	comeback comeback
	// wantedIn is the number of the last look that has the node on its list.
	wantedIn int
}

// New returns a core that carries on from the saved state. Every node starts
// with a fresh grace period.
func New(config Config, saved State, now time.Time) (*Core, error) {
	c := &Core{
		now:    now,
		nodes:  heartbeat.NewTable[notes](config.NameLength),
		hosts:  map[string]*HostRecord{},
		alerts: map[string]*alert{},
		mesos:  mesosLink{frameworkID: saved.FrameworkID, since: now, roles: map[string]*role{}},
		looks:  looks{number: 1, names: map[string]*nameCheck{}},
		orders: orders{sent: map[int][]*node{}},
		saves:  saves{due: true, hosts: map[string]bool{}},
	}
	c.configure(config)
	if err := c.restore(saved); err != nil {
		return nil, err
	}
	c.excuseAll()
	return c, nil
}

// Decide runs one round. Call it after any input, and at the plan's Wake.
func (c *Core) Decide(now time.Time) Plan {
	c.tick(now)
	c.noticeFreeze()
	if c.config.Pushed {
		c.demand.readAt, c.demand.heardAt, c.looks.sweptAt = c.now, c.now, c.now
	}

	c.watchSave()
	c.applyLimits()
	c.assessPools()
	c.moved = false
	for _, p := range c.pools {
		c.cancelDrains(p)
		c.shrinkToLimits(p)
	}
	if c.moved {
		c.assessPools()
	}

	c.moved = false
	for _, n := range c.active {
		c.advance(n)
	}
	if c.moved {
		// A departure may have made room, or a need that a drain could fill.
		c.assessPools()
		c.plan.Wake = c.now
	}

	c.expireNameChecks()
	c.answerOffers()
	c.steerOffers()
	c.sendOrders()
	if !c.config.Pushed {
		c.sweepTasks()
		c.scheduleDemandRead()
		c.scheduleLook()
	}
	c.expireQuarantines()
	c.finishTeardown()
	c.raiseLinkAlerts()
	c.clearPastAlerts()
	c.scheduleSave()

	plan := c.plan
	c.plan, c.wake = Plan{}, plan.Wake
	if c.config.Pushed {
		c.plan.Events = plan.Events[:0]
	}
	return plan
}

// advance takes the next step for one node.
func (c *Core) advance(n *node) {
	c.followTask(n)
	if n.Notes.sighted {
		c.lookedSince(n, n.ReadAt().Add(time.Nanosecond))
	}
	if !c.nodes.Holds(n) {
		return
	}
	// A new state may have a step to take at once. The bound only guards against a cycle.
	for range 3 {
		before := n.State
		switch n.State {
		case heartbeat.Provisioning:
			c.stepProvisioning(n)
		case heartbeat.Running:
			c.stepRunning(n)
		case heartbeat.Draining:
			c.stepDraining(n)
		case heartbeat.Closing:
			c.stepClosing(n)
		case heartbeat.Closed:
			c.stepClosed(n)
		}
		if n.State == before {
			return
		}
	}
}

func (c *Core) move(n *node, next heartbeat.State, why reason, detail string) {
	event := about(n)
	event.From, event.To = n.State, next
	c.rouse(n)
	n.Move(next, why, c.now)
	n.Notes.task.kill = backoff{}
	c.moved = true
	c.tell(Transition, why, event, detail)
}

// add makes a new row, entered now.
func (c *Core) add(record heartbeat.Record, detail string) (*node, error) {
	record.Since, record.BorrowedAt = c.now, c.now
	n, err := c.track(record)
	if err != nil {
		return nil, err
	}
	event := about(n)
	event.To = n.State
	c.tell(Transition, n.Reason, event, detail)
	return n, nil
}

func (c *Core) track(record heartbeat.Record) (*node, error) {
	p := c.poolNamed(record.Pool)
	record.Pool = p.Name
	n, err := c.nodes.Add(record)
	if err != nil {
		return nil, fmt.Errorf("cannot track %s: %w", record.Host, err)
	}
	n.Notes.pool = p
	c.active = append(c.active, n)
	return n, nil
}

func (c *Core) raiseLinkAlerts() {
	if c.mesos.err != nil {
		c.raise(mesosDown, Event{}, c.mesos.err.Error())
	}
	if c.demand.err != nil {
		c.raise(demandUnknown, Event{}, c.demand.err.Error())
	}
	if c.looks.err != nil {
		c.raise(nodesUnknown, Event{}, c.looks.err.Error())
	}
	if c.saves.err != nil {
		c.raise(stateUnsaved, Event{}, c.saves.err.Error())
	}
	if c.demand.unserved != "" {
		c.raise(unservedDemand, Event{}, c.demand.unserved)
	}
	for _, why := range slices.Sorted(maps.Keys(c.driverAlerts)) {
		c.raise(why, Event{}, c.driverAlerts[why].Error())
	}
}

// SetAlerts replaces the alerts that only the driver can see, such as a log
// that cannot be written. The core keeps the map.
func (c *Core) SetAlerts(causes map[heartbeat.Reason]error) { c.driverAlerts = causes }

// sortedKeys makes a round repeatable. It costs nothing for an empty map, as most are.
func sortedKeys[Value any](byKey map[string]Value) []string {
	keys := make([]string, 0, len(byKey))
	for key := range byKey {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}
