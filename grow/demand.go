package grow

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// Demand is the head's unmet need. Its parts are separate needs that add up.
type Demand struct {
	Cores   float64
	Nodes   float64
	Sockets float64
}

// Ignored counts the waiting jobs that are not demand for one cause.
type Ignored struct {
	// Cause completes "3 jobs are ...", as "held" does.
	Cause string
	Count int
}

// need is a demand in whole units.
type need struct{ cores, nodes, sockets int }

func (n need) none() bool { return n.total() == 0 }

func (n need) total() int { return n.cores + n.nodes + n.sockets }

func (n need) String() string {
	var parts []string
	for i, amount := range []int{n.cores, n.nodes, n.sockets} {
		if amount > 0 {
			parts = append(parts, counted(amount, []string{"core", "node", "socket"}[i]))
		}
	}
	if parts == nil {
		return "nothing"
	}
	return strings.Join(parts, " and ")
}

func counted(amount int, unit string) string {
	if amount == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", amount, unit)
}

// serve takes one machine's worth off the need, and reports whether any of it
// was wanted. A machine serves one kind of need only.
func (n *need) serve(m machine) bool {
	switch {
	case n.nodes > 0:
		n.nodes--
	case n.sockets > 0:
		n.sockets = max(0, n.sockets-m.sockets)
	case n.cores > 0:
		n.cores = max(0, n.cores-m.cores)
	default:
		return false
	}
	return true
}

// roundUp forgives the dust that sums of fractions gather.
func roundUp(amount float64) int { return int(math.Ceil(min(max(amount, 0), Unlimited/4) - 1e-6)) }

const (
	// demandShelfLife is the least time for which a figure is trusted while the next is awaited.
	demandShelfLife = 5 * time.Second
	longestReadWait = 10 * time.Second
)

// pace spaces the reads of one kind, and stretches the spacing for a head that
// is slow or failing.
type pace struct {
	busy     bool
	askedAt  time.Time
	took     time.Duration
	restTill time.Time
	failures int
}

func (p *pace) ask(now time.Time) { p.busy, p.askedAt = true, now }

func (p *pace) answered(now time.Time, ok bool, poll time.Duration) {
	// Resting as long as the reply took keeps the head at least half free of us.
	p.took = now.Sub(p.askedAt)
	rest := p.took
	if ok {
		p.failures = 0
	} else {
		rest = max(rest, doubled(poll, p.failures, longestReadWait))
		p.failures++
	}
	p.busy, p.restTill = false, now.Add(min(rest, max(poll, longestReadWait)))
}

type demandReads struct {
	pace
	byKey map[string]Demand
	// readAt is when the last good figure was asked for, and heardAt when it came.
	readAt, heardAt time.Time
	err             error
	unserved        string
}

func (c *Core) scheduleDemandRead() {
	d := &c.demand
	if d.busy {
		// Look in even if the read hangs, since the last figure goes stale.
		c.due(c.now.Add(c.config.PollInterval))
	} else if c.due(later(d.askedAt.Add(c.config.PollInterval), d.restTill)) {
		d.ask(c.now)
		c.plan.ReadDemand = true
		c.due(c.now.Add(c.config.PollInterval))
	}
}

// DemandRead reports the answer to [Plan.ReadDemand], by lower-case key.
func (c *Core) DemandRead(byKey map[string]Demand, err error, now time.Time) {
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
	return d.err == nil && !d.readAt.IsZero() && c.now.Sub(d.heardAt) < shelfLife
}

func (c *Core) shareOutDemand() {
	rest := maps.Clone(c.demand.byKey)
	for _, p := range c.pools {
		var sum Demand
		for _, key := range p.DemandKeys {
			if !p.removed {
				sum = Demand{sum.Cores + rest[key].Cores, sum.Nodes + rest[key].Nodes, sum.Sockets + rest[key].Sockets}
				delete(rest, key)
			}
		}
		if demand := sum.whole(); demand != p.demand {
			p.demand, p.demandChangedAt = demand, c.demand.readAt
			if demand.none() {
				clear(p.pretended)
			}
		}
	}

	var unserved []string
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		if demand := rest[key].whole(); !demand.none() {
			unserved = append(unserved, fmt.Sprintf("%q lacks %s", key, demand))
		}
	}
	c.demand.unserved = strings.Join(unserved[:min(len(unserved), 10)], "; ")
}

func (d Demand) whole() need { return need{roundUp(d.Cores), roundUp(d.Nodes), roundUp(d.Sockets)} }
