package head

import (
	"errors"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Job asks for cores, sockets or whole nodes: one of the three, as in HPC Pack.
type Job struct {
	Cores    int           `json:"cores,omitempty"`
	Nodes    int           `json:"nodes,omitempty"`
	Sockets  int           `json:"sockets,omitempty"`
	Group    string        `json:"group,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"` // 0 = until it is finished
}

// Check says what is wrong with the job, if anything.
func (j Job) Check() error {
	amounts := []int{j.Cores, j.Nodes, j.Sockets}
	slices.Sort(amounts)
	if amounts[0] != 0 || amounts[1] != 0 || amounts[2] == 0 {
		return errors.New("a job needs a positive number of exactly one of cores, nodes and sockets")
	}
	if j.Duration < 0 {
		return errors.New("a job's duration cannot be negative")
	}
	return nil
}

// JobState is where a job is in its life.
type JobState string

// The states of a job.
const (
	Queued   JobState = "Queued"
	Running  JobState = "Running"
	Finished JobState = "Finished"
	Canceled JobState = "Canceled" // finished while it was not running
)

// JobStatus is what has become of a job.
type JobStatus struct {
	ID        int       `json:"id"`
	Job       Job       `json:"job"`
	State     JobState  `json:"state"`
	Nodes     []string  `json:"nodes,omitempty"` // of its latest run
	Submitted time.Time `json:"submitted"`
	Started   time.Time `json:"started,omitzero"` // its latest run
	Ended     time.Time `json:"ended,omitzero"`
	Lost      int       `json:"lost"` // times it lost a node and was queued again
}

type job struct {
	JobStatus
	slots  []slot
	finish *world.Timer
}

// Submit queues a job that has passed Check, and returns its id.
func (h *Head) Submit(spec Job) int {
	j := &job{JobStatus: JobStatus{ID: len(h.jobs) + 1, Job: spec, Submitted: time.Now()}}
	h.jobs = append(h.jobs, j)
	h.enqueue(j)
	return j.ID
}

// Job looks a job up.
func (h *Head) Job(id int) (JobStatus, bool) {
	if id < 1 || id > len(h.jobs) {
		return JobStatus{}, false
	}
	return h.jobs[id-1].JobStatus, true
}

// Finish ends a job, if there is one with that id.
func (h *Head) Finish(id int) {
	if status, ok := h.Job(id); !ok || !status.Ended.IsZero() {
		return
	}
	j := h.jobs[id-1]
	if j.Ended = time.Now(); j.State == Running {
		j.State = Finished
		h.vacate(j)
		return
	}
	j.State = Canceled
	place := h.placeInQueue(j)
	h.queue = slices.Delete(h.queue, place, place+1)
	h.countDemand(j.Job, -1)
}

func (h *Head) placeInQueue(j *job) int {
	place, _ := slices.BinarySearchFunc(h.queue, j.ID, func(other *job, id int) int { return other.ID - id })
	return place
}

func (h *Head) enqueue(j *job) {
	j.State = Queued
	h.queue = slices.Insert(h.queue, h.placeInQueue(j), j)
	h.countDemand(j.Job, 1)
}

func (h *Head) requeue(j *job) {
	j.Lost++
	h.vacate(j)
	h.enqueue(j)
}

// requestPass has the queue looked at once, after all that is happening now.
func (h *Head) requestPass() {
	if !h.passing.Pending() {
		h.passing = h.world.After(0, h.pass)
	}
}

// pass starts, oldest first, every job that fits.
func (h *Head) pass() {
	all := h.capacityOf("")
	waiting, seen := 0, 0
	for ; seen < len(h.queue) && all.free.cores > 0; seen++ {
		j := h.queue[seen]
		if slots := h.capacityOf(j.Job.Group).place(j.Job); slots != nil {
			h.countDemand(j.Job, -1)
			h.run(j, slots)
		} else {
			h.queue[waiting] = j
			waiting++
		}
	}
	h.queue = slices.Delete(h.queue, waiting, seen)
	h.rememberDemand()
}

func (h *Head) run(j *job, slots []slot) {
	j.State, j.Started, j.slots, j.Nodes = Running, time.Now(), slots, nil
	for _, s := range slots {
		h.change(s.node.machine, func() { s.node.usedCores += s.cores })
		s.node.jobs = append(s.node.jobs, j)
		j.Nodes = append(j.Nodes, s.node.name)
	}
	if j.Job.Duration > 0 {
		j.finish = h.world.After(j.Job.Duration, func() { h.Finish(j.ID) })
	}
}

func (h *Head) vacate(j *job) {
	j.finish.Stop()
	for _, s := range j.slots {
		h.change(s.node.machine, func() { s.node.usedCores -= s.cores })
		s.node.jobs = slices.DeleteFunc(s.node.jobs, func(other *job) bool { return other == j })
		h.proceed(s.node) // a drain may have been waiting for this
	}
	j.slots = nil
}
