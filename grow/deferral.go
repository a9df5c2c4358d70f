package grow

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Idle nodes are kept for a demand only while the pool gets closer to meeting it.
// Once it does not, that demand is deferred: its nodes go back, only what comes
// on top of it is served, and it is tried again after waits that double.

const (
	// patienceInIdleTimeouts is how long a pool may get no closer.
	patienceInIdleTimeouts = 3
	longestDeferral        = 6 * time.Hour
)

type deferral struct {
	// progressAt is when the pool last got closer. That is a new low in its
	// busy nodes or in its demand, or a machine on its way.
	progressAt             time.Time
	leastBusy, leastDemand int

	// low is the deferred demand. A head that subtracts free cores raises its figure
	// as the idle nodes go, so until measuredAt it may rise to high, and most at the most.
	low, high, most need
	measuredAt      time.Time
	// retryAt is zero unless a demand is deferred.
	retryAt time.Time
	tries   int
}

// apply returns the part of the head's figure that is served now.
func (d *deferral) apply(figure need) need {
	if d.retryAt.IsZero() || !figure.covers(d.low) {
		return figure
	}
	return figure.less(d.high)
}

func (p *pool) patience() time.Duration {
	// A top-up takes up to twice the settle time.
	return max(patienceInIdleTimeouts*p.IdleTimeout, 4*p.SettleTime)
}

// reviewDeferral defers the pool's demand, or ends a deferral.
func (c *Core) reviewDeferral(p *pool) {
	d, s := &p.deferral, &p.census
	busy := s.ready - s.readyIdle
	// A job may be waiting for nodes that other jobs hold.
	freed := busy < d.leastBusy
	d.leastBusy = min(d.leastBusy, busy)

	if c.demandKnown() && !p.figure.covers(d.low) && c.due(p.demandChangedAt.Add(p.SettleTime)) {
		// Some of that work has started, or is gone.
		*d = deferral{}
		c.settleDemand(p)
	}
	if !d.retryAt.IsZero() && (freed || c.due(d.retryAt)) {
		d.retryAt, d.progressAt = time.Time{}, time.Time{}
		c.settleDemand(p)
	}
	if !d.retryAt.IsZero() {
		c.measureDeferral(p)
		c.raise(nodesUnused, p.subject(), fmt.Sprintf(
			"the head asks for %s but did not use the idle nodes, so they go back; the pool tries again at %s, or after a reload",
			d.high, d.retryAt.UTC().Format(time.RFC3339)))
	}

	mayShrink := len(s.idle) > p.limits.Spares && s.ready > p.limits.MinNodes && c.mayRelease(p)
	switch waiting := !p.demand.none() && c.demandKnown() && mayShrink; {
	case !waiting || d.progressAt.IsZero():
		d.progressAt, d.leastDemand = c.now, p.demand.size()
		if d.retryAt.IsZero() {
			d.leastBusy = busy
		}
	case freed || slices.ContainsFunc(s.arriving, c.isPromising) || p.demand.size() < d.leastDemand:
		d.progressAt, d.leastDemand = c.now, p.demand.size()
	case c.due(later(d.progressAt, longestIdleSince(s.idle)).Add(p.patience())):
		c.deferDemand(p)
	}
}

// isPromising leaves out the hosts that have failed before, of which there is no end.
func (c *Core) isPromising(n *node) bool {
	return n.State == heartbeat.Provisioning && c.hostRecord(n.Host) == nil
}

func longestIdleSince(idle []*node) (longest time.Time) {
	for _, n := range idle {
		if since, _ := n.IdleClock(); longest.IsZero() || since.Before(longest) {
			longest = since
		}
	}
	return longest
}

func (c *Core) deferDemand(p *pool) {
	d := &p.deferral
	d.low, d.high, d.most = p.figure, p.figure, p.figure
	for _, n := range p.census.idle {
		d.most.cores, d.most.nodes, d.most.sockets = d.most.cores+n.Cores, d.most.nodes+1, d.most.sockets+n.Sockets
	}
	d.tries++
	d.measuredAt, d.retryAt = c.now.Add(p.SettleTime), c.now.Add(doubled(p.patience(), d.tries, longestDeferral))
	c.settleDemand(p)
	c.plan.Wake = c.now
}

// measureDeferral follows the figure until it has settled after the last idle node left.
func (c *Core) measureDeferral(p *pool) {
	d := &p.deferral
	if c.now.After(d.measuredAt) {
		return
	}
	if p.want.surplus > 0 || p.census.draining > 0 {
		d.measuredAt = c.now.Add(p.SettleTime)
	}
	rise := func(high *int, figure, most int) {
		if *high > 0 {
			*high = max(*high, min(figure, most))
		}
	}
	rise(&d.high.cores, p.figure.cores, d.most.cores)
	rise(&d.high.nodes, p.figure.nodes, d.most.nodes)
	rise(&d.high.sockets, p.figure.sockets, d.most.sockets)
	c.settleDemand(p)
}
