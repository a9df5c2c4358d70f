package grow

import (
	"iter"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	longestSweep = 15 * time.Second
	// readsPerPoll bounds the reads of nodes, however closely they are watched.
	readsPerPoll = 20
	// demandShelfLife is the least time for which a figure is trusted while the next is awaited.
	demandShelfLife = 5 * time.Second
)

// Poller stands between a [Core] and a head that takes time to answer. It adds
// routine reads to those that the core waits for, and keeps one of each kind under way at most.
//
// Demand is read at every poll, a node on which a decision waits as soon as possible,
// a node in transition ever more rarely until it changes, and all nodes in sweeps.
type Poller struct {
	core          *Core
	demand, nodes pace
	// demandDueAt is when the figure after the last good one could first be asked for.
	demandDueAt time.Time

	underWay NodeRead
	// sweepAt is when the next sweep is due. It goes on until every node has been read since.
	sweepAt time.Time
}

// NewPoller returns a poller whose methods stand in for the core's of the same names.
func NewPoller(core *Core) *Poller { return &Poller{core: core} }

// Decide runs one round. The plan's Wake is never zero.
func (p *Poller) Decide(now time.Time) Plan {
	c := p.core
	shelfLife := max(demandShelfLife, 3*c.policy.PollInterval, 3*p.demand.longestTook)
	c.head.demandStale = now.Sub(p.demandDueAt) >= shelfLife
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
	cost := p.demand.answered(now, err == nil, p.core.policy.PollInterval)
	if err == nil {
		p.demandDueAt = later(now, p.demand.spaceOut(cost))
	}
}

// NodesRead reports the answer to [Plan.ReadNodes].
func (p *Poller) NodesRead(entries []hpcclient.Node, err error, now time.Time) {
	listed := err == nil || len(entries) > 0
	p.core.NodesRead(p.underWay, entries, err, now)
	p.nodes.answered(now, listed, p.core.policy.PollInterval)
	if listed && p.underWay.Sweep {
		p.endSweep(p.underWay.AskedAt)
	} else if listed && len(p.underWay.Hosts) >= mostAtOnce {
		// It was only a part of what is due.
		p.nodes.restTill = now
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
	r, head, rows := p.core.round, p.core.head, p.core.lifecycle.table.Len()
	switch next := r.now.Add(p.sweepInterval()); {
	case rows == 0 || next.Before(p.sweepAt):
		p.sweepAt = next
	case head.sweepAwaited || p.sweepAt.IsZero():
		p.sweepAt = earlier(p.sweepAt, r.now)
	}
	if p.nodes.busy || p.core.lender.anotherIsActive || rows == 0 && len(head.pending) == 0 {
		return
	}
	p.core.lifecycle.reviewWatch()
	if at := later(p.nextRead(), p.nodes.restTill); !r.reached(at) {
		r.wakeAt(at)
		return
	}

	nodes, endsSweep := p.dueNodes()
	read := head.read(slices.Values(nodes), endsSweep)
	if len(read.Hosts) == 0 {
		// Other reads have left nothing to the sweep.
		p.endSweep(r.now)
		head.sweepAwaited = false
		r.wakeAt(r.now)
		return
	}
	p.nodes.ask(r.now)
	p.underWay, r.plan.ReadNodes = read, read
}

// nextRead is when the first node is due to be read.
func (p *Poller) nextRead() time.Time {
	head, now := p.core.head, p.core.round.now
	soonest := p.nodes.askedAt.Add(p.core.policy.PollInterval / readsPerPoll)
	switch {
	case len(head.pending) > 0 && !head.pending[0].answeredAt.IsZero():
		// An offer is held for this second answer.
		return now
	case len(head.pending) > 0 || head.awaited.size > 0:
		return earlier(p.sweepAt, soonest)
	}
	return earlier(p.sweepAt, later(p.core.lifecycle.watch.lookAt, soonest))
}

// dueNodes returns those to read now. Each purpose has its own share, so that none holds up another.
func (p *Poller) dueNodes() (nodes []*node, endsSweep bool) {
	r, awaited, watched := p.core.round, &p.core.head.awaited, &p.core.lifecycle.watch.nodes
	take := func(all iter.Seq[*node], isDue func(*node) bool) (tookAll bool) {
		most := len(nodes) + mostAtOnce
		for n := range all {
			if !isDue(n) {
				continue
			}
			if len(nodes) == most {
				return false
			}
			nodes = append(nodes, n)
		}
		return true
	}
	// Those that are half-way to their turn come along, so that nodes share their reads.
	isWorthALook := func(n *node) bool {
		from, wait := p.core.lifecycle.nextLook(n)
		return wait > 0 && r.reached(from.Add(wait/2))
	}

	take(awaited.all(), anyNode)
	take(watched.all(), func(n *node) bool { return !awaited.has(n) && isWorthALook(n) })
	endsSweep = r.reached(p.sweepAt) && take(p.core.lifecycle.table.All(), func(n *node) bool {
		return n.ReadAt().Before(p.sweepAt) && !awaited.has(n) && (!watched.has(n) || !isWorthALook(n))
	})
	return nodes, endsSweep
}

// endSweep keeps to the sweeps' rhythm, unless this one was very late.
func (p *Poller) endSweep(at time.Time) {
	interval := p.sweepInterval()
	p.sweepAt = later(p.sweepAt, at.Add(-interval/2)).Add(interval)
}

// sweepInterval lets an idle clock start a quarter of the idle timeout late at most, in a pool of any usual size.
func (p *Poller) sweepInterval() time.Duration {
	interval := longestSweep
	for _, pool := range p.core.policy.pools {
		interval = min(interval, pool.IdleTimeout/4)
	}
	return max(interval, p.core.policy.PollInterval, routineReadTime*time.Duration(p.core.lifecycle.table.Len()))
}
