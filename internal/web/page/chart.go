package page

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// A sample this late is a slow tick, not a gap in the record.
const longestHiccup = 5 * time.Second

// chart turns lines into a series for each pool, and one for all.
type chart struct {
	all   series
	pools map[string]*series
	// latest is the figures of the last sample, and startedAt is when its controller became active.
	latest    []eventlog.PoolSample
	startedAt time.Time
	// summaries are those of one moment, each of a pool. They stand in for samples in an older release's time.
	summaries []eventlog.Line
}

func (c *chart) add(line eventlog.Line, nodes *eventlog.History) {
	if len(c.summaries) > 0 && (line.Summary == nil || !line.Time.Equal(c.summaries[0].Time.Time)) {
		c.recordSummaries()
	}
	switch {
	case line.Reason == grow.ReasonStarted:
		c.latest, c.startedAt = nil, line.Time.Time
	case line.Summary != nil:
		c.summaries = append(c.summaries, line)
	case line.Event == eventlog.Sampled:
		if line.Pools != nil {
			c.latest = line.Pools
		}
		if line.Time.Sub(c.startedAt) < time.Second && len(c.latest) > 0 && !c.latest[0].DemandKnown {
			// The head has had no time to answer, which is no outage.
			return
		}
		c.record(line.Time.Time, longestHiccup, c.latest, func(pool eventlog.PoolSample) bool { return isActivityKnown(pool, nodes) })
	}
}

// isActivityKnown is false while the head cannot be read, and after a start until it has been.
func isActivityKnown(pool eventlog.PoolSample, nodes *eventlog.History) bool {
	if pool.Held.Nodes <= pool.Arriving.Nodes {
		return true
	}
	if nodes.IsBlind() || pool.Busy.Nodes+pool.Idle.Nodes > 0 {
		return !nodes.IsBlind()
	}
	for _, life := range nodes.Lives {
		if life.Pool == pool.Name && life.State == heartbeat.Running && life.Stint.Use == eventlog.Unobserved {
			return false
		}
	}
	return true
}

func (c *chart) recordSummaries() {
	first := c.summaries[0]
	var pools []eventlog.PoolSample
	for _, line := range c.summaries {
		summary := line.Summary
		pool := eventlog.PoolSample{Name: line.Pool, DemandKnown: summary.Demand != nil, Held: summary.Held, Busy: summary.Busy, Idle: summary.Idle}
		if pool.DemandKnown {
			pool.Demand = *summary.Demand
		}
		// A summary does not count the cores that arrive, so they get their share of those that are left.
		rest := fitted(pool.Held, pool.Held, pool.Busy.Plus(pool.Idle))
		pool.Arriving.Nodes = min(summary.States.Provisioning, rest.Nodes)
		pool.Arriving.Cores = rest.Cores * pool.Arriving.Nodes / max(rest.Nodes, 1)
		pools = append(pools, pool)
	}
	headWasRead := !slices.Contains(first.Summary.Alerts, grow.ReasonNodesUnknown)
	c.record(first.Time.Time, first.Period()+time.Second, pools, func(eventlog.PoolSample) bool { return headWasRead })
	c.summaries = nil
}

// record takes a silence of up to the period for no gap.
func (c *chart) record(now time.Time, period time.Duration, pools []eventlog.PoolSample, isActivityKnown func(eventlog.PoolSample) bool) {
	if pools == nil {
		// The sample repeats one that is lost.
		return
	}
	unbrokenSince := now.Add(-period)
	if c.startedAt.After(unbrokenSince) {
		unbrokenSince = c.startedAt
	}
	total := point{demandKnown: true, activityKnown: true}
	for _, pool := range pools {
		if c.pools[pool.Name] == nil {
			c.pools[pool.Name] = &series{}
		}
		figures := point{demandKnown: pool.DemandKnown, demand: pool.Demand, held: pool.Held, arriving: pool.Arriving}
		if figures.activityKnown = isActivityKnown(pool); figures.activityKnown {
			figures.busy, figures.idle = pool.Busy, pool.Idle
		}
		c.pools[pool.Name].record(now, figures, unbrokenSince)
		total.add(figures)
	}
	c.all.record(now, total, unbrokenSince)
	for name, pool := range c.pools {
		if now.Sub(pool.recordedAt) > retention {
			delete(c.pools, name)
		}
	}
}
