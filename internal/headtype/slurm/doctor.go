package slurm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

const newToken = "write the output of 'scontrol token username=USER lifespan=SECONDS' to --head-token-file"

// exam is what doctor's checks look at.
type exam struct {
	*config.Settings
	client *slurm.Client
	// machines are the lender's, and none if it does not list them.
	machines []grow.Offer
}

func (s exam) suite(settings *config.Settings, _ time.Time) diagnosis.Suite {
	s.Settings = settings
	return diagnosis.Suite{
		Checks: []diagnosis.Check{s.checkSlurm},
		Reminders: []diagnosis.Finding{
			diagnosis.About("cgroups", "").Unchecked("whether slurmd can set up its cgroups on the machines, from within the node script's PID namespace").
				WithMend("in cgroup.conf, look for: IgnoreSystemd=yes; or, where no plugin uses cgroups and Slurm is as new as 24.11, CgroupPlugin=disabled"),
			diagnosis.About("node-sets", "").Unchecked("whether each partition's node set selects its pool's feature, which Slurm does not show").
				WithMend("in slurm.conf, look for: NodeSet=SET Feature=PARTITION"),
		},
	}
}

func (s exam) checkSlurm(ctx context.Context) []diagnosis.Finding {
	survey, err := s.client.Survey(ctx)
	if survey.User == "" {
		return []diagnosis.Finding{diagnosis.About("head-token", "").Fail("%v", err).WithMend(newToken)}
	}
	var found []diagnosis.Finding
	about := diagnosis.About("head-api", s.HeadURLs[0])
	if err != nil {
		return append(found, about.Fail("%v", err).
			WithMend("check that slurmrestd runs there with -a rest_auth/jwt, that slurmctld runs with AuthAltTypes=auth/jwt, and that the token is this cluster's"))
	}
	found = append(found, about.OK("Slurm %s answers in %s", survey.Release, survey.APIVersion))
	found = append(found, s.checkPartitions(survey)...)

	layout, layoutErr := s.client.Layout(ctx)
	settings, err := s.client.Settings(ctx)
	// This comes last, since a lender that hangs uses up the time. Its own checks report its error.
	s.machines, _ = s.Lender.Machines(ctx)
	nodes := layout.Nodes
	if layoutErr != nil {
		found = append(found, diagnosis.About("placeholders", "").Unchecked("whether Slurm accepts jobs while nothing is borrowed: %v", layoutErr).
			WithMend("in slurm.conf, look for nodes with State=FUTURE for each shape of machine"))
	} else {
		var placeholders []diagnosis.Finding
		placeholders, nodes = s.checkPlaceholders(survey.Release, nodes)
		found = slices.Concat(found, s.checkNodeSets(layout), placeholders)
	}

	about = diagnosis.About("scontrol", "")
	const install = "install Slurm's client programs and slurm.conf on this machine, or give --scontrol"
	switch {
	case err != nil && survey.NeedsScontrol:
		return append(found, about.Fail("%s cannot change nodes, and scontrol does not work here: %v", survey.APIVersion, err).WithMend(install))
	case err != nil:
		return append(found, about.Unchecked("slurm.conf's settings, which only scontrol shows: %v", err).
			WithMend(install+"; deadlines aside, only doctor needs them. Or see that slurm.conf has at least these").WithLines(s.neededLines(survey, len(nodes))...),
			deadlines.Unchecked("they cannot be kept from this machine, since scontrol does not work here: %s", drainedInstead).WithMend(install))
	}
	return slices.Concat(found, []diagnosis.Finding{about.OK("it reaches slurmctld")}, s.checkSlurmConf(survey, settings, len(nodes)),
		[]diagnosis.Finding{checkDeadlines(survey.User, settings)})
}

const drainedInstead = "a node that must leave is drained, and takes no short jobs meanwhile"

var deadlines = diagnosis.About("deadlines", "")

// checkDeadlines is for a working scontrol. Only to make a reservation would show an administrator's rights.
func checkDeadlines(user string, settings slurm.Settings) diagnosis.Finding {
	if !isPrivileged(user, settings) {
		return deadlines.Unchecked("whether %s may make reservations; if not, %s", user, drainedInstead).
			WithMend("use a token of %s, or of an administrator", settings.SlurmUser)
	}
	return deadlines.OK("they can be kept: a node that must leave still takes jobs that end in time")
}

// partitions returns those that the pools' nodes join, as the settings spell them.
func (s exam) partitions() []string {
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

func (s exam) checkPartitions(survey slurm.Survey) []diagnosis.Finding {
	var found []diagnosis.Finding
	for _, name := range s.partitions() {
		about := diagnosis.About("partition", name)
		switch open, exists := anyCase(survey.PartitionOpen, name); {
		case !exists:
			found = append(found, about.Fail("Slurm has no such partition, among its %d", len(survey.PartitionOpen)).
				Naming(slices.Collect(maps.Keys(survey.PartitionOpen))).
				WithMend("correct --partition, or add these to slurm.conf"+thenRestart).
				WithLines(nodeSetLine(name), fmt.Sprintf("PartitionName=%[1]s Nodes=%[1]s-nodes State=UP", name)))
		case !open:
			found = append(found, about.Warn("it is down or inactive, so its jobs borrow nothing").WithMend("run: scontrol update PartitionName=%s State=UP", name))
		default:
			found = append(found, about.OK("it exists, and starts jobs"))
		}
	}
	return found
}
