package page

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Each resolution keeps this many steps, which also bounds a reply.
const stepsKept = 360

var resolutions = [...]time.Duration{time.Second, 10 * time.Second, time.Minute, 4 * time.Minute, retention / stepsKept}

// point is the demand and capacity of one step. Busy and idle need activityKnown.
type point struct {
	demandKnown, activityKnown bool
	demand                     eventlog.Demand
	held, arriving, busy, idle grow.Capacity
}

func (p *point) add(other point) {
	p.demandKnown, p.activityKnown = p.demandKnown && other.demandKnown, p.activityKnown && other.activityKnown
	p.demand.Cores += other.demand.Cores
	p.demand.Nodes += other.demand.Nodes
	p.demand.Sockets += other.demand.Sockets
	p.held, p.arriving = p.held.Plus(other.held), p.arriving.Plus(other.arriving)
	p.busy, p.idle = p.busy.Plus(other.busy), p.idle.Plus(other.idle)
}

// keepPeak lets a short burst of demand or work survive in a long step. Arriving
// and idle are those at the peak of the capacity, as far as the work leaves room for them.
func (p *point) keepPeak(later point) {
	p.demandKnown, p.activityKnown = p.demandKnown || later.demandKnown, p.activityKnown || later.activityKnown
	p.demand.Cores = max(p.demand.Cores, later.demand.Cores)
	p.demand.Nodes = max(p.demand.Nodes, later.demand.Nodes)
	p.demand.Sockets = max(p.demand.Sockets, later.demand.Sockets)
	if later.held.Cores >= p.held.Cores {
		p.arriving, p.idle = later.arriving, later.idle
	}
	p.held, p.busy = largest(p.held, later.held), largest(p.busy, later.busy)
	p.arriving = fitted(p.arriving, p.held, p.busy)
	p.idle = fitted(p.idle, p.held, p.busy.Plus(p.arriving))
}

func largest(a, b grow.Capacity) grow.Capacity {
	return grow.Capacity{Nodes: max(a.Nodes, b.Nodes), Cores: max(a.Cores, b.Cores)}
}

// fitted is as much of a part as fits into the whole beside what is taken.
func fitted(part, whole, taken grow.Capacity) grow.Capacity {
	left := whole.Minus(taken)
	return grow.Capacity{Nodes: min(part.Nodes, left.Nodes), Cores: min(part.Cores, left.Cores)}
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

// record repeats the last figures up to now, unless they are from before unbrokenSince.
func (s *series) record(now time.Time, figures point, unbrokenSince time.Time) {
	if s.beganAt.IsZero() {
		s.beganAt = now
	}
	if !s.recordedAt.Before(unbrokenSince) {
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
	age := now.Sub(s.beganAt.Truncate(time.Second).Add(-time.Second))
	resolution := 0
	for resolutions[resolution]*stepsKept < min(window, age) {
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
	first := last - min(int64((window-1)/length), stepsKept-1)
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
		IdleCores:     column(func(p *point) (int, bool) { return p.idle.Cores, p.activityKnown }),
		IdleNodes:     column(func(p *point) (int, bool) { return p.idle.Nodes, p.activityKnown }),
		BusyCores:     column(func(p *point) (int, bool) { return p.busy.Cores, p.activityKnown }),
		BusyNodes:     column(func(p *point) (int, bool) { return p.busy.Nodes, p.activityKnown }),
	}
}
