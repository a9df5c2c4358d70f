// Package lender is the seam between the controller and whatever lends it machines.
// What the two say to each other is in grow/lender.go, and lendertest holds a lender to it.
package lender

import (
	"context"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// Title names a lender in a sentence.
type Title string

// The lenders' titles.
const (
	Mesos      Title = "Mesos"
	Kubernetes Title = "Kubernetes"
)

// Config is a lender's part of the settings.
type Config interface {
	// Open contacts nothing.
	Open(Options) (Lender, error)
	// Checks are the lender's part of doctor.
	Checks(Site) diagnosis.Suite
	// Machines lists every machine, lent or not, as an offer of all of it. It is for a head's part of doctor.
	Machines(context.Context) ([]grow.Offer, error)
}

// Lender serves one spell of an active controller. Its methods may be called from any goroutine.
type Lender interface {
	// ID is the [grow.State.LenderID] to carry on with. If it is empty, nothing is borrowed.
	ID() string
	// Run stays connected, and reports one event at a time. It returns nil when ctx ends,
	// which leaves the tasks running, or once a plan's Leave is done. An error needs an operator.
	Run(ctx context.Context, report func(grow.LenderEvent)) error
	// Apply never blocks. The plan may be older than the last event.
	Apply(grow.LenderPlan)
	// Reload takes settings of the lender's own type, whole or not at all.
	Reload(ctx context.Context, next Config) error

	// Audit raises an alert for machines that an earlier run has left with the lender.
	// Unless it has ruled those out, the head is asked.
	Audit(ctx context.Context) (ruledOut bool)
	// AuditTeardown is the last Audit, after a Leave or in place of a Run. An error fails the teardown.
	AuditTeardown(ctx context.Context) (ruledOut bool, err error)
}

// Options are what the controller gives a lender.
type Options struct {
	State grow.State
	// PageURL is the status page's, or empty.
	PageURL string

	// Save starts a write of the identity, and puts it in every later one.
	Save func(context.Context, Identity) <-chan error
	// Status waits for the controller's loop.
	Status func(context.Context) (grow.Status, error)
	Notice func(why heartbeat.Reason, detail string)
	// SetAlert clears the alert if the cause is nil.
	SetAlert func(why heartbeat.Reason, cause error)
}

// Identity is what the state says of the controller's account with the lender.
type Identity struct {
	ID, Principal string
	// Accepted is set once the lender has taken this id with this principal.
	Accepted bool
}

// IdentityIn returns the one that was saved.
func IdentityIn(state grow.State) Identity {
	if state.Principal == nil {
		return Identity{ID: state.LenderID}
	}
	return Identity{state.LenderID, *state.Principal, true}
}

// Site answers, for doctor, what is the same with every lender.
type Site interface {
	// PeekState reads what a run would start from.
	PeekState(ctx context.Context) (grow.State, error)
	// CheckNames judges hosts by their names, and returns those that the head has already.
	CheckNames(ctx context.Context, hosts []string) (taken map[string]bool, found []diagnosis.Finding)
}

// ReplacedError ends a Run whose tasks another controller has taken over.
type ReplacedError struct{ Cause error }

func (e ReplacedError) Error() string { return e.Cause.Error() }

// HoldsMachines reports whether the state has a task that may still run.
func HoldsMachines(state grow.State) bool {
	return slices.ContainsFunc(state.Nodes, func(r heartbeat.Record) bool { return !r.TaskEnded })
}

// IsEstablished reports whether the lender is known to have accepted the state's
// id. An id alone does not show that, since it is saved first.
func IsEstablished(state grow.State) bool {
	return state.LenderID != "" && (state.Principal != nil || HoldsMachines(state))
}
