// Package batch runs one command as many Mesos tasks, or as an MPI job, under a
// framework of its own.
//
// One goroutine owns a run. It tracks each task as an attempt, and leaves what to
// launch, and what an attempt's end means, to a plan: independent or mpi. Output
// is read beside it, so a slow agent or a full pipe never delays a kill.
package batch

import (
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// Job is what to run, and where. Its ranks are FirstRank to Size-1.
type Job struct {
	Mesos framework.Config
	// Sandboxes reads the tasks' output. With nil it stays on the agents.
	Sandboxes *framework.SandboxReader

	Size, FirstRank int
	Share           framework.Resources // of each rank
	PerMachine      int                 // ranks on one machine in the whole run; 0 = no limit
	WholeNode       bool
	Machines        grow.Pool // its OS, NodeGroup and Constraints

	Command       framework.Command
	Shell, Expand bool

	Retries      int
	Timeout      time.Duration // 0 = none
	StartTimeout time.Duration
	KillGrace    time.Duration

	MPI *MPI // nil for independent tasks
}

// MPI says how to run MPICH's Hydra.
type MPI struct {
	Mpiexec    string // on this machine
	Proxy      string // on the agents; empty = the path that Mpiexec expects
	Address    string // of this machine, for the agents; empty = by the route to the first
	GatherTime time.Duration
	// TrustNetwork consents to a port with no login that other machines can reach.
	TrustNetwork bool
}

// Outcome is how a run ended.
type Outcome string

// The ways in which a run ends.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed" // a rank did, after its retries
	TimedOut    Outcome = "timed-out"
	Interrupted Outcome = "interrupted"
	// Broken is a fault of the run's own, such as a master or output that cannot be reached.
	Broken Outcome = "error"
)

// Result sums a run up.
type Result struct {
	Outcome   Outcome `json:"outcome"`
	Succeeded int     `json:"succeeded"`
	Failed    []int   `json:"failed_ranks"` // in order
	// ResumeFrom is the lowest rank that has not succeeded, or the job's size.
	ResumeFrom int   `json:"resume_from"`
	Err        error `json:"-"` // says why, unless the run succeeded
}

func (j *Job) ranks() int { return j.Size - j.FirstRank }
