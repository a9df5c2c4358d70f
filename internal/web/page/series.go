package page

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Each resolution keeps this many steps, which also bounds a reply.
const stepsKept = 360

var resolutions = [...]time.Duration{time.Second, 10 * time.Second, time.Minute, retention / stepsKept}

// A sample this late is a slow tick, not a gap in the record.
const longestHiccup = 5 * time.Second

// point is the demand and capacity of one step.
type point struct {
	demandKnown          bool
	demand               grow.Amount
	held, arriving, idle grow.Capacity
}

func pointOf(pool grow.PoolStatus, demandKnown bool) point {
	figures := point{demandKnown: demandKnown, held: pool.Held, arriving: pool.Arriving, idle: pool.Idle}
	if demandKnown {
		figures.demand = pool.Demand
	}
	return figures
}

func (p *point) add(other point) {
	p.demand.Cores += other.demand.Cores
	p.demand.Nodes += other.demand.Nodes
	p.demand.Sockets += other.demand.Sockets
	p.held, p.arriving, p.idle = p.held.Plus(other.held), p.arriving.Plus(other.arriving), p.idle.Plus(other.idle)
}

// keepPeak lets a short burst survive in a long step. The parts of the
// capacity come from one sample, so that they never exceed the whole.
func (p *point) keepPeak(later point) {
	p.demandKnown = p.demandKnown || later.demandKnown
	p.demand.Cores = max(p.demand.Cores, later.demand.Cores)
	p.demand.Nodes = max(p.demand.Nodes, later.demand.Nodes)
	p.demand.Sockets = max(p.demand.Sockets, later.demand.Sockets)
	if later.held.Cores >= p.held.Cores {
		p.held, p.arriving, p.idle = later.held, later.arriving, later.idle
	}
}

// series is a ring of points for each resolution.
type series struct {
	rings               [len(resolutions)][stepsKept]slot
	latest              point
	beganAt, recordedAt time.Time
}

// A slot names its step, counted from 1970, so one left from an earlier lap reads as a gap.
type slot struct {
	step int64
	point
}

func stepAt(t time.Time, resolution int) int64 {
	return t.Unix() / int64(resolutions[resolution].Seconds())
}

func (s *series) record(now time.Time, figures point) {
	if s.beganAt.IsZero() {
		s.beganAt = now
	}
	if now.Sub(s.recordedAt) <= longestHiccup {
		for missed := s.recordedAt.Add(time.Second); missed.Unix() < now.Unix(); missed = missed.Add(time.Second) {
			s.put(missed, s.latest)
		}
	}
	s.put(now, figures)
	s.latest, s.recordedAt = figures, now
}

func (s *series) put(at time.Time, figures point) {
	for resolution := range resolutions {
		step := stepAt(at, resolution)
		if kept := &s.rings[resolution][step%stepsKept]; kept.step == step {
			kept.keepPeak(figures)
		} else {
			*kept = slot{step, figures}
		}
	}
}

// read gives what is on record of the window, at the finest resolution that covers it.
func (s *series) read(now time.Time, window time.Duration) seriesReply {
	window = min(window, max(0, now.Sub(s.beganAt.Truncate(time.Second).Add(-time.Second))))
	resolution := 0
	for resolutions[resolution]*stepsKept < window {
		resolution++
	}
	length := resolutions[resolution]
	at := func(step int64) *point {
		if kept := &s.rings[resolution][step%stepsKept]; kept.step == step {
			return &kept.point
		}
		return nil
	}
	last := stepAt(now, resolution)
	first := last - int64((window-1)/length)
	for first <= last && at(first) == nil {
		first++
	}
	for first <= last && at(last) == nil {
		last--
	}
	column := func(figure func(*point) (value int, known bool)) []*int {
		items := make([]*int, last-first+1)
		for i := range items {
			if p := at(first + int64(i)); p != nil {
				if value, known := figure(p); known {
					items[i] = &value
				}
			}
		}
		return items
	}
	return seriesReply{
		Start: time.Unix(first*int64(length.Seconds()), 0).UTC(), StepSeconds: int(length.Seconds()),
		DemandCores:   column(func(p *point) (int, bool) { return p.demand.Cores, p.demandKnown }),
		DemandNodes:   column(func(p *point) (int, bool) { return p.demand.Nodes, p.demandKnown }),
		DemandSockets: column(func(p *point) (int, bool) { return p.demand.Sockets, p.demandKnown }),
		HeldCores:     column(func(p *point) (int, bool) { return p.held.Cores, true }),
		HeldNodes:     column(func(p *point) (int, bool) { return p.held.Nodes, true }),
		ArrivingCores: column(func(p *point) (int, bool) { return p.arriving.Cores, true }),
		ArrivingNodes: column(func(p *point) (int, bool) { return p.arriving.Nodes, true }),
		IdleCores:     column(func(p *point) (int, bool) { return p.idle.Cores, true }),
		IdleNodes:     column(func(p *point) (int, bool) { return p.idle.Nodes, true }),
	}
}
