package sim

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Job is work for the head's queue. It asks for cores or for whole nodes, and
// starts only when all of it fits.
type Job struct {
	Cores, Nodes int
	Group        string
	// Duration is zero for a job that runs until Finish.
	Duration time.Duration
	// Limit is what the head is told of the duration, if anything.
	Limit time.Duration
	// It starts no sooner than Begin, nor before the job After has ended.
	Begin time.Time
	After *Job

	ID                        int
	Submitted, Started, Ended time.Time
	// Lost counts the times that a node died under the job, which is then queued again.
	Lost int

	shares map[*Entry]int
}

// Running reports whether the job holds cores now.
func (j *Job) Running() bool { return j.shares != nil }

// Submit queues a job.
func (h *Head) Submit(job Job) *Job {
	h.lastJobID++
	job.Submitted, job.ID = h.sim.Now, h.lastJobID
	if job.Begin.After(h.sim.Now) {
		h.sim.at(job.Begin, h.schedule)
	}
	h.Jobs = append(h.Jobs, &job)
	h.schedule()
	return &job
}

// Finish ends a job, or cancels it.
func (h *Head) Finish(job *Job) {
	h.vacate(job)
	job.Ended = h.sim.Now
	h.Jobs = slices.DeleteFunc(h.Jobs, func(other *Job) bool { return other == job })
	h.schedule()
}

func (h *Head) vacate(job *Job) {
	for entry, cores := range job.shares {
		entry.usedCores -= cores
		if entry.usedCores == 0 && entry.Phase == hpcclient.Draining && !entry.Frozen {
			entry.Phase = hpcclient.Offline
		}
	}
	job.shares = nil
}

// doomJobs queues a dead node's jobs again. The head takes a while to notice.
func (h *Head) doomJobs(entry *Entry) {
	for _, job := range h.Jobs {
		if job.shares[entry] == 0 {
			continue
		}
		job.Lost++
		lost := job.Lost
		h.sim.After(h.DeadAfter+h.Mourning, func() {
			if job.Lost == lost && job.Ended.IsZero() {
				h.vacate(job)
				h.schedule()
			}
		})
	}
}

// schedule starts what fits, and works out the demand of what does not.
func (h *Head) schedule() {
	entries := slices.DeleteFunc(inOrder(h.Entries), func(e *Entry) bool {
		return e.foreign || e.Phase != hpcclient.Online || e.Failed || e.Reservation != "" || !e.host.servicesUp
	})
	demand := map[string]hpcclient.Demand{}
	for _, job := range h.Jobs {
		switch key := strings.ToLower(cmp.Or(job.Group, "default")); {
		case job.Running():
		case job.Begin.After(h.sim.Now) || job.After != nil && job.After.Ended.IsZero():
			demand[key] = addUpcoming(demand[key], job)
		case !h.start(job, entries):
			demand[key] = h.addDemand(demand[key], job)
		}
	}
	if h.SubtractsFreeCores {
		for key, lack := range demand {
			demand[key] = lessFree(lack, key, entries)
		}
	}
	h.sim.After(h.DemandLag, func() { h.demand = demand })
}

func (h *Head) addDemand(lack hpcclient.Demand, job *Job) hpcclient.Demand {
	if h.KnowsShapes {
		lack.Jobs = append(lack.Jobs, job.shape())
	} else {
		lack.Cores, lack.Nodes = lack.Cores+float64(job.Cores), lack.Nodes+float64(job.Nodes)
	}
	return lack
}

func (j *Job) shape() hpcclient.Job {
	return hpcclient.Job{Count: 1, Cores: j.Cores, Nodes: j.Nodes, Exclusive: j.Nodes > 0}
}

// endsBy is zero unless the job runs, and has a limit.
func (j *Job) endsBy() time.Time {
	if j.Limit == 0 || !j.Running() {
		return time.Time{}
	}
	return j.Started.Add(j.Limit)
}

func addUpcoming(lack hpcclient.Demand, job *Job) hpcclient.Demand {
	upcoming := hpcclient.Upcoming{Job: job.shape(), At: job.Begin}
	if job.After != nil {
		upcoming.At, upcoming.Dependent = job.After.endsBy(), true
	}
	if !upcoming.At.IsZero() {
		lack.Upcoming = append(lack.Upcoming, upcoming)
	}
	return lack
}

func lessFree(lack hpcclient.Demand, key string, entries []*Entry) hpcclient.Demand {
	for _, entry := range entries {
		switch {
		case !entry.serves(key):
		case lack.Nodes > 0 && entry.usedCores == 0:
			lack.Nodes--
		default:
			lack.Cores = max(0, lack.Cores-float64(entry.host.Cores-entry.usedCores))
		}
	}
	return lack
}

func (e *Entry) serves(group string) bool {
	return group == "" || group == "default" || (&hpcclient.Node{Groups: e.Groups}).InGroups(group)
}

func (h *Head) start(job *Job, entries []*Entry) bool {
	shares, cores, nodes := map[*Entry]int{}, job.Cores, job.Nodes
	for _, entry := range entries {
		free := entry.host.Cores - entry.usedCores
		switch {
		case !entry.serves(job.Group):
		case !entry.Deadline.IsZero() && (job.Limit == 0 || h.sim.Now.Add(job.Limit).After(entry.Deadline)):
		case nodes > 0 && entry.usedCores == 0:
			shares[entry], nodes = free, nodes-1
		case cores > 0 && free > 0:
			shares[entry] = min(free, cores)
			cores -= shares[entry]
		}
	}
	if cores > 0 || nodes > 0 {
		return false
	}
	for entry, share := range shares {
		entry.usedCores += share
	}
	job.shares, job.Started = shares, h.sim.Now
	if lost := job.Lost; job.Duration > 0 {
		h.sim.After(job.Duration, func() {
			if job.Lost == lost && job.Ended.IsZero() {
				h.Finish(job)
			}
		})
	}
	return true
}

func (h *Head) readDemand() (map[string]hpcclient.Demand, error) {
	switch {
	case h.Fault == Errors || h.Fault == DemandFails:
		return nil, errHead
	case h.Fault == EmptyLists:
		return map[string]hpcclient.Demand{}, nil
	case h.FixedDemand != nil:
		return h.FixedDemand, nil
	}
	return h.demand, nil
}
