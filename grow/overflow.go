package grow

import (
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A job that could start under several demand keys is the first one's. If that
// pool cannot get machines for it, the job is the next one's too, and so on.

// withOverflow returns the demand with such jobs added under their further keys.
func (s *sizer) withOverflow(byKey map[string]hpcclient.Demand) map[string]hpcclient.Demand {
	all, lacking := maps.Clone(byKey), map[*pool]map[jobShape]int{}
	for key, demand := range all {
		// The head's own lists must not be written to.
		demand.Jobs = slices.Clip(demand.Jobs)
		all[key] = demand
	}
	for _, first := range sortedKeys(byKey) {
		for _, job := range byKey[first].Jobs {
			for key := first; job.Elsewhere != "" && job.Count > 0; {
				if p := s.policy.poolFor(key); p != nil && shapeOf(job).fits(p.bound.Limits) && p.deferral.retryAt.IsZero() {
					if lacking[p] == nil {
						lacking[p] = s.jobsOutOfReach(p)
					}
					job.Count = min(job.Count, lacking[p][shapeOf(job).kind()])
				}
				key, job.Elsewhere, _ = strings.Cut(job.Elsewhere, ",")
				if demand := all[key]; job.Count > 0 {
					demand.Jobs, demand.Licenses = append(demand.Jobs, job), byKey[first].Licenses
					all[key] = demand
				}
			}
		}
	}
	return all
}

func (pl *policy) poolFor(key string) *pool {
	for _, p := range pl.pools {
		if !p.removed && slices.Contains(p.DemandKeys, key) {
			return p
		}
	}
	return nil
}

// jobsOutOfReach counts, by kind, the jobs for which the pool got no machine in the last round and expects none soon.
func (s *sizer) jobsOutOfReach(p *pool) map[jobShape]int {
	counts := map[jobShape]int{}
	if p.getsNoMachine(s.now) {
		for _, job := range p.deficit.queuedLack().jobs {
			counts[job.kind()] += job.Count
		}
	}
	return counts
}
