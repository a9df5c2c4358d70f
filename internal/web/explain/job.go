package explain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const longestJobID = 80

// JobUnknown explains the pools in place of a job of which the head says nothing.
func (v View) JobUnknown(id string, cause error) []Section {
	s := newSection("job", plain.Cut(id, longestJobID))
	s.says(Waiting, "Nothing is known of job %s, because %s", s.Name, cause)
	if errors.Is(cause, hpcclient.ErrNoJobs) {
		s.fact("It gives only the sum that each group's jobs lack, so this job is part of its group's demand")
	}
	sections := []Section{s}
	for _, p := range v.Pools {
		sections = append(sections, v.pool(p))
	}
	return v.withTrouble(sections...)
}

// Job explains each part of a job, and then the pools that lack machines for it.
func (v View) Job(id string, report hpcclient.JobReport, parts []grow.JobStatus) (sections []Section) {
	id = plain.Cut(id, longestJobID)
	if len(report.RunsOn) > 0 {
		s := newSection("job", id)
		s.says(OK, "Job %s is running on %s", id, firstFew(report.RunsOn))
		sections = append(sections, s)
	}
	var pools []Section
	for _, part := range parts {
		s := newSection("job", id)
		p, _ := FindPool(v.Status, part.Pool)
		s.Pool = part.Pool
		if v.describeJob(&s, part, p) && !slices.ContainsFunc(pools, func(s Section) bool { return s.Name == p.Name }) {
			pools = append(pools, v.pool(p))
		}
		if part.Cores > 0 {
			s.fact("It needs %s", describeShape(part.Job))
		}
		if part.Count > 1 {
			s.fact("That holds for %d of its tasks", part.Count)
		}
		if report.Reason != "" && report.Reason != "None" {
			s.fact("The head's own reason is %s", report.Reason)
		}
		sections = append(sections, s)
	}
	return v.withTrouble(append(sections, pools...)...)
}

// describeJob reports whether the rest of the answer lies with the pool.
func (v View) describeJob(s *Section, job grow.JobStatus, p grow.PoolStatus) (seePool bool) {
	counts := fmt.Sprintf("Job %s counts as demand in pool %s", s.Name, p.Name)
	switch {
	case job.Pool == "":
		s.says(Attention, "Job %s borrows nothing, because no pool serves %s", s.Name, job.Key)
		s.remedy(v.remedy(grow.ReasonUnservedDemand, names{}))
	case !job.BorrowsAt.IsZero():
		s.says(OK, "Job %s may start %s, and pool %s borrows for it %s", s.Name, v.ahead(job.StartsAt), p.Name, v.ahead(job.BorrowsAt))
	case !job.StartsAt.IsZero():
		s.says(OK, "Job %s waits for other jobs, which end by %s; shortly before, pool %s keeps idle nodes for it", s.Name, v.clock(job.StartsAt), p.Name)
	case job.Cause != "":
		s.says(Waiting, "Job %s is no demand for pool %s, because it is %s", s.Name, p.Name, job.Cause)
		s.remedy(mendOf(job.Cause))
	case job.Largest.Cores > 0:
		s.says(Attention, "%s, but fits no machine that the pool has seen", counts)
		s.fact("%s", describeMisfit(s.Name, job))
		s.remedy(v.remedy(grow.ReasonFitsNoJob, names{}))
	case job.Alike == 0 && !p.DeferredUntil.IsZero():
		s.says(Attention, "%s, but did not start on the nodes that were borrowed for it; the pool tries again %s", counts, v.ahead(p.DeferredUntil))
		s.remedy(v.remedy(grow.ReasonNodesUnused, names{}))
	case job.Alike == 0:
		s.says(Waiting, "%s from the next poll on", counts)
	case job.Lacking >= job.Alike:
		s.says(Waiting, "%s, which still lacks machines for it", counts)
		v.describeArrivals(s, job, p)
		return true
	case job.Lacking > 0:
		s.says(Waiting, "%s, which has machines for %d of the %d jobs like it; the head decides which go first", counts, job.Alike-job.Lacking, job.Alike)
		v.describeArrivals(s, job, p)
		return true
	case p.Arriving.Nodes > 0:
		s.says(Waiting, "%s, and its machines are on their way", counts)
		v.describeArrivals(s, job, p)
	default:
		s.says(Waiting, "%s, which has the nodes for it, and waits for the head to start it", counts)
		return p.TopUps > 0
	}
	return false
}

