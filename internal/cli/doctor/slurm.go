package doctor

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/slurm"
)

const (
	// tokenNotice leaves a working day to set up the token's renewal.
	tokenNotice = 24 * time.Hour
	newToken    = "write the output of 'scontrol token username=USER lifespan=SECONDS' to --head-token-file"
)

func slurmProduct(s site, client *slurm.Client) product {
	return product{
		checks: []check{func(ctx context.Context) []Finding { return s.checkSlurm(ctx, client) }},
		reminders: []Finding{
			topic{check: "node-sets"}.unchecked("whether each partition's node set selects its pool's feature, which Slurm does not show").
				mend("in slurm.conf, look for: NodeSet=SET Feature=PARTITION"),
			topic{check: "placeholders"}.unchecked("whether Slurm queues a job that asks for features, GPUs or memory that no present node has; a rejected job makes no demand").
				mend("in slurm.conf, declare one node with State=FUTURE for each shape of machine"),
		},
	}
}

func (s site) checkSlurm(ctx context.Context, client *slurm.Client) []Finding {
	survey, err := client.Survey(ctx)
	if survey.User == "" {
		return []Finding{topic{check: "head-token"}.fail("%v", err).mend(newToken)}
	}
	found := []Finding{s.tokenValidity(survey)}
	about := topic{"head-api", s.HeadURLs[0]}
	if err != nil {
		return append(found, about.fail("%v", err).
			mend("check that slurmrestd runs there with -a rest_auth/jwt, that slurmctld runs with AuthAltTypes=auth/jwt, and that the token is this cluster's"))
	}
	found = append(found, about.ok("Slurm %s answers in %s", survey.Release, survey.APIVersion))
	found = append(found, s.checkPartitions(survey)...)

	settings, err := client.Settings(ctx)
	about = topic{check: "scontrol"}
	const install = "install Slurm's client programs and slurm.conf on this machine, or give --scontrol"
	switch {
	case err != nil && survey.NeedsScontrol:
		return append(found, about.fail("%s cannot change nodes, and scontrol does not work here: %v", survey.APIVersion, err).mend(install))
	case err != nil:
		return append(found, about.unchecked("slurm.conf's settings, which only scontrol shows: %v", err).mend(install+"; only doctor needs them"))
	}
	return slices.Concat(found, []Finding{about.ok("it reaches slurmctld")}, s.checkSlurmConf(survey, settings))
}

func (s site) tokenValidity(survey slurm.Survey) Finding {
	about, end := topic{"head-token", survey.User}, survey.TokenExpires.Format(time.RFC3339)
	switch left := survey.TokenExpires.Sub(s.now); {
	case survey.TokenExpires.IsZero():
		return about.ok("it names no expiry")
	case left <= 0:
		return about.fail("it expired at %s", end).mend(newToken)
	case left < tokenNotice:
		return about.warn("it expires at %s, and nothing is borrowed or returned after that", end).
			mend("nothing if a timer renews it; otherwise " + newToken)
	}
	return about.ok("it is valid until %s", end)
}

// partitions returns those that the pools' nodes join, as the settings spell them.
func (s site) partitions() []string {
	var names []string
	for _, pool := range s.Policy.Pools {
		if name := s.Setups[pool.Name].Partition; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// anyCase looks up a partition as the controller does, which folds case.
func anyCase[Value any](byName map[string]Value, name string) (value Value, found bool) {
	if value, found = byName[name]; found {
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		if strings.EqualFold(key, name) {
			return byName[key], true
		}
	}
	return value, false
}

func (s site) checkPartitions(survey slurm.Survey) []Finding {
	var found []Finding
	for _, name := range s.partitions() {
		about := topic{"partition", name}
		switch open, exists := anyCase(survey.PartitionOpen, name); {
		case !exists:
			found = append(found, about.fail("Slurm has no such partition, among its %d", len(survey.PartitionOpen)).
				naming(slices.Collect(maps.Keys(survey.PartitionOpen))).
				mend("correct --partition, or add to slurm.conf: NodeSet=%[1]s-nodes Feature=%[1]s, and PartitionName=%[1]s Nodes=%[1]s-nodes", name))
		case !open:
			found = append(found, about.warn("it is down or inactive, so its jobs borrow nothing").mend("run: scontrol update PartitionName=%s State=UP", name))
		default:
			found = append(found, about.ok("it exists, and starts jobs"))
		}
	}
	return found
}
