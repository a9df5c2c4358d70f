package lab

import (
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Types of the lab's parts, so that most users need only this package. Node
// states, health, routes and route faults are constants of package head, and the
// ways in which setup can go are those of package world.
type (
	// Agent is a machine that Mesos can lend.
	Agent = world.Agent
	// Attribute is an agent's attribute, typed as Mesos guesses from its text.
	Attribute = world.Attribute
	// Task is a Mesos task as it truly is on its agent.
	Task = master.Task
	// Job asks for cores, sockets or nodes.
	Job = head.Job
	// Entry is a node that the head lists.
	Entry = head.Entry
	// Demand is one entry of the head's grow decision.
	Demand = head.Demand
	// Quirks chooses among the behaviours that a real head node might have.
	Quirks = head.Quirks
)

// The states of a job that callers wait for.
const (
	JobRunning  = head.Running
	JobFinished = head.Finished
)

// QuirkNames lists the names that Quirks.Set takes.
func QuirkNames() []string { return head.QuirkNames() }
