package grow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// shareOutDemand gives each pool its part of the head's last figure.
func (s *sizer) shareOutDemand() {
	rest := maps.Clone(s.head.demand)
	for _, p := range s.policy.pools {
		p.reported, p.figureAskedAt = hpcclient.Demand{}, s.head.demandAskedAt
		for _, key := range p.DemandKeys {
			if !p.removed {
				p.reported = sum(p.reported, rest[key])
				delete(rest, key)
			}
		}
		s.updateDemand(p)
	}

	var unserved []string
	for _, key := range sortedKeys(rest) {
		if demand := needOf(rest[key]); !demand.none() {
			unserved = append(unserved, fmt.Sprintf("%q lacks %s", key, demand))
		}
	}
	s.head.unserved = strings.Join(unserved[:min(len(unserved), 10)], "; ")
}

func sum(a, b hpcclient.Demand) hpcclient.Demand {
	return hpcclient.Demand{
		Cores: a.Cores + b.Cores, Nodes: a.Nodes + b.Nodes, Sockets: a.Sockets + b.Sockets,
		Jobs: slices.Concat(a.Jobs, b.Jobs), Ignored: slices.Concat(a.Ignored, b.Ignored),
	}
}

// updateDemand works out the pool's demand from what was reported, its bound and its deferral.
func (s *sizer) updateDemand(p *pool) {
	figure, tooLarge := needOf(p.reported), 0
	figure.jobs = slices.DeleteFunc(figure.jobs, func(job jobShape) bool {
		fits := job.Nodes <= p.bound.MaxNodes && job.Cores <= p.bound.MaxCores
		if !fits {
			tooLarge += job.Count
		}
		return !fits
	})
	for i, job := range figure.jobs {
		figure.jobs[i] = job.within(p.bound.MaxNodes)
	}
	p.ignored = p.reported.Ignored
	if tooLarge > 0 {
		p.ignored = append(slices.Clone(p.ignored), hpcclient.Ignored{Cause: "larger than the pool's maximum", Count: tooLarge})
	}
	if !figure.equal(p.figure) {
		p.figure, p.figureChangedAt = figure, p.figureAskedAt
	}

	before := p.demand
	p.demand = p.deferral.apply(figure)
	if !p.demand.equal(before) {
		p.reconsiderRefusals()
	}
	for n := range p.arriving.all() {
		if n.State == heartbeat.Running && (!isSettling(n) || p.demand.none() != before.none()) {
			s.lifecycle.wake(n)
		}
	}
}
