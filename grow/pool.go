package grow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// pool is a configured Pool and what is known about it now.
type pool struct {
	Pool
	record PoolRecord
	// removed pools are no longer configured, and last as long as their nodes do.
	removed bool
	// unknown pools were not configured at any time since the start, and have borrowed settings.
	unknown bool
	// groups are those that a node must be in before it goes online.
	groups []string

	limits Limits
	window string

	// figure is the part of what the head reported that the pool could serve, and
	// demand is the part of that which is not deferred.
	reported       hpcclient.Demand
	figure, demand need
	deferral       deferral
	ignored        []hpcclient.Ignored
	// demandChangedAt is when the head's figure last changed.
	demandChangedAt time.Time
	census          census
	resting         Capacity
	want            want
	stall           stall
	braked          bool

	// supply is scratch space for absorb.
	supply []supplied

	wantingSince      time.Time
	wasOpen           bool
	attributesChecked bool
	gathering         gathering
	swaps             swaps
	// refusals has the last verdict on each host since the pool began to want machines.
	refusals map[string]refusal
	// unusable holds the sizes of machine that were declined because no job fitted them.
	unusable map[machine]bool
	// lastGoodLaunch is when the newest node that went on to join was launched.
	lastGoodLaunch time.Time
	// pretended holds the machines that a dry run would have borrowed, by host.
	pretended map[string]machine
}

// Reconfigure replaces the policy. A pool that is left out is drained.
func (c *Core) Reconfigure(config Config, now time.Time) {
	c.tick(now)
	if c.addsDemandKeys(config) {
		c.demand.keysAddedAt = c.now
	}
	c.configure(config)
	c.reviveAgain()
	c.tell(Noticed, configChanged, Event{}, counted(len(config.Pools), "pool"))
}

func (c *Core) configure(config Config) {
	c.config = config
	for _, p := range c.pools {
		p.removed = true
	}
	for _, settings := range config.Pools {
		p := c.poolNamed(settings.Name)
		p.Pool, p.removed, p.unknown = settings, false, false
		p.deferral, p.attributesChecked = deferral{}, false
		c.respell(p)
		p.groups = []string{config.OwnerGroup}
		if settings.NodeGroup != "" {
			p.groups = append(p.groups, settings.NodeGroup)
		}
	}
	c.shareOutDemand()
}

// respell follows a change of case in a pool's name.
func (c *Core) respell(p *pool) {
	if p.record.Name == p.Name {
		return
	}
	p.record.Name = p.Name
	for _, n := range c.nodes.All() {
		if n.Notes.pool == p {
			n.Update(func(r *heartbeat.Record) { r.Pool = p.Name })
		}
	}
}

// findPool takes a name in any case.
func (c *Core) findPool(name string) *pool {
	for _, p := range c.pools {
		if strings.EqualFold(p.Name, name) {
			return p
		}
	}
	return nil
}

// poolNamed makes up a removed pool for a name that is not configured, so that
// its nodes have timeouts to leave by.
func (c *Core) poolNamed(name string) *pool {
	p := c.findPool(name)
	if p == nil {
		p = &pool{Pool: c.config.Pools[0], record: PoolRecord{Name: name}, removed: true, unknown: true}
		p.Name = name
		c.pools = append(c.pools, p)
	}
	return p
}

// applyLimits works out what holds now, from schedules, pauses and removals.
func (c *Core) applyLimits() {
	for _, p := range c.pools {
		if until := p.record.PausedUntil; p.record.Paused && !until.IsZero() && c.due(until) {
			c.unpause(p, "the pause ran out")
		}

		limits, window := p.Limits, ""
		switch {
		case p.removed || c.leaving != nil:
			limits = Limits{}
		case p.Schedule != nil:
			var until time.Time
			if limits, window, until = p.Schedule.At(c.now, limits); !until.IsZero() {
				c.due(until)
			}
		}
		if window != p.window {
			c.tell(Noticed, limitsChanged, p.subject(), windowChange(p.window, window))
			c.reviveAgain()
		}
		limits.MinNodes = min(limits.MinNodes, limits.MaxNodes)
		changed := limits != p.limits
		if p.limits, p.window = limits, window; changed {
			c.settleDemand(p)
		}
	}
}

func windowChange(from, to string) string {
	if to == "" {
		return fmt.Sprintf("window %q closed", from)
	}
	return fmt.Sprintf("window %q opened", to)
}

// assessPools counts each pool's nodes and works out what it wants.
func (c *Core) assessPools() {
	c.sortOutActive()
	for _, p := range c.pools {
		p.census.reset(p.resting)
	}
	for _, n := range c.active {
		c.count(n)
	}
	c.pools = slices.DeleteFunc(c.pools, func(p *pool) bool { return p.removed && p.census.rows == 0 })
	c.applyHealthBrake()
	for _, p := range c.pools {
		c.weigh(p)
	}
}

func (p *pool) subject() Event { return Event{Pool: p.Name} }

// mayRelease reports whether the pool may start to give a node back. A drain
// that could not be saved, or could not end in a kill, would only waste the node.
func (c *Core) mayRelease(p *pool) bool {
	return c.mesos.connected && c.saves.err == nil && (!p.record.Paused || p.removed || c.leaving != nil)
}
