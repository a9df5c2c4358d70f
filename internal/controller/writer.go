package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/store"
)

// saveLimit is for a store that can give up. A disk cannot, and may take longer.
const saveLimit = 10 * time.Second

// writer makes a loop's writes, one at a time, and puts the lender's identity in each.
// Its methods return when their context ends, even if the write never does.
type writer struct {
	store    store.Store
	identity atomic.Pointer[lender.Identity]

	// turns guards the fields below.
	turns   store.Turns
	written lender.Identity
	header  grow.State
	emptied bool
}

func newWriter(saved store.Store, state grow.State) *writer {
	w := &writer{store: saved, turns: make(store.Turns, 1), written: lender.IdentityIn(state), header: state.Header()}
	w.identity.Store(new(w.written))
	return w
}

func (w *writer) save(ctx context.Context, changes grow.Changes) error {
	return w.inTurn(ctx, func(ctx context.Context) error { return w.write(ctx, changes) })
}

// saveIdentity writes nothing if the store has it already.
func (w *writer) saveIdentity(ctx context.Context, identity lender.Identity) <-chan error {
	w.identity.Store(&identity)
	outcome := make(chan error, 1)
	go func() {
		outcome <- w.inTurn(ctx, func(ctx context.Context) error {
			if *w.identity.Load() == w.written {
				return nil
			}
			return w.write(ctx, grow.Changes{State: w.header})
		})
	}()
	return outcome
}

// empty is final: a write that comes after it is dropped.
func (w *writer) empty(ctx context.Context) error {
	return w.inTurn(ctx, func(ctx context.Context) error {
		w.emptied = true
		return empty(ctx, w.store)
	})
}

func (w *writer) write(ctx context.Context, changes grow.Changes) error {
	if w.emptied {
		return nil
	}
	present := *w.identity.Load()
	w.header, changes.LenderID, changes.Principal = changes.Header(), present.ID, nil
	if present.Accepted {
		changes.Principal = &present.Principal
	}
	err := w.store.Save(ctx, changes)
	if err == nil {
		w.written = present
	}
	return err
}

func (w *writer) inTurn(ctx context.Context, work func(context.Context) error) error {
	return w.turns.Take(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, saveLimit)
		defer cancel()
		return work(ctx)
	})
}
