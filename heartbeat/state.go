// Package heartbeat is the table of borrowed nodes: the state of each, when it
// was last seen, the clocks its deadlines run on, and the moves it may make.
// It does no I/O and reads no clock.
package heartbeat

import "slices"

// State is a stage in the life of a borrowed node.
type State string

const (
	// Provisioning starts when the launch is recorded, before the lender hears of it,
	// and lasts until the head shows the node online, healthy and in its groups.
	Provisioning State = "provisioning"
	// Running nodes can take jobs.
	Running State = "running"
	// Draining nodes are told to take no more jobs, but may still hold one.
	Draining State = "draining"
	// Closing nodes have their task killed and then their entry removed.
	Closing State = "closing"
	// Closed machines are the lender's again. They are remembered for a while, so
	// that an entry or a task that comes back is dealt with.
	Closed State = "closed"
)

// successors holds the legal moves. Only the end of its task takes a node to
// Closing without a drain, and the moves back to Draining are for a node that
// turns out to be in use after all.
var successors = map[State][]State{
	Provisioning: {Running, Draining, Closing},
	Running:      {Draining, Closing},
	Draining:     {Running, Closing},
	Closing:      {Closed, Draining},
	Closed:       {Draining},
}

// Valid reports whether s is one of the five states.
func (s State) Valid() bool { return successors[s] != nil }

func (s State) leadsTo(next State) bool { return slices.Contains(successors[s], next) }

// Reason says why something was done or refused. The decision code owns the list.
type Reason string
