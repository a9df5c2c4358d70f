package controller

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/store"
)

// saveLimit is for a store that can give up. A disk cannot, and may take longer.
const saveLimit = 10 * time.Second

// registration is what the state says of the framework.
type registration struct {
	id, principal string
	// accepted is set once a master has taken this id with this principal.
	accepted bool
}

func registrationIn(state grow.State) registration {
	if state.Principal == nil {
		return registration{id: state.LenderID}
	}
	return registration{state.LenderID, *state.Principal, true}
}

// writer makes a term's writes, one at a time, and puts the registration in each.
// Its methods return when their context ends, even if the write never does.
type writer struct {
	store        store.Store
	registration atomic.Pointer[registration]

	// turn is held until a write returns, and guards the fields below.
	turn    chan struct{}
	written registration
	pools   []grow.PoolRecord
	emptied bool
}

func newWriter(saved store.Store, state grow.State) *writer {
	w := &writer{store: saved, turn: make(chan struct{}, 1), written: registrationIn(state), pools: state.Pools}
	w.registration.Store(new(w.written))
	return w
}

func (w *writer) save(ctx context.Context, changes grow.Changes) error {
	return w.inTurn(ctx, func(ctx context.Context) error { return w.write(ctx, changes) })
}

// saveRegistration writes nothing if the store has it already.
func (w *writer) saveRegistration(ctx context.Context) error {
	return w.inTurn(ctx, func(ctx context.Context) error {
		if *w.registration.Load() == w.written {
			return nil
		}
		return w.write(ctx, grow.Changes{State: grow.State{Pools: w.pools}})
	})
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
	present := *w.registration.Load()
	changes.LenderID, w.pools = present.id, changes.Pools
	if present.accepted {
		changes.Principal = &present.principal
	}
	err := w.store.Save(ctx, changes)
	if err == nil {
		w.written = present
	}
	return err
}

func (w *writer) inTurn(ctx context.Context, work func(context.Context) error) error {
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return abandonable(ctx, func() error {
		defer func() { <-w.turn }()
		ctx, cancel := context.WithTimeout(ctx, saveLimit)
		defer cancel()
		return work(ctx)
	})
}

// abandonable leaves work behind when ctx ends, since a call on a dead disk cannot be interrupted.
func abandonable(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
