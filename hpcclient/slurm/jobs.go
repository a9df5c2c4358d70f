package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// jobRecord is kept small, since two copies of a long queue are in memory while it is read again.
type jobRecord struct {
	jobCourse
	// Jobs that ask for the same share one.
	*jobRequest
}

// jobCourse is what differs from one job to the next.
type jobCourse struct {
	ID     number   `json:"job_id"`
	State  wordList `json:"job_state"`
	Reason string   `json:"state_reason"`
	Nodes  string   `json:"nodes"`
	// Allocated still counts the nodes that a completing job has left.
	Allocated string `json:"tres_alloc_str"`

	Priority     number `json:"priority"`
	Dependency   string `json:"dependency"`
	EligibleTime number `json:"eligible_time"`
	StartTime    number `json:"start_time"`
	EndTime      number `json:"end_time"`

	// An array's tasks are one record, with ArrayTasks, until each is started.
	ArrayID    number `json:"array_job_id"`
	ArrayTask  number `json:"array_task_id"`
	ArrayTasks string `json:"array_task_string"`
	// HetID is shared by the parts of a heterogeneous job.
	HetID number `json:"het_job_id"`
}

type jobRequest struct {
	Partitions    wordList  `json:"partition"`
	Reservation   string    `json:"resv_name"`
	TimeLimit     timeLimit `json:"time_limit"`
	TimeMinimum   number    `json:"time_minimum"`
	ArrayThrottle number    `json:"array_max_tasks"`

	CPUs          number   `json:"cpus"`
	CPUsPerNode   number   `json:"minimum_cpus_per_node"`
	CPUsPerTask   number   `json:"cpus_per_task"`
	Tasks         number   `json:"tasks"`
	TasksPerNode  number   `json:"tasks_per_node"`
	NodeCount     number   `json:"node_count"`
	MaxNodes      number   `json:"max_nodes"`
	MemoryPerNode number   `json:"memory_per_node"`
	MemoryPerCPU  number   `json:"memory_per_cpu"`
	DiskPerNode   number   `json:"minimum_tmp_disk_per_node"`
	Shared        wordList `json:"shared"`
	Flags         wordList `json:"flags"`
	RequiredNodes string   `json:"required_nodes"`
	ExcludedNodes string   `json:"excluded_nodes"`
	Features      string   `json:"features"`
	Licenses      string   `json:"licenses"`

	Requested    string `json:"tres_req_str"`
	PerJob       string `json:"tres_per_job"`
	PerNode      string `json:"tres_per_node"`
	PerSocket    string `json:"tres_per_socket"`
	PerTask      string `json:"tres_per_task"`
	CPUsPerGPU   string `json:"cpus_per_tres"`
	MemoryPerGPU string `json:"memory_per_tres"`
}

func (j *jobRecord) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	j.jobRequest = new(jobRequest)
	// This type has the same fields, and not this method.
	type fields jobRecord
	return json.UnmarshalDecode(stream, (*fields)(j))
}

// shareRequests returns a function that gives each job the first request that was equal to its own.
func shareRequests() func(jobRecord) jobRecord {
	seen := map[jobRequest]*jobRequest{}
	return func(j jobRecord) jobRecord {
		if first := seen[*j.jobRequest]; first != nil {
			j.jobRequest = first
		} else {
			seen[*j.jobRequest] = j.jobRequest
		}
		return j
	}
}

func (j jobRecord) admit() (bool, error) {
	switch {
	case j.ID == 0 || j.State == "":
		return false, errors.New("has no job_id or no job_state")
	case j.pending() && (j.Partitions == "" || j.Reason == ""):
		return false, errors.New("has no partition or no state_reason")
	}
	return j.pending() || j.holdsNodes(), nil
}

// pending knows the flags that are shown in place of that state up to v0.0.39. The first two outlast its release.
func (j jobRecord) pending() bool {
	return j.State.has("PENDING") || j.State == "REQUEUE_HOLD" || j.State == "RESV_DEL_HOLD" || j.State == "SPECIAL_EXIT"
}

// started lists flags too, for the same reason.
func (j jobRecord) started() bool {
	return j.State.has("RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED", "RESIZING", "SIGNALING")
}

