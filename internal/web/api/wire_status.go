package api

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// Role says whether a controller acts.
type Role string

// The roles. A controller that is starting or stopping counts as a standby.
const (
	Active  Role = "active"
	Standby Role = "standby"
)

// Status answers GET /api/v1/status. A standby's lists are empty.
type Status struct {
	Time    time.Time    `json:"time"`
	Version string       `json:"version"`
	Lender  lender.Title `json:"lender,omitempty"`
	Role    Role         `json:"role"`
	// Waiting is set for a standby that has asked ZooKeeper.
	Waiting     *controller.StandbyError `json:"waiting,omitempty"`
	DryRun      bool                     `json:"dry_run"`
	TearingDown bool                     `json:"tearing_down"`
	// Ready is what /readyz says.
	Ready      bool    `json:"ready"`
	Mesos      Mesos   `json:"mesos"`
	Head       Head    `json:"head"`
	StateSaved bool    `json:"state_saved"`
	Alerts     []Alert `json:"alerts"`
	Pools      []Pool  `json:"pools"`
	// Unserved is the demand that no pool serves.
	Unserved grow.Amount `json:"unserved"`
	// MaxTotalNodes caps all pools together now. It is left out if nothing does.
	MaxTotalNodes *int      `json:"max_total_nodes,omitempty"`
	Leases        []Lease   `json:"leases"`
	Reclaims      []Reclaim `json:"reclaims"`
	// FailedHosts have failed setup lately, and may be quarantined.
	FailedHosts []FailedHost `json:"failed_hosts"`
	// Nodes has those that were asked for, and is left out with ?nodes=false.
	Nodes []Node `json:"nodes,omitzero"`
}

// Mesos is the connection to the lender, whichever that is.
type Mesos struct {
	Subscribed  bool   `json:"subscribed"`
	FrameworkID string `json:"framework_id,omitempty"`
}

// Head is the connection to the head node.
type Head struct {
	DemandKnown  bool      `json:"demand_known"`
	DemandReadAt time.Time `json:"demand_read_at,omitzero"`
	NodesKnown   bool      `json:"nodes_known"`
}

// Alert is a condition that holds now.
type Alert struct {
	Reason  heartbeat.Reason `json:"reason"`
	Meaning string           `json:"meaning"`
	Since   time.Time        `json:"since"`
	Pool    string           `json:"pool,omitempty"`
	Node    string           `json:"node,omitempty"`
	Detail  string           `json:"detail,omitempty"`
}

// Pool has the figures behind a pool's present decision.
type Pool struct {
	Name          string    `json:"name"`
	Removed       bool      `json:"removed"`
	Paused        bool      `json:"paused"`
	PausedUntil   time.Time `json:"paused_until,omitzero"`
	OnlyBorrowing bool      `json:"only_borrowing,omitempty"`
	// Braked pools release no node for ill health. Probing pools set up one at a time.
	Braked  bool   `json:"braked"`
	Probing bool   `json:"probing"`
	Limits  Limits `json:"limits"`
	// Outdated counts the nodes that were set up with older settings, and Warm those that stay past the idle timeout.
	Recycling bool `json:"recycling"`
	Outdated  int  `json:"outdated"`
	Warm      int  `json:"warm"`
	// JoinSeconds is how long the slowest of the recent setups took.
	JoinSeconds float64 `json:"join_seconds,omitempty"`

	Demand grow.Amount `json:"demand"`
	// Lack is the demand that no node held or arriving will serve.
	Lack grow.Amount `json:"lack"`
	// Held is every machine borrowed. Arriving, Busy and Idle are parts of it.
	Held      grow.Capacity    `json:"held"`
	Arriving  grow.Capacity    `json:"arriving"`
	Busy      grow.Capacity    `json:"busy"`
	Unhealthy int              `json:"unhealthy"`
	Idle      grow.Capacity    `json:"idle"`
	States    grow.StateCounts `json:"states"`

	BelowLeases  int       `json:"below_leases"`
	BelowMinimum int       `json:"below_minimum"`
	BelowSpares  int       `json:"below_spares"`
	WantingSince time.Time `json:"wanting_since,omitzero"`
	// Blocked says why the pool would take no offer now.
	Blocked  heartbeat.Reason    `json:"blocked,omitempty"`
	Refusals []grow.Refusal      `json:"refusals"`
	Ignored  []hpcclient.Ignored `json:"ignored"`
}

// Limits are those that hold now. A maximum that is not set is null.
type Limits struct {
	MinNodes   int  `json:"min_nodes"`
	MaxNodes   *int `json:"max_nodes"`
	MaxCores   *int `json:"max_cores"`
	SpareNodes int  `json:"spare_nodes"`
	// Window names the schedule window that set them.
	Window string `json:"window,omitempty"`
}

// FailedHost is a host whose last setup failed.
type FailedHost struct {
	Host        string    `json:"host"`
	Failures    int       `json:"failures"`
	Quarantined bool      `json:"quarantined"`
	Until       time.Time `json:"until"`
	Cause       string    `json:"cause"`
	ByHand      bool      `json:"by_hand,omitempty"`
}

// Node is a borrowed machine, or one that was returned a short while ago.
type Node struct {
	Name   string `json:"name"`
	Host   string `json:"host"`
	Pool   string `json:"pool"`
	TaskID string `json:"task_id"`
	Cores  int    `json:"cores"`

	State heartbeat.State `json:"state"`
	// Reason and Since tell why and when the node entered its state.
	Reason        heartbeat.Reason `json:"reason"`
	Since         time.Time        `json:"since"`
	BorrowedAt    time.Time        `json:"borrowed_at,omitzero"`
	LastHeartbeat time.Time        `json:"last_heartbeat,omitzero"`

	// Phase, Health and Activity are the head's last word. Each is left out if it is not known.
	Phase       hpcclient.Phase    `json:"phase,omitempty"`
	Health      hpcclient.Health   `json:"health,omitempty"`
	Activity    hpcclient.Activity `json:"activity,omitempty"`
	MayHoldJob  bool               `json:"may_hold_job"`
	Unreachable bool               `json:"unreachable"`
	// Troubled nodes have an alert, are unreachable, or are running and failed or missing on the head.
	Troubled bool `json:"troubled,omitempty"`

	// Deadline is when the node will meet DeadlineReason, if nothing changes.
	Deadline       time.Time        `json:"deadline,omitzero"`
	DeadlineReason heartbeat.Reason `json:"deadline_reason,omitempty"`
	// KeptFor says why an idle node is not on its way out.
	KeptFor  heartbeat.Reason `json:"kept_for,omitempty"`
	Lease    string           `json:"lease,omitempty"`
	Warm     bool             `json:"warm,omitempty"`
	Outdated bool             `json:"outdated,omitempty"`
	// DueBack is when a draining node's machine is wanted. A Hedge comes back if others are free first.
	DueBack time.Time `json:"due_back,omitzero"`
	Hedge   bool      `json:"hedge,omitempty"`
}
