package slurm

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// jobID is a job, a task of an array (12_3) or a part of a heterogeneous job (12+1).
var jobID = regexp.MustCompile(`^(\d{1,10})(?:([_+])(\d{1,10})|_\[.*\])?$`)

// FindJob implements [hpcclient.JobFinder]. The id of an array or of a heterogeneous job stands for all of it.
func (c *Client) FindJob(_ context.Context, id string) (report hpcclient.JobReport, err error) {
	queue, s := c.lastQueue.Load(), c.lastSite.Load()
	if queue.err != nil || s == nil {
		return report, errors.New("the queue could not be read")
	}
	isMeant := jobsNamed(id)
	for i := range queue.records {
		switch job := &queue.records[i]; {
		case !isMeant(job):
		case job.pending():
			report.Reason = reasonWord.FindString(job.Reason)
		case !slices.Contains(report.RunsOn, job.Nodes):
			report.RunsOn = append(report.RunsOn, job.Nodes)
		}
	}
	report.Demand = demandOf(queue.records, *s, func(job *jobRecord) bool { return isMeant(job) && job.pending() })
	if len(report.RunsOn)+len(report.Demand) == 0 {
		return report, hpcclient.ErrNoSuchJob
	}
	return report, nil
}

func jobsNamed(id string) func(*jobRecord) bool {
	parts := jobID.FindStringSubmatch(id)
	if parts == nil {
		return func(*jobRecord) bool { return false }
	}
	// The form allows only digits, and an index that is left out is not used.
	whole, _ := strconv.ParseInt(parts[1], 10, 64)
	index, _ := strconv.ParseInt(parts[3], 10, 64)
	first, part := number(whole), number(index)
	return func(job *jobRecord) bool {
		switch {
		case first == 0:
			return false
		case parts[2] == "+":
			return job.HetID == first && job.ID == first+part
		case parts[2] == "_" && job.ArrayTasks != "":
			return job.ArrayID == first && hasTask(job.ArrayTasks, int(index))
		case parts[2] == "_":
			return job.ArrayID == first && job.ArrayTask == part
		}
		return job.ID == first || job.ArrayID == first || job.HetID == first
	}
}