// completing leaves out a job that was requeued, whose times are those of its next run.
func (j *jobRecord) completing() bool { return j.State.has("COMPLETING") && !j.pending() }

func (j *jobRecord) holdsNodes() bool { return j.started() || j.completing() }

// shape is what one run of the job needs in a partition. Its Excluded is not spelt out yet.
func (j jobRecord) shape(p partitionRecord) hpcclient.Job {
	nodes := max(j.fewestNodes(), p.minNodes(), 1)
	shape := hpcclient.Job{
		Nodes:           nodes,
		MaxNodes:        cmp.Or(min(j.MaxNodes.count(), p.maxNodes()), j.MaxNodes.count(), p.maxNodes()),
		MemoryPerCoreMB: j.MemoryPerCPU.count(),
		CoresPerTask:    j.coresPerTask(),
		// Each part of a heterogeneous job gets nodes of its own.
		Exclusive: j.Shared.has("none") || j.takesAllMemory() || j.HetID != 0,
		Excluded:  j.ExcludedNodes,
		Licenses:  j.Licenses,
	}
	perTask := gpus(j.PerTask)
	// A job that asks for a total gets at least one GPU on each of its nodes.
	shape.GPUsPerNode = max(gpus(j.PerNode), gpus(j.PerSocket), product(perTask, max(j.TasksPerNode.count(), 1)), min(gpus(j.PerJob), 1))
	shape.GPUs = max(gpus(j.PerJob), product(perTask, j.Tasks.count()), product(nodes, shape.GPUsPerNode))
	shape.CoresPerNode = max(j.CPUsPerNode.count(), product(shape.GPUsPerNode, gpus(j.CPUsPerGPU)), 1)
	shape.MemoryPerNodeMB = max(j.MemoryPerNode.count(), product(shape.GPUsPerNode, gpus(j.MemoryPerGPU)))
	// Slurm's own figure may be for one node only.
	shape.Cores = max(j.CPUs.count(), product(nodes, shape.CoresPerNode), product(shape.GPUs, gpus(j.CPUsPerGPU)))
	return shape
}

// remark says why the job waits, as far as Slurm does.
func (j jobRecord) remark() string {
	text := fmt.Sprintf("job %d waits with the reason %s", j.ID, reasonWord.FindString(j.Reason))
	if j.ExcludedNodes != "" {
		text += ", and excludes " + quote(j.ExcludedNodes)
	}
	return text
}

// coresPerTask is 0 for tasks of one core. v0.0.38 leaves out the figure, and only flags that it was given.
func (j jobRecord) coresPerTask() int {
	cores := j.CPUsPerTask.count()
	if cores == 0 && j.Flags.has("JOB_CPUS_SET") && j.Tasks.count() > 0 {
		cores = min(j.CPUs.count()/j.Tasks.count(), j.CPUsPerNode.count())
	}
	if cores == 1 {
		return 0
	}
	return cores
}

// takesAllMemory knows --mem=0, which shows as memory that was asked for but has no amount.
func (j jobRecord) takesAllMemory() bool {
	return j.Flags.has("JOB_MEM_SET", "EXACT_MEMORY_REQUESTED") && j.MemoryPerNode.count() == 0 && j.MemoryPerCPU.count() == 0 && j.MemoryPerGPU == ""
}

var requestForm = regexp.MustCompile(`^cpu=(\d{1,9}),(?:.*,)?node=(\d{1,9})(?:,|$)`)

// fewestNodes distrusts node_count, even above the job's own maximum. That is
// Slurm's guess from the nodes it has, and borrowed ones may be larger.
func (j jobRecord) fewestNodes() int {
	shown := j.NodeCount.count()
	shown = min(shown, cmp.Or(j.MaxNodes.count(), shown))
	asked := requestForm.FindStringSubmatch(j.Requested)
	if asked == nil || j.TasksPerNode.count() > 0 {
		return shown
	}
	// They have nine digits at most.
	cpus, _ := strconv.Atoi(asked[1])
	nodes, _ := strconv.Atoi(asked[2])
	if cpus < j.CPUs.count() {
		// The job has grown by `scontrol update`, which may leave the request as it was.
		return shown
	}
	return min(nodes, shown)
}
