// Package hpcclient describes an HPC head node in terms that name no product.
// Each product has a subpackage that implements [Head].
package hpcclient

import (
	"context"
	"errors"
	"time"
)

// Head is a cluster's head node. It is safe for concurrent use.
//
// A change that returns nil was accepted, not necessarily carried out, and one
// that returns an error may still have taken effect. Callers learn the outcome
// from Nodes.
type Head interface {
	// Demand returns what queued work lacks now, by lower-case demand key.
	// Work that names no group is under [DefaultKey].
	Demand(ctx context.Context) (map[string]Demand, error)

	// Nodes returns the entries of the given short host names, and leaves out
	// those the head does not list. It never returns part of the list: with an
	// error there are no entries, except for [ErrActivityUnknown].
	Nodes(ctx context.Context, hosts []string) ([]Node, error)

	// Members returns every entry in a group, without its Activity. [Node.Groups]
	// leaves out those in which the head puts nodes by itself.
	Members(ctx context.Context, group string) ([]Node, error)

	// Apply makes one change to a batch of nodes.
	Apply(ctx context.Context, order Order) error
}

// Order is one change to a batch of nodes.
type Order struct {
	Step Step
	// Names are spelt as Nodes listed them.
	Names []string
	// Template goes with [Admit], Groups with [Group] and [Ungroup], and Deadline with [SetDeadline].
	Template string
	Groups   []string
	Deadline time.Time
}

// Step is a change that a head can make to a node.
type Step string

// The steps, in the order of a node's life. All but Admit are safe to repeat.
const (
	// Admit approves Unapproved nodes with a template.
	Admit Step = "admit"
	// Group adds nodes to groups, which it creates where they are missing.
	Group Step = "group"
	// Resume lets nodes take jobs.
	Resume Step = "resume"
	// Drain stops nodes from taking jobs, and lets running jobs finish.
	Drain Step = "drain"
	// Remove deletes nodes' entries.
	Remove Step = "remove"
)

// A head is asked for these steps only if its type says that it can take them. Both are safe to repeat.
const (
	// Ungroup takes nodes out of groups.
	Ungroup Step = "ungroup"
	// SetDeadline lets nodes start only jobs that end by then, in place of any earlier
	// deadline. A zero one lifts that, and so does Remove. It is in whole seconds.
	SetDeadline Step = "set-deadline"
)

// ErrActivityUnknown comes from Head.Nodes together with a complete list, in
// which some nodes' Activity could not be read.
var ErrActivityUnknown = errors.New("cannot tell which nodes are idle")

// DefaultKey is the demand key of work that names no group.
const DefaultKey = "default"

// Demand is unmet need. Its parts are separate needs that add up, not views of
// one number. A head that only knows totals fills in the first three.
type Demand struct {
	Cores   float64
	Nodes   float64
	Sockets float64

	// Jobs is for a head that knows each waiting job's shape. These jobs are
	// not also counted in the totals.
	Jobs []Job
	// Upcoming is work that cannot start yet, and is known to later. It is among the Ignored too.
	Upcoming []Upcoming
	// Ignored is waiting work that no machine would start now.
	Ignored []Ignored
	// Licenses are shared by the Jobs, and must not be changed.
	Licenses Licenses
	// Remarks are the head's own words on why a few of the jobs wait.
	Remarks []string
}

// Job is the shape of waiting work that more machines would start.
type Job struct {
	// Count is how many jobs of this shape could start at once.
	Count int
	// ID, if set, names the first of them.
	ID string
	// Cores and GPUs are one job's totals over all its machines.
	Cores, GPUs int
	// Nodes and MaxNodes bound the machines that one job spans. MaxNodes may be 0 for no bound.
	Nodes, MaxNodes int

	// These are the least that the job needs on each machine, or 0.
	CoresPerNode    int
	MemoryPerNodeMB int
	MemoryPerCoreMB int
	GPUsPerNode     int
	// CoresPerTask, if not 0, is the unit in which the job takes a machine's cores.
	CoresPerTask int
	// Exclusive jobs share no machine with another job.
	Exclusive bool

	// Required, if set, lists the only nodes that the job runs on, and Excluded those that it avoids. Elsewhere
	// lists the further demand keys under which it could start. Commas part them, so that jobs can be compared.
	Required, Excluded, Elsewhere string
	// Licenses is a request for [Licenses.Take].
	Licenses string
}

// Upcoming is jobs of one shape that are held back until a known time.
type Upcoming struct {
	Job
	At time.Time
	// Dependent jobs wait for others, which end by At. They may start sooner, or never.
	Dependent bool
}

// Ignored counts the waiting jobs that are not demand for one cause.
type Ignored struct {
	// Cause completes "3 jobs are ...", as "held" does.
	Cause string `json:"cause"`
	Count int    `json:"count"`
	// Example, if set, is the id of the first.
	Example string `json:"example,omitempty"`
}
