package slurm

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	// queueShelfLife bounds the harm of a change that no node's record shows, as to a time limit. A long queue is read within it.
	queueShelfLife = 15 * time.Minute
	// unlimitedMinutes is the limit that Slurm may give a job without one when it starts.
	unlimitedMinutes = 365 * 24 * 60
)

// load is what a list of jobs has on one node.
type load struct {
	jobs []hpcclient.RunningJob
	// cpus takes each job to be spread evenly.
	cpus int
}

// runningJobs returns, by name, the jobs of the busy nodes for which all are known. It goes by the queue as it
// was last read, as long as a node's record shows no start or end since. Otherwise it reads a short queue again.
func (c *Client) runningJobs(ctx context.Context, busy []nodeRecord) map[string]load {
	queue := queueView{queueCopy: c.lastQueue.Load()}
	if len(busy) == 0 || queue.err != nil {
		return nil
	}
	skew := c.skew(ctx)
	loads := loadsOf(queue.atWork, busy, skew)
	now, _ := c.headTime(ctx)
	for _, n := range busy {
		l := loads[n.Name]
		if now.Sub(queue.since) > queueShelfLife || !queue.shows(n.LastBusy) || l.jobs == nil || n.AllocCPUs == nil || n.AllocCPUs.count() != l.cpus {
			delete(loads, n.Name)
		}
	}
	if len(loads) < len(busy) {
		if queue = c.queueIfCheap(ctx); queue.fresh {
			return loadsOf(queue.atWork, busy, skew)
		}
	}
	return loads
}

// loadsOf is empty if a job could be anywhere.
func loadsOf(jobs []jobRecord, nodes []nodeRecord, skew time.Duration) map[string]load {
	loads := make(map[string]load, len(nodes))
	for _, n := range nodes {
		loads[n.Name] = load{}
	}
	wholes := heterogeneousJobs(jobs, skew)
	for i := range jobs {
		job := &jobs[i]
		if !job.holdsNodes() {
			continue
		}
		names, err := expandHosts(job.Nodes)
		if err != nil {
			return nil
		}
		running := wholes[job.HetID]
		for _, name := range names {
			l, wanted := loads[name]
			if !wanted {
				continue
			}
			if running.ID == "" {
				running = job.running(skew)
			}
			if job.HetID == 0 || !slices.Contains(l.jobs, running) {
				l.jobs = append(l.jobs, running)
			}
			if !job.State.has("SUSPENDED", "COMPLETING") {
				l.cpus = sum(l.cpus, job.CPUs.count()/len(names))
			}
			loads[name] = l
		}
	}
	return loads
}

// heterogeneousJobs makes one job of each one's parts, since they are lost together.
func heterogeneousJobs(jobs []jobRecord, skew time.Duration) map[number]hpcclient.RunningJob {
	wholes := map[number]hpcclient.RunningJob{}
	for i := range jobs {
		if jobs[i].HetID == 0 || !jobs[i].holdsNodes() {
			continue
		}
		whole := jobs[i].running(skew)
		if others, found := wholes[jobs[i].HetID]; found {
			whole.Nodes, whole.Cores = sum(whole.Nodes, others.Nodes), sum(whole.Cores, others.Cores)
			if others.EndsBy.IsZero() || !whole.EndsBy.IsZero() && others.EndsBy.After(whole.EndsBy) {
				whole.EndsBy = others.EndsBy
			}
		}
		wholes[jobs[i].HetID] = whole
	}
	return wholes
}

func (j *jobRecord) running(skew time.Duration) hpcclient.RunningJob {
	return hpcclient.RunningJob{
		ID: j.name(), Nodes: j.NodeCount.count(), Cores: j.CPUs.count(),
		Started: onOurClock(j.StartTime, skew), EndsBy: onOurClock(j.latestEnd(), skew),
	}
}

// name is the one by which scancel takes the whole job.
func (j *jobRecord) name() string {
	text := func(n number) string { return strconv.FormatInt(int64(n), 10) }
	switch {
	case j.HetID != 0:
		return text(j.HetID)
	case j.ArrayID != 0:
		return text(j.ArrayID) + "_" + text(j.ArrayTask)
	}
	return text(j.ID)
}

// latestEnd is 0 if it is not known. It is the start plus the limit, which Slurm moves on by the length
// of each suspension. A completing job has ended already, and its epilog is taken to be short.
func (j *jobRecord) latestEnd() number {
	limit := j.TimeLimit.minutes.count()
	if j.completing() || limit > 0 && limit < unlimitedMinutes && !j.State.has("SUSPENDED") {
		return j.EndTime
	}
	return 0
}
