package controller

import (
	"context"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/store"
)

// OpenStore returns the store to give to Run. Call it before anything else
// touches the state directory, since it refuses a second process there.
func OpenStore(settings *config.Settings) (store.Store, error) {
	if settings.Policy.DryRun {
		return noStore{}, nil
	}
	return store.OpenFile(settings.StateDir)
}

// noStore is a dry run's: it starts empty and keeps nothing.
type noStore struct{}

func (noStore) Load(context.Context) (grow.State, error) { return grow.State{}, nil }
func (noStore) Save(context.Context, grow.Changes) error { return nil }
func (noStore) Deposed() <-chan struct{}                 { return nil }
func (noStore) Close() error                             { return nil }
