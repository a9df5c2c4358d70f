package grow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Status is the state behind the last round's decisions. It shares no memory
// that the core will change.
type Status struct {
	Time        time.Time
	FrameworkID string
	Subscribed  bool
	// DemandKnown is false while the head's figure is failed or stale.
	DemandKnown  bool
	DemandReadAt time.Time
	TearingDown  bool
	// Alerts hold now. Each Time is when the alert was raised.
	Alerts []Event
	Pools  []PoolStatus
	Nodes  []NodeStatus
	// Hosts have failed setup. They are quarantined while Until is ahead.
	Hosts []HostRecord
}

// PoolStatus has the figures behind a pool's present decision.
type PoolStatus struct {
	PoolRecord
	Removed bool
	// Limits hold now. Window names the open schedule window, without which UsualLimits would.
	Limits, UsualLimits Limits
	Window              string

	// Demand is the head's last figure, rounded up. Where the head knows its
	// jobs' shapes, Cores includes theirs and Jobs counts them.
	Demand Amount
	// DeferredUntil, if set, is when a demand that left nodes idle is next borrowed for.
	DeferredUntil time.Time
	// Ignored is waiting work that borrows nothing.
	Ignored []hpcclient.Ignored
	// Held is every machine borrowed. Arriving and Idle are the parts that count against demand.
	Held, Arriving, Idle Capacity
	// Lack is the demand left over. BelowMinimum and BelowSpares count machines.
	Lack                      Amount
	BelowMinimum, BelowSpares int
	// WantingSince is zero unless the pool is short of something.
	WantingSince time.Time
	// Blocked says why the pool would take none of the machines on offer now, or is empty.
	Blocked heartbeat.Reason
	Braked  bool
	Probing bool
	// Refusals sums up the last verdict on each machine offered since the pool
	// last began to want some, the commonest first.
	Refusals []Refusal
}

// Amount is a demand in whole units.
type Amount struct{ Cores, Nodes, Sockets, Jobs int }

// Capacity is an amount of machines.
type Capacity struct{ Nodes, Cores int }

// Refusal is the machines that a pool declined for one reason.
type Refusal struct {
	Reason heartbeat.Reason
	Count  int
	// Hosts are in no order. Example is one of them, and the same each time.
	Hosts   []string
	Example string
	// Until is when the first of them leaves quarantine.
	Until time.Time
}

// NodeStatus is one row of the node table.
type NodeStatus struct {
	heartbeat.Record
	// Entry is the head's last answer, if ReadAt is not zero.
	Entry  hpcclient.Node
	ReadAt time.Time
	// SeenAt is the last heartbeat.
	SeenAt      time.Time
	MayHoldJob  bool
	Unreachable bool
	// Misplaced nodes are idle outside their pool's groups, and so serve no demand.
	Misplaced bool
	// Deadline is when the node will meet DeadlineReason if nothing changes, or zero.
	Deadline       time.Time
	DeadlineReason heartbeat.Reason
	// KeptFor says why an idle node is not on its way out: demand, the minimum, a spare or a pause.
	KeptFor heartbeat.Reason
}

// Status describes the core as the last round left it.
func (c *Core) Status() Status {
	status := Status{
		Time: c.now, FrameworkID: c.mesos.frameworkID, Subscribed: c.mesos.connected,
		DemandKnown: c.demandKnown(), DemandReadAt: c.demand.readAt, TearingDown: c.leaving != nil,
		Alerts: c.activeAlerts(), Nodes: make([]NodeStatus, 0, len(c.nodes.All())),
	}
	for _, p := range c.pools {
		status.Pools = append(status.Pools, p.status())
	}
	surplus := c.surplusNodes()
	for _, n := range c.nodes.All() {
		row := NodeStatus{
			Record: n.Record, Entry: n.Entry(), ReadAt: n.ReadAt(), SeenAt: n.SeenAt(),
			MayHoldJob: n.MayHoldJob(), Unreachable: n.Notes.task.unreachable, Misplaced: n.State == heartbeat.Running && isMisplaced(n),
		}
		if !surplus[n] {
			row.KeptFor = keptFor(n)
		}
		if row.KeptFor == "" {
			row.Deadline, row.DeadlineReason = c.nextDeadline(n)
		}
		status.Nodes = append(status.Nodes, row)
	}
	for _, host := range sortedKeys(c.hosts) {
		status.Hosts = append(status.Hosts, *c.hosts[host])
	}
	return status
}

func (p *pool) status() PoolStatus {
	return PoolStatus{
		PoolRecord: p.record, Removed: p.removed, Limits: p.limits, UsualLimits: p.Limits, Window: p.window,
		Demand: p.figure.amount(), DeferredUntil: p.deferral.retryAt, Ignored: p.ignored, Lack: p.want.lack.amount(),
		Held: Capacity{p.census.held, p.census.heldCores}, Arriving: capacity(p.census.arriving), Idle: capacity(p.census.idle),
		BelowMinimum: p.want.belowMinimum, BelowSpares: p.want.belowSpares,
		WantingSince: p.wantingSince, Blocked: p.blocked(),
		Braked: p.braked, Probing: p.record.Failures >= failuresBeforeProbing,
		Refusals: p.tallyRefusals(),
	}
}

// blocked also counts a pool as at its maximum if the cores that it has left are too few for the machines on offer.
func (p *pool) blocked() reason {
	if p.want.blocked == "" && p.want.short() {
		for _, verdict := range p.refusals {
			if verdict.cores > p.want.cores {
				return atMaximum
			}
		}
	}
	return p.want.blocked
}

func capacity(nodes []*node) Capacity {
	total := Capacity{Nodes: len(nodes)}
	for _, n := range nodes {
		total.Cores += n.Cores
	}
	return total
}

func (p *pool) tallyRefusals() []Refusal {
	byReason := map[reason]Refusal{}
	for host, verdict := range p.refusals {
		sum, seen := byReason[verdict.why]
		if !seen || cmp.Or(verdict.until.Compare(sum.Until), cmp.Compare(host, sum.Example)) < 0 {
			sum.Example, sum.Until = host, verdict.until
		}
		sum.Reason, sum.Count, sum.Hosts = verdict.why, sum.Count+1, append(sum.Hosts, host)
		byReason[verdict.why] = sum
	}
	return slices.SortedFunc(maps.Values(byReason), func(a, b Refusal) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
}
