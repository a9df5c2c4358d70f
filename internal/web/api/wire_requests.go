package api

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// LeaseRequest is the body of PUT /api/v1/leases/NAME.
type LeaseRequest struct {
	// Pool may be left out if there is one, or one named default, and for a lease that exists.
	Pool  string    `json:"pool,omitempty"`
	Nodes int       `json:"nodes"`
	Group string    `json:"group,omitempty"`
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// Lease answers GET and PUT /api/v1/leases/NAME.
type Lease struct {
	Name string `json:"name"`
	LeaseRequest
	State grow.LeaseState `json:"state"`
	// BorrowsAt is when borrowing starts for a lease that is scheduled.
	BorrowsAt time.Time `json:"borrows_at,omitzero"`
	// Hosts are ready, and Arriving counts the nodes that are on their way.
	Hosts    []string `json:"hosts"`
	Arriving int      `json:"arriving"`
}

// Leases answers GET /api/v1/leases.
type Leases struct {
	Leases []Lease `json:"leases"`
}

// ReclaimRequest is the body of POST /api/v1/reclaim. It has either Nodes or Hosts.
type ReclaimRequest struct {
	Pool   string    `json:"pool,omitempty"`
	Nodes  int       `json:"nodes,omitempty"`
	Hosts  []string  `json:"hosts,omitempty"`
	By     time.Time `json:"by"`
	Until  time.Time `json:"until,omitzero"`
	Force  bool      `json:"force,omitempty"`
	DryRun bool      `json:"dry_run,omitempty"`
}

// ReclaimOutcome answers a [ReclaimRequest].
type ReclaimOutcome struct {
	Outcome
	Reclaim Reclaim `json:"reclaim"`
}

// Reclaim is a request for machines back, and how it stands.
type Reclaim struct {
	ID    int       `json:"id"`
	Pool  string    `json:"pool,omitempty"`
	Nodes int       `json:"nodes"`
	Hosts []string  `json:"hosts,omitempty"`
	By    time.Time `json:"by"`
	Until time.Time `json:"until,omitzero"`
	Force bool      `json:"force"`

	Returned int          `json:"returned"`
	MaxNodes *int         `json:"max_nodes"`
	Outlook  grow.Outlook `json:"outlook"`
	// Plan has the nodes that would go if nothing changed. Hedges counts the others that are drained meanwhile.
	Plan   []PlannedNode `json:"plan"`
	Hedges int           `json:"hedges"`
}

// PlannedNode is a node that a reclaim has chosen.
type PlannedNode struct {
	Node  string   `json:"node"`
	Pool  string   `json:"pool"`
	Lease string   `json:"lease,omitempty"`
	Busy  bool     `json:"busy"`
	Jobs  []string `json:"jobs"`
	// FreeAt is left out for a node that is idle, or whose jobs' ends are not known.
	FreeAt time.Time `json:"free_at,omitzero"`
	InTime bool      `json:"in_time"`
	// Unreachable is set while the lender cannot reach the machine.
	Unreachable bool `json:"unreachable,omitzero"`
}

// Reclaims answers GET /api/v1/reclaims.
type Reclaims struct {
	Reclaims []Reclaim `json:"reclaims"`
}
