package lab

import (
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Types of the lab's parts, so that most users need only this package. Node
// states, health, routes and route faults are constants of package head.
type (
	// Attribute is an agent's attribute, typed as Mesos guesses from its text.
	Attribute = master.Attribute
	// Task is a Mesos task as it truly is on its agent.
	Task = master.Task
	// Framework is a Mesos framework.
	Framework = master.Framework
	// Offer is an unanswered offer.
	Offer = master.Offer
	// Job asks for cores, sockets or nodes.
	Job = head.Job
	// JobStatus is what has become of a job.
	JobStatus = head.JobStatus
	// Entry is a node that the head lists.
	Entry = head.Entry
	// Demand is one entry of the head's grow decision.
	Demand = head.Demand
	// Quirks chooses among the behaviours that a real head node might have.
	Quirks = head.Quirks
	// Violation is something that a controller must never do.
	Violation = world.Violation
)

// The states of a job.
const (
	JobQueued   = head.Queued
	JobRunning  = head.Running
	JobFinished = head.Finished
	JobCanceled = head.Canceled
)

// QuirkNames lists the names that Quirks.Set takes.
func QuirkNames() []string { return head.QuirkNames() }
