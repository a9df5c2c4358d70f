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
// that the core will change. [Core.Overview] leaves out whatever grows with the cluster.
type Status struct {
	Time      time.Time
	LenderID  string
	Connected bool
	// Standby is set while the lender may have elected another controller, and AnotherIsActive if it is known to have.
	Standby, AnotherIsActive bool
	// DemandKnown is false while the head's figure is failed or stale.
	DemandKnown  bool
	DemandReadAt time.Time
	// Unserved is the demand that no pool serves.
	Unserved    Amount
	TearingDown bool
	// Alerts hold now. Each Time is when the alert was raised.
	Alerts []Event
	Pools  []PoolStatus
	// MaxTotalNodes caps all pools together now.
	MaxTotalNodes int
	Leases        []LeaseStatus
	Reclaims      []ReclaimStatus
	Nodes         []NodeStatus
	// Hosts have failed. They are quarantined while Until is ahead.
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
	// Unfit are a few of the jobs that fit no machine, and Rivals the other pools that hold machines which
	// would suit this one, while it is short.
	Unfit  []JobStatus
	Rivals []Rival
	// Remarks are the head's words on why some of the jobs wait.
	Remarks []string
	// Held is every machine borrowed. Of those, some are being set up, and the head shows others with a job or without.
	Held, Arriving, Busy, Idle Capacity
	// Unsent are those of the arriving ones whose launch waits for a save, and so is not in the log yet.
	Unsent Capacity
	// Unhealthy counts the nodes that have joined, and look dead.
	Unhealthy int
	// New and Unused count against the demand: nodes that the head's figure may not know of yet, and the other idle ones that could serve.
	New, Unused Capacity
	// States counts every row. Leftovers are those of the closing ones that are only an entry from an earlier life.
	States                            StateCounts
	Leftovers                         int
	Outdated, ToBeRecycled, WarmNodes int
	// Kept counts the idle nodes by [NodeStatus.KeptFor], and Misplaced those that serve no demand.
	Kept      map[heartbeat.Reason]int
	Misplaced int
	// NextToGo is the node whose idle timeout ends first, at NextToGoAt.
	NextToGo   string
	NextToGoAt time.Time
	// Lack is the demand left over or, with LackIsAhead, what upcoming jobs lack.
	Lack        Amount
	LackIsAhead bool
	// These count the machines that are lacking.
	BelowLeases, BelowMinimum, BelowSpares, Replacements int
	// TotalRoom is how many more machines the cap on all pools leaves to this one.
	TotalRoom int
	// Notices are of the windows for which the pool is shrinking already.
	Notices []Notice
	Warmth  Warmth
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
type Amount struct {
	Cores   int `json:"cores"`
	Nodes   int `json:"nodes"`
	Sockets int `json:"sockets"`
	// Jobs is 0 unless the head reports single jobs.
	Jobs int `json:"jobs"`
}

// Capacity is an amount of machines.
type Capacity struct {
	Nodes int `json:"nodes"`
	Cores int `json:"cores"`
}

// Plus is the sum.
func (c Capacity) Plus(other Capacity) Capacity {
	return Capacity{c.Nodes + other.Nodes, c.Cores + other.Cores}
}

// Minus is what is left, which is never less than nothing.
func (c Capacity) Minus(other Capacity) Capacity {
	return Capacity{max(c.Nodes-other.Nodes, 0), max(c.Cores-other.Cores, 0)}
}

func (c Capacity) times(factor int) Capacity { return Capacity{c.Nodes * factor, c.Cores * factor} }

// Refusal is the machines that a pool declined for one reason.
type Refusal struct {
	Reason heartbeat.Reason `json:"reason"`
	Count  int              `json:"count"`
	// Hosts are in no order. Example is one of them, and the same each time.
	Hosts   []string `json:"-"`
	Example string   `json:"example"`
	// Until is when the first of them may be tried again.
	Until time.Time `json:"until,omitzero"`
}

// Overview is the part of the status that is counted as the nodes change, and so costs the same at any size.
// It has one alert for each reason and pool, and nothing that [Core.Describe] adds.
func (c *Core) Overview() Status {
	status := Status{
		Time: c.round.now, LenderID: c.lender.id, Connected: c.lender.connected, Standby: c.lender.standby, AnotherIsActive: c.lender.anotherIsActive,
		DemandKnown: c.head.isDemandKnown(), DemandReadAt: c.head.demandAskedAt, TearingDown: c.policy.teardown != nil,
		Unserved: c.head.unservedAmount, MaxTotalNodes: c.policy.maxTotalAt(c.round.now), Alerts: c.round.alertOfEachKind(),
	}
	for _, p := range c.policy.pools {
		status.Pools = append(status.Pools, c.poolOverview(p))
	}
	return status
}

// Describe adds to the overview the reasons behind it, and the selected nodes. It copies no other node,
// but looks at them where a figure depends on them: in a pool that is short, is being recycled or has idle nodes, and for a reclaim.
func (c *Core) Describe(selection Selection) Status {
	status, rows := c.Overview(), c.newSurvey()
	status.Alerts, status.Nodes = c.round.activeAlerts(), rows.statuses(selection)
	status.Leases, status.Reclaims = c.LeaseStatuses(), c.shrinker.reclaimStatuses(c.policy)
	for i, p := range c.policy.pools {
		pool := &status.Pools[i]
		pool.Unfit, pool.Rivals, pool.Refusals, pool.Blocked = c.unfitJobs(p), c.rivalsOf(p), p.tallyRefusals(), p.blocked()
		pool.New, pool.Unused = capacity(&p.arriving), capacity(&p.idle)
		rows.addUp(p, pool)
	}
	for _, host := range sortedKeys(c.quarantine.hosts) {
		status.Hosts = append(status.Hosts, *c.quarantine.hosts[host])
	}
	return status
}

// Status describes the core with every node.
func (c *Core) Status() Status { return c.Describe(Selection{All: true}) }

func (c *Core) poolOverview(p *pool) PoolStatus {
	return PoolStatus{
		PoolRecord: p.record, Removed: p.removed, Limits: p.bound.Limits, UsualLimits: p.Limits, Window: p.bound.window,
		Demand: p.figure.amount(), DeferredUntil: p.deferral.retryAt, Ignored: p.ignored, Remarks: p.reported.Remarks, Lack: p.deficit.lack.amount(),
		Held: Capacity{p.counts.held, p.counts.heldCores}, Arriving: p.counts.settingUp, Busy: p.counts.busy, Idle: p.counts.idle, Unsent: p.unsent(),
		Unhealthy: p.counts.dead, States: p.counts.states(), Leftovers: p.counts.leftovers, Outdated: p.counts.outdated,
		BelowLeases: p.deficit.belowLeases, BelowMinimum: p.deficit.belowMinimum, BelowSpares: p.deficit.belowSpares, Replacements: p.deficit.replacements,
		LackIsAhead: p.deficit.isAhead, TotalRoom: c.policy.totalRoom(p, c.round.now), Notices: p.bound.notices,
		Warmth: c.warmthOf(p), WantingSince: p.shortSince, Braked: p.braked, Probing: p.isProbing(),
	}
}

func (p *pool) unsent() (sum Capacity) {
	for n := range p.arriving.all() {
		sum = sum.Plus(Capacity{1, n.Cores}.times(one(n.Notes.task.unsent)))
	}
	return sum
}

func (c *poolCounts) states() StateCounts {
	held := HeldStates{Provisioning: c.provisioning, Running: c.staying - c.provisioning, Draining: c.leaving - c.closing, Closing: c.closing}
	return StateCounts{HeldStates: held, Closed: c.rows - held.Total()}
}

func (r *round) alertOfEachKind() (alerts []Event) {
	firsts := map[alertKey]alertKey{}
	for key := range r.alerts {
		kind := alertKey{reason: key.reason, pool: key.pool}
		if first, seen := firsts[kind]; !seen || key.compare(first) < 0 {
			firsts[kind] = key
		}
	}
	for _, key := range slices.SortedFunc(maps.Values(firsts), alertKey.compare) {
		alerts = append(alerts, r.alerts[key].Event)
	}
	return alerts
}

// blocked also counts a pool as at its maximum if the cores that it has left are too few for the machines on offer.
func (p *pool) blocked() heartbeat.Reason {
	if p.deficit.blocked == "" && p.deficit.isShort() {
		for _, verdict := range p.refusals {
			if verdict.cores > p.deficit.cores {
				return ReasonAtMaximum
			}
		}
	}
	return p.deficit.blocked
}

func capacity(nodes *nodeSet) Capacity { return Capacity{nodes.size, nodes.total.cores} }

func (p *pool) tallyRefusals() []Refusal {
	byReason := map[heartbeat.Reason]Refusal{}
	for host, verdict := range p.refusals {
		sum, seen := byReason[verdict.reason]
		if !seen || cmp.Or(verdict.until.Compare(sum.Until), cmp.Compare(host, sum.Example)) < 0 {
			sum.Example, sum.Until = host, verdict.until
		}
		sum.Reason, sum.Count, sum.Hosts = verdict.reason, sum.Count+1, append(sum.Hosts, host)
		byReason[verdict.reason] = sum
	}
	return slices.SortedFunc(maps.Values(byReason), func(a, b Refusal) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
}
