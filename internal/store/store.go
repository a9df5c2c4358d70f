// Package store keeps the controller's state across restarts, in a file or in ZooKeeper.
package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/hpcpool/hpcpool/grow"
)

// Store is the saved state, held by one controller at a time.
type Store interface {
	// Load returns the nodes in order of BorrowedAt and then Name, and the
	// hosts in order of name. Times are in UTC.
	Load(ctx context.Context) (grow.State, error)
	// Save takes one call at a time. The changes are durable if it returns nil.
	// Otherwise any part of them may have been written, and repeating them is harmless.
	Save(ctx context.Context, changes grow.Changes) error
	// Deposed is closed when this process may no longer act. It is nil for a file.
	Deposed() <-chan struct{}
	Close() error
}

// ErrInUse means that another process holds the state directory.
var ErrInUse = errors.New("in use by another hpcpool")

var errClosed = errors.New("the store is closed")

// newerError is the version of a format that a later release wrote.
type newerError int

func (e newerError) Error() string {
	return fmt.Sprintf("has format version %d, and this release reads up to version %d", int(e), formatVersion)
}

// refusal says why the state in a place cannot be used, and what to do about
// it. discard is how to be rid of it, and frameworkID is empty if unreadable.
func refusal(place string, cause error, discard, frameworkID string) error {
	adopt := "--framework-id (the id is in the heartbeat log)"
	if frameworkID != "" {
		adopt = fmt.Sprintf("--framework-id %q (the id is also in the heartbeat log)", frameworkID)
	}
	wayOut := fmt.Sprintf("%s and start with %s to adopt the running nodes; on Kubernetes, leave that flag out", discard, adopt)
	if _, newer := errors.AsType[newerError](cause); newer {
		return fmt.Errorf("%s %w; it was left unchanged: run the newer release that wrote it, or %s", place, cause, wayOut)
	}
	return fmt.Errorf("%s is damaged or is not hpcpool's (%w); it was left unchanged: %s", place, cause, wayOut)
}
