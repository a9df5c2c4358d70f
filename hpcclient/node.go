package hpcclient

import "errors"

// ErrRefused marks the error of a Drain that a working head turned down for a
// name in it, and so surely did not carry out for that name.
var ErrRefused = errors.New("the head refused")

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
}

// Phase is where a node stands in the head's own life cycle.
type Phase string

// The phases of a listed node.
const (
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
	// Barred nodes were rejected by an administrator, or are in a phase that
	// this package does not know. They must be left alone.
	Barred Phase = "barred"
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