func (v View) describeArrivals(s *Section, job grow.JobStatus, p grow.PoolStatus) {
	switch nodes := units.Counted(p.Arriving.Nodes, "node"); {
	case p.Arriving.Nodes == 0:
	case job.ReadyAt.IsZero():
		s.fact("The pool is setting up %s; none has joined before, so it cannot say how long that takes", nodes)
	case job.ReadyAt.After(v.Time):
		s.fact("The pool is setting up %s, which should be ready %s", nodes, v.ahead(job.ReadyAt))
	default:
		s.fact("The pool is setting up %s, which takes longer than the usual %s", nodes, units.Span(p.JoinTime))
	}
}

func memory(megabytes int) string {
	if megabytes < 1024 {
		return fmt.Sprintf("%d MB", megabytes)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(megabytes)/1024), ".0") + " GB"
}

func describeShape(job hpcclient.Job) string {
	parts := []string{units.Counted(job.Cores, "core"), units.UnlessZero(job.GPUs, "GPU")}
	if job.MemoryPerNodeMB > 0 {
		parts = append(parts, memory(job.MemoryPerNodeMB)+" a node")
	}
	if job.MemoryPerCoreMB > 0 {
		parts = append(parts, memory(job.MemoryPerCoreMB)+" a core")
	}
	where := units.Counted(max(job.Nodes, 1), "node")
	if job.MaxNodes == 0 || job.MaxNodes > job.Nodes {
		where = "at least " + where
	}
	if job.Exclusive {
		where += " of its own"
	}
	return plain.Join(", with the licenses ", listed(parts...)+", on "+where, job.Licenses)
}

// describeMisfit names the one thing that no machine has enough of, if there is one.
func describeMisfit(id string, job grow.JobStatus) string {
	cores, largest := max(job.CoresPerNode, job.CoresPerTask, 1), job.Largest
	if job.MaxNodes > 0 {
		cores = max(cores, (job.Cores+job.MaxNodes-1)/job.MaxNodes)
	}
	needs, has := describeShape(job.Job), "no machine has all of that"
	switch megabytes := max(job.MemoryPerNodeMB, cores*job.MemoryPerCoreMB); {
	case megabytes > largest.MemoryMB:
		needs, has = memory(megabytes), "the largest machine has "+memory(largest.MemoryMB)
	case job.GPUsPerNode > largest.GPUs:
		needs, has = units.Counted(job.GPUsPerNode, "GPU")+" on a node", fmt.Sprint("the largest machine has ", largest.GPUs)
	case cores > largest.Cores:
		needs, has = units.Counted(cores, "core")+" on a node", fmt.Sprint("the largest machine has ", largest.Cores)
	}
	return fmt.Sprintf("%s needs %s; %s", strings.TrimSpace(plain.Join(" ", "Job", id)), needs, has)
}

// mends go by a word of the cause, since each head has causes of its own.
var mends = [][2]string{
	{"maximum", "Raise --max-nodes or --max-cores, or have the job ask for less."},
	{"held", "Release the job on the head."},
	{"dependent", "Wait for the jobs that it depends on, or change its dependency."},
	{"licenses", "Wait for the jobs that hold the licenses, or have it ask for fewer."},
	{"features", "Have it ask only for features that the pool's nodes get, or add the feature to the pool."},
	{"partition", "Change the job or the partition on the head."},
	{"further back", "Nothing to do: it counts once the jobs ahead of it have started."},
}

func mendOf(cause string) string {
	for _, mend := range mends {
		if strings.Contains(cause, mend[0]) {
			return mend[1]
		}
	}
	return "More machines would not start such a job: see to its cause on the head."
}
