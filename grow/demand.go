package grow

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// roundUp forgives the dust that sums of fractions gather.
func roundUp(amount float64) int { return int(math.Ceil(min(max(amount, 0), Unlimited/4) - 1e-6)) }

// demandShelfLife is the least time for which a figure is trusted while the next is awaited.
const demandShelfLife = 5 * time.Second

type demandReads struct {
	pace
	byKey map[string]hpcclient.Demand
	// readAt is when the last good figure was asked for, and heardAt when it came.
	readAt, heardAt time.Time
	// keysAddedAt outdates earlier figures, since a head may vet only the work that someone serves.
	keysAddedAt time.Time
	err         error
	unserved    string
}

func (c *Core) scheduleDemandRead() {
	d := &c.demand
	nextPoll := d.askedAt.Add(c.config.PollInterval)
	if d.askedAt.Before(d.keysAddedAt) {
		nextPoll = c.now
	}
	if d.busy {
		// Look in even if the read hangs, since the last figure goes stale.
		c.due(c.now.Add(c.config.PollInterval))
	} else if c.due(later(nextPoll, d.restTill)) {
		d.ask(c.now)
		c.plan.ReadDemand = true
		c.due(c.now.Add(c.config.PollInterval))
	}
}

// DemandRead reports the answer to [Plan.ReadDemand], by lower-case key.
func (c *Core) DemandRead(byKey map[string]hpcclient.Demand, err error, now time.Time) {
	c.tick(now)
	d := &c.demand
	d.answered(c.now, err == nil, c.config.PollInterval)
	if d.err = err; err == nil {
		d.byKey, d.readAt, d.heardAt = byKey, d.askedAt, c.now
		c.shareOutDemand()
	}
}

func (c *Core) demandKnown() bool {
	d := &c.demand
	shelfLife := max(demandShelfLife, 3*c.config.PollInterval, 3*d.took)
	return d.err == nil && d.readAt.After(d.keysAddedAt) && c.now.Sub(d.heardAt) < shelfLife
}

// addsDemandKeys reports whether the config serves a key that the present one does not.
func (c *Core) addsDemandKeys(config Config) bool {
	isNew := func(key string) bool {
		return !slices.ContainsFunc(c.config.Pools, func(p Pool) bool { return slices.Contains(p.DemandKeys, key) })
	}
	return slices.ContainsFunc(config.Pools, func(p Pool) bool { return slices.ContainsFunc(p.DemandKeys, isNew) })
}

func (c *Core) shareOutDemand() {
	rest := maps.Clone(c.demand.byKey)
	for _, p := range c.pools {
		var sum hpcclient.Demand
		for _, key := range p.DemandKeys {
			if !p.removed {
				sum = plus(sum, rest[key])
				delete(rest, key)
			}
		}
		p.reported = sum
		c.settleDemand(p)
	}

	var unserved []string
	for _, key := range sortedKeys(rest) {
		if demand := needOf(rest[key]); !demand.none() {
			unserved = append(unserved, fmt.Sprintf("%q lacks %s", key, demand))
		}
	}
	c.demand.unserved = strings.Join(unserved[:min(len(unserved), 10)], "; ")
}

// settleDemand works out the pool's demand from the head's figure and its own limits.
func (c *Core) settleDemand(p *pool) {
	demand, tooLarge := needOf(p.reported), 0
	demand.jobs = slices.DeleteFunc(demand.jobs, func(job jobShape) bool {
		fits := job.Nodes <= p.limits.MaxNodes && job.Cores <= p.limits.MaxCores
		if !fits {
			tooLarge += job.Count
		}
		return !fits
	})
	for i, job := range demand.jobs {
		demand.jobs[i] = job.within(p.limits.MaxNodes)
	}
	if p.ignored = p.reported.Ignored; tooLarge > 0 {
		p.ignored = append(slices.Clone(p.ignored), hpcclient.Ignored{Cause: "larger than the pool's maximum", Count: tooLarge})
	}
	if !demand.equal(p.figure) {
		p.figure, p.demandChangedAt = demand, c.demand.readAt
	}
	if demand = p.deferral.apply(demand); demand.equal(p.demand) {
		return
	}
	p.demand = demand
	if demand.none() {
		clear(p.pretended)
	}
	for m := range p.unusable {
		if demand.canUse(m) {
			c.role(p.Role).filtered = true
			delete(p.unusable, m)
		}
	}
}

func plus(d, more hpcclient.Demand) hpcclient.Demand {
	return hpcclient.Demand{
		Cores: d.Cores + more.Cores, Nodes: d.Nodes + more.Nodes, Sockets: d.Sockets + more.Sockets,
		Jobs: slices.Concat(d.Jobs, more.Jobs), Ignored: slices.Concat(d.Ignored, more.Ignored),
	}
}

func needOf(d hpcclient.Demand) need {
	return need{cores: roundUp(d.Cores), nodes: roundUp(d.Nodes), sockets: roundUp(d.Sockets), jobs: hardestFirst(d.Jobs)}
}
