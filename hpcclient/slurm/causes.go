package slurm

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// cause says why more machines would not start a job. It completes "3 jobs are ...".
type cause string

const (
	held            cause = "held"
	dependent       cause = "dependent on other jobs"
	notYetEligible  cause = "not yet eligible"
	overThrottle    cause = "over their array's throttle"
	reserved        cause = "waiting for a reservation"
	unlicensed      cause = "waiting for licenses"
	overQuota       cause = "over an account's or a QOS's limit"
	partitionClosed cause = "in a partition that is down or inactive"
	beyondLimits    cause = "beyond the partition's limits"
	namesNodes      cause = "asking for named nodes"
	lacksFeatures   cause = "asking for features that a newly borrowed node would lack"
	lacksResources  cause = "asking for a generic resource or a GPU model that borrowed nodes lack"
	needsDisk       cause = "asking for temporary disk, which borrowed nodes do not declare"
	unreadableArray cause = "in an array whose task list cannot be read"
)

// reasonCauses is keyed by Slurm's state_reason. An empty cause means that the
// reason does not rule out demand. PartitionConfig, for one, is the usual reason
// in an empty partition.
var reasonCauses = map[string]cause{
	"None": "", "Resources": "", "Priority": "", "SchedDefer": "", "NodeDown": "", "ReqNodeNotAvail": "",
	"PartitionConfig": "", "PartitionNodeLimit": "", "BadConstraints": "", "Constraints": "",
	// These two lag, and the job's own fields tell better.
	"BeginTime": "", "JobArrayTaskLimit": "",

	"JobHeldUser": held, "JobHeldAdmin": held, "JobHoldMaxRequeue": held,
	"Dependency": dependent, "DependencyNeverSatisfied": dependent,
	"Reservation": reserved, "Licenses": unlicensed, "AccountingPolicy": overQuota,
	"PartitionDown": partitionClosed, "PartitionInactive": partitionClosed,
	"PartitionTimeLimit": beyondLimits, "MaxMemPerLimit": beyondLimits, "AccountNotAllowed": beyondLimits,
}

var (
	quotaReason = regexp.MustCompile(`^(Assoc|QOS|Max\w+Per(Account|User))`)
	reasonWord  = regexp.MustCompile(`^\w{0,40}`)
)

// obstacle returns what keeps a job from starting in any partition. It looks at
// the job's fields first, since a lack of nodes hides every other reason.
func (j jobRecord) obstacle(s site) cause {
	reason := reasonWord.FindString(j.Reason)
	stated, known := reasonCauses[reason]
	switch {
	// Slurm itself holds a job that no node fits, and releases it when one joins.
	case j.Priority == 0 && reason != "BadConstraints":
		return held
	case j.Dependency != "":
		return dependent
	// A job that has just been submitted may seem a moment ahead of the clock.
	case int64(j.EligibleTime) > s.now.Add(clockDoubt).Unix(), reason == "BeginTime" && (j.EligibleTime == 0 || int64(j.EligibleTime) > s.now.Unix()):
		return notYetEligible
	case stated == reserved && j.Reservation != "", stated == unlicensed && len(s.licenses) > 0:
		// The lists of these tell better.
		return ""
	case j.Partitions.hasSeveral() && (stated == partitionClosed || stated == beyondLimits):
		// It may be true of another partition only.
		return ""
	case known:
		return stated
	case quotaReason.MatchString(reason):
		return overQuota
	}
	return cause("waiting for a reason other than machines (" + reason + ")")
}

// obstacleIn returns what keeps a job of a shape from starting in a partition.
func (j jobRecord) obstacleIn(p partitionRecord, shape hpcclient.Job) cause {
	switch {
	case p.closed():
		return partitionClosed
	case p.maxMinutes() > 0 && j.leastMinutes() > p.maxMinutes(), shape.MaxNodes > 0 && shape.Nodes > shape.MaxNodes:
		return beyondLimits
	}
	return ""
}

// leastMinutes is the shortest time limit with which the job would start, or 0 for any.
func (j jobRecord) leastMinutes() int {
	// A job without a limit of its own is shown with that of one of its partitions.
	if j.TimeLimit.infinite && j.TimeMinimum.count() == 0 && !j.Partitions.hasSeveral() {
		return largestCount
	}
	return cmp.Or(j.TimeMinimum.count(), j.TimeLimit.minutes.count())
}

// obstacleOn returns what keeps a job off nodes that have the given features.
func (j jobRecord) obstacleOn(features []string) cause {
	if !satisfies(features, j.Features) {
		return lacksFeatures
	}
	if j.DiskPerNode.count() > 0 {
		return needsDisk
	}
	for _, resource := range genericResources(strings.Join([]string{j.PerJob, j.PerNode, j.PerSocket, j.PerTask}, ",")) {
		if resource.count > 0 && (resource.name != "gpu" || resource.model != "" && !slices.Contains(features, resource.model)) {
			return lacksResources
		}
	}
	return ""
}
