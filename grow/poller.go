package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	longestSweep = 15 * time.Second
	// readsPerPoll bounds the extra reads that decisions ask for.
	readsPerPoll    = 10
	longestReadWait = 10 * time.Second
	// demandShelfLife is the least time for which a figure is trusted while the next is awaited.
	demandShelfLife = 5 * time.Second
	slowReadMemory  = time.Minute
)

// Poller stands between a [Core] and a head that takes time to answer. It adds
// routine reads to those that the core waits for, and keeps one of each kind under way at most.
//
// Demand and nodes in transition are read at every poll, a node on which a
// decision waits as soon as possible, and all nodes in sweeps.
type Poller struct {
	core          *Core
	demand, nodes pace
	demandHeardAt time.Time

	underWay          NodeRead
	polledAt, sweptAt time.Time
}

// NewPoller returns a poller whose methods stand in for the core's of the same names.
func NewPoller(core *Core) *Poller { return &Poller{core: core} }

// Decide runs one round. The plan's Wake is never zero.
func (p *Poller) Decide(now time.Time) Plan {
	c := p.core
	shelfLife := max(demandShelfLife, 3*c.policy.PollInterval, 3*p.demand.longestTook)
	c.head.demandStale = now.Sub(p.demandHeardAt) >= shelfLife
	c.runRound(now)
	p.pollDemand()
	p.pollNodes()
	plan := c.round.finish()
	plan.Events = slices.Clone(plan.Events)
	return plan
}

// DemandRead reports the answer to [Plan.ReadDemand].
func (p *Poller) DemandRead(byKey map[string]hpcclient.Demand, err error, now time.Time) {
	p.core.DemandRead(byKey, err, p.demand.askedAt, now)
	p.demand.answered(now, err == nil, p.core.policy.PollInterval)
	if err == nil {
		p.demandHeardAt = now
	}
}

// NodesRead reports the answer to [Plan.ReadNodes].
func (p *Poller) NodesRead(entries []hpcclient.Node, err error, now time.Time) {
	listed := err == nil || len(entries) > 0
	p.core.NodesRead(p.underWay, entries, err, now)
	p.nodes.answered(now, listed, p.core.policy.PollInterval)
	if listed && p.underWay.Sweep {
		p.sweptAt = p.underWay.AskedAt
	}
	p.underWay = NodeRead{}
}

func (p *Poller) pollDemand() {
	r, poll := p.core.round, p.core.policy.PollInterval
	at := p.demand.askedAt.Add(poll)
	if p.demand.askedAt.Before(p.core.head.keysAddedAt) {
		at = r.now
	}
	at = later(at, p.demand.restTill)
	if !p.demand.busy && r.reached(at) {
		p.demand.ask(r.now)
		r.plan.ReadDemand = true
	}
	if p.demand.busy {
		// Even if the read hangs, since the last figure goes stale.
		at = r.now.Add(poll)
	}
	r.wakeAt(at)
}

func (p *Poller) pollNodes() {
	r, head, table, poll := p.core.round, p.core.head, p.core.lifecycle.table, p.core.policy.PollInterval
	if table.Len() == 0 {
		p.sweptAt = r.now
	}
	if p.nodes.busy {
		return
	}
	sweepAt, pollAt, awaitedAt := p.sweptAt.Add(p.sweepInterval()), p.polledAt.Add(poll), p.nodes.askedAt.Add(poll/readsPerPoll)
	if head.sweepAwaited {
		sweepAt = r.now
	}
	switch {
	case len(head.pending) > 0 && !head.pending[0].answeredAt.IsZero():
		// An offer is held for this second answer.
		awaitedAt = r.now
	case len(head.pending) == 0 && head.awaited.size == 0:
		awaitedAt = never
	}

	var read NodeRead
	switch {
	case !r.reached(p.nodes.restTill):
	case r.reached(sweepAt):
		read, p.polledAt = head.read(table.All(), true), r.now
	case r.reached(pollAt):
		read, p.polledAt = head.read(p.changingNodes, false), r.now
	case r.reached(awaitedAt):
		read = head.read(p.changingNodes, false)
	}
	if len(read.Hosts) > 0 {
		p.nodes.ask(r.now)
		p.underWay, r.plan.ReadNodes = read, read
	} else if table.Len() > 0 || len(head.pending) > 0 {
		for _, at := range []time.Time{sweepAt, p.polledAt.Add(poll), awaitedAt} {
			r.wakeAt(later(at, p.nodes.restTill))
		}
	}
}

// sweepInterval lets an idle clock start a quarter of the idle timeout late at most.
func (p *Poller) sweepInterval() time.Duration {
	interval := longestSweep
	for _, pool := range p.core.policy.pools {
		interval = min(interval, pool.IdleTimeout/4)
	}
	return max(interval, p.core.policy.PollInterval)
}

func (p *Poller) changingNodes(yield func(*node) bool) {
	now := p.core.round.now
	for n := range p.core.lifecycle.table.All() {
		isSteady := (n.State == heartbeat.Running && !n.Resuming || n.State == heartbeat.Closed) && !now.Before(settledAt(n))
		if (!isSteady && !n.Notes.task.unsent || p.core.head.awaited.has(n)) && !yield(n) {
			return
		}
	}
}

// pace spaces the reads of one kind, and stretches the spacing for a head that is slow or failing.
type pace struct {
	busy    bool
	askedAt time.Time
	// longestTook is of the last slow read, which came at longestAt. Most may be quick, if the head tells that nothing has changed.
	longestTook time.Duration
	longestAt   time.Time
	restTill    time.Time
	failures    int
}

func (p *pace) ask(now time.Time) { p.busy, p.askedAt = true, now }

func (p *pace) answered(now time.Time, ok bool, poll time.Duration) {
	// Resting as long as the reply took keeps the head at least half free of us.
	rest := now.Sub(p.askedAt)
	if 2*rest >= p.longestTook || now.Sub(p.longestAt) > slowReadMemory {
		p.longestTook, p.longestAt = rest, now
	}
	if ok {
		p.failures = 0
	} else {
		rest = max(rest, doubled(poll, p.failures, longestReadWait))
		p.failures++
	}
	p.busy, p.restTill = false, now.Add(min(rest, max(poll, longestReadWait)))
}
