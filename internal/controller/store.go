package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/store"
)

// OpenStore returns the store to give to Run. Call it before anything else
// touches the state directory, since it refuses a second process there.
func OpenStore(settings *config.Settings) (store.Store, error) {
	if settings.Policy.DryRun {
		return noStore{}, nil
	}
	file, err := store.OpenFile(settings.StateDir)
	if err != nil {
		return nil, err
	}
	return boundedClose{file}, nil
}

// closeLimit is how long a stop waits for the last write.
const closeLimit = 5 * time.Second

// boundedClose does not wait for a dead disk. To leave a write behind is as safe as a crash.
type boundedClose struct{ store.Store }

func (s boundedClose) Close() error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), closeLimit,
		fmt.Errorf("a write of the state had not returned %s after the stop: check the disk of --state-dir", closeLimit))
	defer cancel()
	return store.Abandonable(ctx, s.Store.Close)
}

// moveState carries a site's nodes over when it first keeps its state in
// ZooKeeper. It is safe to repeat after a crash half-way.
func (c *Controller) moveState(ctx context.Context, local, shared store.Store) error {
	old, err := local.Load(ctx)
	if err != nil || old.LenderID == "" {
		return err
	}
	present, err := shared.Load(ctx)
	switch {
	case err != nil:
		return err
	case present.LenderID == "", lender.IsEstablished(old) && !lender.IsEstablished(present),
		present.LenderID == old.LenderID && len(present.Pools) == 0:
		// The id goes first, so that another controller could adopt what a crash cuts off. The pools
		// go last: every controller saves its own at once, so a state without any is an unfinished copy.
		first := old
		first.Pools = nil
		for _, part := range []grow.State{first, old.Header()} {
			if err := shared.Save(ctx, grow.Changes{State: part}); err != nil {
				return err
			}
		}
	case present.LenderID != old.LenderID:
		c.notice(grow.ReasonConfigWarning, fmt.Sprintf(
			"the state directory has the id %s, which is not the one in ZooKeeper; if it holds machines, run teardown without --state",
			old.LenderID))
		return nil
	}
	return empty(ctx, local)
}

func empty(ctx context.Context, saved store.Store) error {
	state, err := saved.Load(ctx)
	if err != nil {
		return err
	}
	var changes grow.Changes
	for _, record := range state.Nodes {
		changes.ForgottenNodes = append(changes.ForgottenNodes, record.Name)
	}
	for _, record := range state.Hosts {
		changes.ForgottenHosts = append(changes.ForgottenHosts, record.Host)
	}
	return saved.Save(ctx, changes)
}

// noStore is a dry run's: it starts empty and keeps nothing.
type noStore struct{}

func (noStore) Load(context.Context) (grow.State, error) { return grow.State{}, nil }
func (noStore) Save(context.Context, grow.Changes) error { return nil }
func (noStore) Deposed() <-chan struct{}                 { return nil }
func (noStore) Close() error                             { return nil }
