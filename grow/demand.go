package grow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// shareOutDemand gives each pool its part of the head's last figure.
func (s *sizer) shareOutDemand() {
	rest := s.withOverflow(s.head.demand)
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

	for _, l := range s.policy.leases {
		// Work that is aimed at a lease waits for its nodes.
		if !l.hasEndedAt(s.now) {
			delete(rest, strings.ToLower(l.Group))
		}
	}
	var unserved []string
	var total need
	for _, key := range sortedKeys(rest) {
		if demand, _ := needOf(rest[key], Limits{MaxNodes: Unlimited, MaxCores: Unlimited}, nil); !demand.none() {
			unserved = append(unserved, fmt.Sprintf("%q lacks %s", key, demand))
			total = need{total.cores + demand.cores, total.nodes + demand.nodes, total.sockets + demand.sockets, append(total.jobs, demand.jobs...)}
		}
	}
	s.head.unserved, s.head.unservedAmount = strings.Join(unserved[:min(len(unserved), 10)], "; "), total.amount()
}

func sum(a, b hpcclient.Demand) hpcclient.Demand {
	if b.Licenses != nil {
		a.Licenses = b.Licenses
	}
	return hpcclient.Demand{
		Licenses: a.Licenses,
		Cores:    a.Cores + b.Cores, Nodes: a.Nodes + b.Nodes, Sockets: a.Sockets + b.Sockets,
		Jobs: slices.Concat(a.Jobs, b.Jobs), Upcoming: slices.Concat(a.Upcoming, b.Upcoming),
		Ignored: slices.Concat(a.Ignored, b.Ignored), Remarks: slices.Concat(a.Remarks, b.Remarks),
	}
}

// updateDemand works out the pool's demand from what was reported, its bound and its deferral.
func (s *sizer) updateDemand(p *pool) {
	figure, ignored := needOf(p.reported, p.bound.Limits, p.sizes.largest())
	p.ignored = slices.Concat(p.reported.Ignored, ignored)
	if !figure.equal(p.figure) {
		hasRisen := !p.figure.covers(figure)
		p.figure, p.figureChangedAt = figure, p.figureAskedAt
		if hasRisen || figure.none() {
			p.startComparing()
		}
	}

	p.upcoming = s.upcomingOf(p)
	before := p.demand
	p.demand = p.deferral.apply(figure)
	if p.demand.none() && !before.none() {
		clear(p.pretended)
	}
	for n := range p.arriving.all() {
		if n.State == heartbeat.Running && (!isSettling(n) || p.demand.none() != before.none()) {
			s.lifecycle.wake(n)
		}
	}
}
