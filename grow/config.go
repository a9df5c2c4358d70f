package grow

import (
	"math"
	"regexp"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Unlimited is the value of a limit that is not set.
const Unlimited = math.MaxInt32

// MostNodes is the most machines that all pools together hold, whatever their limits.
const MostNodes = 100_000

// Config is the policy. The core trusts it to be valid.
type Config struct {
	// Pools must not be empty, and no two may share a name or a demand key.
	Pools        []Pool
	PollInterval time.Duration
	// MaxTotalNodes, if set, caps all pools together.
	MaxTotalNodes *int
	// OptionalSteps are those that the head can take, of the ones that a head need not.
	OptionalSteps []hpcclient.Step
	// OwnerGroup marks the entries on the head that were borrowed. It is empty for a head without
	// groups, on which an entry is ours if its name was free when the machine was borrowed.
	OwnerGroup string
	// DefaultGroups are those that a new entry may join by itself.
	DefaultGroups []string
	// NameLength is where the head cuts node names, or 0. It cannot be reconfigured.
	NameLength int
	// DryRun declines every offer, and reports those it would have taken.
	DryRun bool
}

// Pool is one kind of node, and the rules for borrowing it.
type Pool struct {
	// Name goes into task ids, so it holds only letters, digits, '-' and '_'.
	Name string
	// DemandKeys are the head's lower-case keys whose demand this pool serves.
	DemandKeys []string
	// Priority decides who gets scarce machines: the higher one.
	Priority int

	// Role is the share of the lender whose offers the pool takes.
	Role string
	// OS is the value that a machine's os attribute must have, if it is set.
	OS string
	// NodeGroup, if set, is the value that a machine's node_group attribute must
	// have, and a group that its node joins on the head.
	NodeGroup   string
	Constraints []Constraint
	MinCores    int
	MinMemoryMB int
	MinGPUs     int
	// AllowGPUs lets a pool that asks for no GPUs take machines that have some.
	AllowGPUs bool

	Limits Limits
	// Schedule, if set, overrides Limits at times.
	Schedule        Schedule
	MaxProvisioning int
	MaxDraining     int
	// GatherTime, if set, makes growth all or nothing: offers are held for up to
	// this long, and taken only if they cover the whole demand.
	GatherTime time.Duration

	SettleTime       time.Duration
	IdleTimeout      time.Duration
	ProvisionTimeout time.Duration
	HeartbeatTimeout time.Duration
	// DrainTimeout, if set, ends a drain even though a job may be running.
	DrainTimeout time.Duration
	// QuarantineTime is a host's rest after its first failed setup.
	QuarantineTime time.Duration
	// MaintenanceNotice is how long before a maintenance window a node is drained.
	MaintenanceNotice time.Duration

	// KeepWarm, if set, stands in for IdleTimeout while the lender has the Headroom.
	KeepWarm time.Duration
	Headroom Headroom
	// MaxAge, if set, is the age by which a machine is returned.
	MaxAge time.Duration
	// SetupDigest differs between settings that would set a node up differently.
	SetupDigest string
}

// Headroom is how many of the machines that suit a pool the lender must have free: a number, or a share of them all.
type Headroom struct {
	Machines int
	Percent  float64
}

// Limits bound a pool's size. A maximum wins over the minimum and the spares.
type Limits struct {
	MinNodes int
	MaxNodes int
	MaxCores int
	// Spares is how many idle nodes are kept beyond the demand.
	Spares int
}

// Schedule tells which limits hold at a time.
type Schedule interface {
	// At returns the limits at now, the name of the window that set them or "",
	// and the next time at which the answer may change, or zero for never.
	At(now time.Time, usual Limits) (limits Limits, window string, until time.Time)
	// Notices returns the windows that are about to open with a lower maximum, and whose
	// notice has begun, and the next time at which that may change, or zero for never.
	Notices(now time.Time, usual Limits) (notices []Notice, until time.Time)
}

// Notice tells of limits that will hold once a window opens.
type Notice struct {
	Window string
	// Since is when the notice began.
	Since, Opens time.Time
	Limits       Limits
}

// Constraint is a test of a machine's attribute. Values compare in any case.
// If the attribute is repeated, one value must pass and none may be excluded.
type Constraint struct {
	Attribute string
	// OneOf, if set, lists the values that pass.
	OneOf []string
	// Pattern, if set, must match the value.
	Pattern *regexp.Regexp
	// NoneOf lists excluded values. It alone also passes a machine without the attribute.
	NoneOf []string
}
