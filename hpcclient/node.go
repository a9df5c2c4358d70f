package hpcclient

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// ErrRefused marks the error of a Drain that a working head turned down for a
// name in it, and so surely did not carry out for that name.
var ErrRefused = errors.New("the head refused")

// ErrUnknownName is a refusal that says why, so it cannot be for a node that is drained already.
var ErrUnknownName = fmt.Errorf("%w a name that it does not know", ErrRefused)

// Node is one entry in the head's list of compute nodes.
type Node struct {
	// Name is spelt as the head spells it.
	Name     string
	Phase    Phase
	Health   Health
	Activity Activity
	// Presumed marks a node that is called Idle only because it is out of service
	// and the head may not answer for such nodes.
	Presumed bool
	Groups   []string
	// Size is zero if the head does not say.
	Size Size

	// Fault is the head's own reason for having drained the node, and DrainedFor an administrator's.
	Fault, DrainedFor string
	// Reservation names one that the node is set aside for, now or later.
	Reservation string
	// Referenced is set if something else on the head needs the entry, as a job that names the node does.
	Referenced bool

	// Jobs is empty if the head does not say which a Busy node has. It must not be changed.
	Jobs []RunningJob
	// Deadline is exactly the one of the last [SetDeadline], or zero.
	Deadline time.Time
}

// RunningJob is a job that has started on a node.
type RunningJob struct {
	ID string
	// Nodes and Cores are the whole job's.
	Nodes, Cores int
	Started      time.Time
	// EndsBy is zero for a job without a time limit.
	EndsBy time.Time
}

// Size is what jobs can use of a node.
type Size struct {
	Cores, MemoryMB, GPUs int
	// CoreUnit, if not 0, is the unit in which the head hands out the cores, as where they are threads.
	CoreUnit int
}

// Phase is where a node stands in the head's own life cycle.
type Phase string

// The phases, in the order in which a node passes through them.
const (
	// Missing is the phase of the zero Node, which stands for one that a reply left out.
	Missing Phase = ""
	// Unapproved nodes have contacted the head and wait for Admit.
	Unapproved Phase = "unapproved"
	// Preparing nodes were admitted and are on their way to Offline.
	Preparing Phase = "preparing"
	// Offline nodes take no jobs.
	Offline Phase = "offline"
	// Starting nodes are on their way to Online.
	Starting Phase = "starting"
	// Online nodes take jobs while they are healthy.
	Online Phase = "online"
	// Draining nodes take no new jobs and are on their way to Offline.
	Draining Phase = "draining"
	// Removing nodes are leaving the list.
	Removing Phase = "removing"
	// Rejected nodes were rejected by an administrator, or are in a phase that
	// this package does not know. They must be left alone.
	Rejected Phase = "barred"
)

// Health is the head's opinion of a node.
type Health string

// The zero Health means that the head has no opinion, as during a change of phase.
const (
	Healthy Health = "healthy"
	Failed  Health = "failed"
)

// Activity says whether a node has a job.
type Activity string

// The zero Activity means "not known", and must never be read as Idle.
const (
	Idle Activity = "idle"
	Busy Activity = "busy"
)

// Ready reports whether the head would give the node a job now.
func (n *Node) Ready() bool { return n.Phase == Online && n.Health == Healthy }

// InService reports whether the node is in a phase in which it can have jobs.
func (n *Node) InService() bool {
	return n.Phase == Starting || n.Phase == Online || n.Phase == Draining
}

// Silent reports whether the entry says nothing that can be trusted about jobs.
func (n *Node) Silent() bool { return n.Phase == Missing || n.Phase == Rejected }

// IsPinned reports whether the entry must not be removed, even when its machine has gone.
func (n *Node) IsPinned() bool { return n.DrainedFor != "" || n.Reservation != "" || n.Referenced }

// InGroups reports whether the node is in all the groups, in any case.
func (n *Node) InGroups(groups ...string) bool {
	for _, group := range groups {
		if !slices.ContainsFunc(n.Groups, func(g string) bool { return g == group || strings.EqualFold(g, group) }) {
			return false
		}
	}
	return true
}

// LooksDead reports whether the entry is no heartbeat.
func (n *Node) LooksDead() bool { return n.Silent() || n.Health == Failed || n.Phase == Unapproved }

// SameStatus compares what bears on whether the node is alive, or has a job.
func (n *Node) SameStatus(other *Node) bool {
	return n.Phase == other.Phase && n.Health == other.Health && n.Activity == other.Activity && n.Presumed == other.Presumed
}

// byRisk lists the phases from the least to the most likely to have a job.
var byRisk = []Phase{Missing, Unapproved, Preparing, Removing, Rejected, Offline, Starting, Draining, Online}

// Merge makes one entry of two that have the same name. It keeps every sign of life or of a job.
func (n *Node) Merge(other Node) Node {
	merged := *n
	risk := slices.Index(byRisk, other.Phase) - slices.Index(byRisk, n.Phase)
	if risk > 0 || risk == 0 && n.Health == Failed {
		merged, other = other, merged
	}
	if other.Activity == Busy {
		merged.Activity, merged.Presumed = Busy, false
	}
	return merged
}
