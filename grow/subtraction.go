package grow

import "time"

// Some heads subtract their free nodes from the demand. A stalled pool finds that out by waiting,
// unless the head has shown it: its figure has fallen by just what has become free. Either way
// the pool only tops up, so a head that is misjudged costs no more machines than a stall does.

type subtraction struct {
	// figure and free are as they were when the figure last rose, or the pool topped up.
	figure, free need
	// shownAt is the asking of the last figure that showed the subtraction, and so knew of every free node.
	shownAt time.Time
	// isUsual is set from a top-up that rested on that, until one turns out to be needless.
	isUsual bool
}

// freeCapacity sums the nodes that are ready and have no job.
func freeCapacity(p *pool) need {
	free := p.idle.total
	for n := range p.arriving.all() {
		free = free.with(n, n.Notes.counted.readyIdle)
	}
	return free
}

func (p *pool) startComparing() {
	p.subtraction.figure, p.subtraction.free = need{}, need{}
	if p.figure.hasTotals() {
		p.subtraction.figure, p.subtraction.free = p.figure, freeCapacity(p)
	}
}

func (p *pool) showsSubtraction() bool {
	before := &p.subtraction
	return !p.figure.covers(before.figure) && p.figure.equal(before.figure.less(freeCapacity(p).less(before.free)))
}

// isFigureNet reports whether the head's figure is known to leave out the idle nodes, which look enough for it.
func (p *pool) isFigureNet() bool {
	if !p.demand.hasTotals() || p.arriving.size > 0 {
		return false
	}
	if p.showsSubtraction() {
		return true
	}
	if !p.subtraction.isUsual || p.record.TopUps > 0 {
		return false
	}
	for n := range p.idle.all() {
		if since, _ := n.IdleClock(); since.Add(p.SettleTime).After(p.figureChangedAt) {
			return false
		}
	}
	return true
}

// followSubtraction spares the nodes that the figure is seen to leave out their time to settle.
func (s *sizer) followSubtraction(p *pool) {
	if p.counts.coming == 0 && p.arriving.size > 0 && p.subtraction.shownAt.Before(p.figureChangedAt) && p.showsSubtraction() {
		p.subtraction.shownAt = p.figureAskedAt
		for n := range p.arriving.all() {
			s.lifecycle.wake(n)
		}
	}
}

// hasAnyArrived reports whether a machine of the last top-up could have had a job yet.
func hasAnyArrived(p *pool) bool {
	for n := range p.arriving.all() {
		if n.WasInService && !p.wroteOff(n) {
			return true
		}
	}
	return p.lastGoodLaunch.After(p.record.ToppedUpAt)
}
