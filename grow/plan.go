package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Plan is the work that one round hands back. Whatever it tells Mesos or the
// head rests only on state that is already saved, so its parts can run side by
// side. The calls to Mesos must be made in the order of their fields.
type Plan struct {
	// Save is answered with [Core.Saved].
	Save *Changes

	// ReadDemand is answered with [Core.DemandRead].
	ReadDemand bool
	// Look lists short host names, and is answered with [Core.Looked].
	Look []string
	// Orders are each answered with [Core.OrderDone].
	Orders []Order
	// ReadSizes asks for the agents' total CPUs, and is answered with [Core.SizesRead].
	ReadSizes bool

	Launches       []Launch
	Declines       []Decline
	InverseAnswers []InverseAnswer
	// ReconcileAll asks Mesos about every task it knows, Reconcile about these.
	ReconcileAll bool
	Reconcile    []Task
	Kills        []Task
	// Suppress and Revive list roles.
	Suppress []string
	Revive   []string
	// Unregister says that a teardown has given everything back.
	Unregister bool

	// Events tell what happened since the last round, and why. With
	// [Config.Pushed], they are good only until the next call to the core.
	Events []Event
	// Wake is when the next round is due, if no input comes first. It is zero
	// only with [Config.Pushed], when nothing is due.
	Wake time.Time
}

// Order is one change to a batch of one pool's nodes on the head.
type Order struct {
	ID   int
	Pool string
	hpcclient.Order
}

// Task names a Mesos task.
type Task struct {
	ID      string
	AgentID string
}

// Launch starts a pool's setup command on all of one machine's offers.
type Launch struct {
	Task     Task
	Pool     string
	Host     string
	OfferIDs []string
}

// Decline refuses offers, and asks not to see them again for a while.
type Decline struct {
	OfferIDs []string
	Reason   heartbeat.Reason
	For      time.Duration
}

// InverseAnswer tells Mesos whether a machine will be free for its maintenance.
type InverseAnswer struct {
	ID     string
	Accept bool
	For    time.Duration
}
