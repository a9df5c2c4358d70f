package grow

import (
	"fmt"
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
	// progressAt is when the pool last got closer, or zero while no node waits. That
	// is a new low in its busy nodes or in its demand, or a machine on its way.
	progressAt             time.Time
	leastBusy, leastDemand int

	// low is the deferred demand. A head that subtracts free cores raises its figure as
	// the idle nodes go, so high follows it until measuredAt, but no further than ceiling.
	low, high, ceiling need
	measuredAt         time.Time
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

// patience also outlasts a top-up, which takes up to twice the settle time.
func (p *pool) patience() time.Duration {
	return max(patienceInIdleTimeouts*p.IdleTimeout, 4*p.SettleTime)
}

func (s *sizer) reviewDeferral(p *pool) {
	d, busy := &p.deferral, p.counts.ready-p.counts.readyIdle
	// A job may be waiting for nodes that other jobs hold.
	freed := busy < d.leastBusy
	d.leastBusy = min(d.leastBusy, busy)
	s.endDeferral(p, freed)
	s.measureDeferral(p)

	couldShrink := p.idle.size > p.bound.Spares && p.counts.ready > p.bound.MinNodes && s.lifecycle.mayRelease(p)
	switch {
	case p.demand.none() || !s.head.isDemandKnown() || !couldShrink:
		d.progressAt = time.Time{}
		return
	case d.progressAt.IsZero() && d.retryAt.IsZero():
		d.progressAt, d.leastDemand, d.leastBusy = s.now, p.demand.size(), busy
	case d.progressAt.IsZero() || freed || p.demand.size() < d.leastDemand || s.hasMachineComing(p):
		d.progressAt, d.leastDemand = s.now, p.demand.size()
	}
	// A search for larger machines gets its few seconds.
	deadline := later(later(d.progressAt, longestIdleSince(p)).Add(p.patience()), p.swap.searchEnds)
	s.wakeAt(deadline)
	if s.reached(deadline) {
		s.deferDemand(p)
	}
}

func (s *sizer) reportDeferral(p *pool) {
	if d := &p.deferral; !d.retryAt.IsZero() {
		s.wakeAt(d.retryAt)
		s.raise(ReasonNodesUnused, p.subject(), fmt.Sprintf(
			"the head asks for %s but did not use the idle nodes, so they go back; the pool tries again at %s, or after a reload",
			d.high, timestamp(d.retryAt)))
	}
}

// hasMachineComing leaves out the hosts that have failed before, of which there is no end.
func (s *sizer) hasMachineComing(p *pool) bool {
	for n := range p.arriving.all() {
		if n.State == heartbeat.Provisioning && s.quarantine.history(n.Host) == nil {
			return true
		}
	}
	return false
}

func (s *sizer) deferDemand(p *pool) {
	d := &p.deferral
	d.low, d.high, d.ceiling = p.figure, p.figure, p.figure
	for n := range p.idle.all() {
		d.ceiling.cores, d.ceiling.nodes, d.ceiling.sockets = d.ceiling.cores+n.Cores, d.ceiling.nodes+1, d.ceiling.sockets+n.Sockets
	}
	d.tries++
	d.measuredAt, d.retryAt = s.now.Add(p.SettleTime), s.now.Add(doubled(p.patience(), d.tries, longestDeferral))
	s.updateDemand(p)
	s.wakeAt(s.now)
}

func (s *sizer) endDeferral(p *pool, freed bool) {
	d, settledAt := &p.deferral, p.figureChangedAt.Add(p.SettleTime)
	hasFallen := s.head.isDemandKnown() && !p.figure.covers(d.low)
	switch {
	case hasFallen && s.reached(settledAt):
		// Some of that work has started, or is gone.
		*d = deferral{}
		s.updateDemand(p)
	case !d.retryAt.IsZero() && (freed || s.reached(d.retryAt)):
		d.retryAt, d.progressAt = time.Time{}, time.Time{}
		s.updateDemand(p)
	case hasFallen:
		s.wakeAt(settledAt)
	}
}

// measureDeferral follows the figure until it has settled after the last idle node left.
func (s *sizer) measureDeferral(p *pool) {
	d := &p.deferral
	if d.retryAt.IsZero() || s.now.After(d.measuredAt) {
		return
	}
	if p.surplus() > 0 || p.counts.draining > 0 {
		d.measuredAt = s.now.Add(p.SettleTime)
	}
	rise := func(high *int, figure, ceiling int) {
		if *high > 0 {
			*high = max(*high, min(figure, ceiling))
		}
	}
	rise(&d.high.cores, p.figure.cores, d.ceiling.cores)
	rise(&d.high.nodes, p.figure.nodes, d.ceiling.nodes)
	rise(&d.high.sockets, p.figure.sockets, d.ceiling.sockets)
	s.updateDemand(p)
}
