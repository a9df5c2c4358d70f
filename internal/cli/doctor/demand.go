package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// checkDemand reads the demand as the controller would, from whichever head answers.
func (s site) checkDemand(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("demand", "")
	demand, err := s.Head.Demand(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Fail("no head gives it, so nothing would be borrowed: %v", err).WithMend("mend the head's findings above")}
	}
	var wanting, unserved []string
	for _, key := range slices.Sorted(maps.Keys(demand)) {
		d := demand[key]
		if d.Cores+d.Nodes+d.Sockets == 0 && len(d.Jobs) == 0 {
			continue
		}
		if slices.ContainsFunc(s.Policy.Pools, func(p grow.Pool) bool { return slices.Contains(p.DemandKeys, key) }) {
			wanting = append(wanting, key)
		} else {
			unserved = append(unserved, key)
		}
	}
	var found []diagnosis.Finding
	if len(wanting) > 0 {
		found = append(found, about.OK("jobs wait under %s that a pool serves", units.Counted(len(wanting), "key")).Naming(wanting))
	}
	if len(unserved) > 0 {
		found = append(found, about.Warn("jobs wait under %s that no pool serves", units.Counted(len(unserved), "key")).Naming(unserved).
			WithMend("add a pool for each, or add the key to a pool's demand_keys"))
	}
	if found == nil {
		return []diagnosis.Finding{about.OK("none now; run this again with a job queued to see that a pool serves it")}
	}
	return found
}
