package grow

import (
	"fmt"
	"time"
)

// A stalled pool that gives up defers its demand: the idle nodes go back, only what
// comes on top of it is served, and it is tried again after waits that double.

const longestDeferral = 6 * time.Hour

type deferral struct {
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

func (s *sizer) deferDemand(p *pool) {
	d := &p.deferral
	d.low, d.high, d.ceiling = p.figure, p.figure, p.figure
	for n := range p.idle.all() {
		d.ceiling = d.ceiling.with(n, +1)
	}
	d.tries++
	d.measuredAt, d.retryAt = s.now.Add(p.SettleTime), s.now.Add(doubled(p.patience(), d.tries, longestDeferral))
	s.updateDemand(p)
	s.wakeAt(s.now)
	s.raiseUnused(p, describeDeferral(p))
}

// reviewDeferral ends it at its time, or when a node that was busy all along is freed.
func (s *sizer) reviewDeferral(p *pool, freed bool) {
	d, settledAt := &p.deferral, p.figureChangedAt.Add(p.SettleTime)
	hasFallen := s.head.isDemandKnown() && !p.figure.covers(d.low)
	switch {
	case hasFallen && s.reached(settledAt):
		// Some of that work has started, or is gone.
		*d = deferral{}
	case d.retryAt.IsZero():
		return
	case freed || s.reached(d.retryAt):
		d.retryAt, p.stall.progressAt = time.Time{}, time.Time{}
	default:
		s.wakeAt(d.retryAt)
		s.wakeAt(settledAt)
		s.raiseUnused(p, describeDeferral(p))
		if s.now.After(d.measuredAt) {
			return
		}
		s.measureDeferral(p)
	}
	s.updateDemand(p)
}

func describeDeferral(p *pool) string {
	return fmt.Sprintf("the head asks for %s but did not use the idle nodes, so they no longer stay for it; the pool tries again at %s, or after a reload",
		p.deferral.high, timestamp(p.deferral.retryAt))
}

// measureDeferral follows the figure until it has settled after the last idle node left.
func (s *sizer) measureDeferral(p *pool) {
	d := &p.deferral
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
}
