package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Plan is the work that one round hands back. Whatever it tells the lender or the
// head rests only on state that is already saved, so its parts can run side by side.
type Plan struct {
	// Time is the round's, on the core's clock.
	Time time.Time

	// Save is answered with [Core.Saved], and is good until then.
	Save *Changes

	// ReadDemand is answered with DemandRead, and ReadNodes with NodesRead if it has hosts.
	ReadDemand bool
	ReadNodes  NodeRead
	// Orders are each answered with [Core.OrderDone].
	Orders []Order

	Lender LenderPlan

	// Events tell what happened since the last round, and why. From [Core.Decide],
	// they are good only until the next call to the core.
	Events []Event
	// Wake is when the next round is due if no input comes first, or zero for never.
	Wake time.Time
}

// NodeRead asks the head for the status of some nodes.
type NodeRead struct {
	// Hosts are short host names.
	Hosts []string
	// Sweep is set if they complete a read of every node.
	Sweep bool
	// AskedAt is zero for an answer that nobody asked for, and that is true now.
	AskedAt time.Time
}

// Order is one change to a batch of one pool's nodes on the head.
type Order struct {
	ID   int
	Pool string
	hpcclient.Order
}
