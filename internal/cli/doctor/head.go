package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// product is what is particular to one kind of head. Each has a file of its own.
// Checks that need only hpcclient.Head, of demand keys and names, serve them all.
type product struct {
	checks []check
	// reminders are Unchecked findings.
	reminders []Finding
}

func (s site) product() product {
	switch client := s.Head.(type) {
	case *hpcpack.Client:
		return hpcPack(s, client)
	case *slurm.Client:
		return slurmProduct(s, client)
	}
	return product{}
}

// checkDemand reads the demand as the controller would, from whichever head answers.
func (s site) checkDemand(ctx context.Context) []Finding {
	about := topic{check: "demand"}
	demand, err := s.Head.Demand(ctx)
	if err != nil {
		return []Finding{about.fail("no head gives it, so nothing would be borrowed: %v", err).mend("mend the head's findings above")}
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
	var found []Finding
	if len(wanting) > 0 {
		found = append(found, about.ok("jobs wait under %s that a pool serves", units.Counted(len(wanting), "key")).naming(wanting))
	}
	if len(unserved) > 0 {
		found = append(found, about.warn("jobs wait under %s that no pool serves", units.Counted(len(unserved), "key")).naming(unserved).
			mend("add a pool for each, or add the key to a pool's demand_keys"))
	}
	if found == nil {
		return []Finding{about.ok("none now; run this again with a job queued to see that a pool serves it")}
	}
	return found
}
