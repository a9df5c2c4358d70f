package controller

import (
	"context"
	"errors"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/store"
)

// cutOff writes the header and one node, as ZooKeeper may before it is lost.
type cutOff struct{ store.Store }

func (s cutOff) Save(ctx context.Context, changes grow.Changes) error {
	changes.Nodes, changes.Hosts = changes.Nodes[:1], nil
	return errors.Join(s.Store.Save(ctx, changes), errors.New("cut off"))
}

func storeWith(t *testing.T, state grow.State) store.Store {
	t.Helper()
	saved, err := store.OpenFile(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, saved.Close()) })
	must(t, saved.Save(t.Context(), grow.Changes{State: state}))
	return saved
}

func wantState(t *testing.T, what string, saved store.Store, wanted grow.State) {
	t.Helper()
	state, err := saved.Load(t.Context())
	must(t, err)
	want(t, what, state, wanted)
}

func TestAMoveOfTheStateThatWasCutOffIsFinished(t *testing.T) {
	state := grow.State{
		LenderID: "id", Principal: new("hpc"), Pools: []grow.PoolRecord{{Name: "default", Paused: true}},
		Hosts: []grow.HostRecord{{Host: "cn03", ByHand: true}},
		Nodes: []heartbeat.Record{{Name: "CN01"}, {Name: "CN02", TaskEnded: true, OwnsEntry: true}},
	}
	local, shared, c := storeWith(t, state), storeWith(t, grow.State{}), New(Options{})
	wantWords(t, c.moveState(t.Context(), local, cutOff{shared}), "cut off")
	must(t, c.moveState(t.Context(), local, shared))
	wantState(t, "the shared state", shared, state)
	wantState(t, "the file", local, grow.State{})
}

func TestAStaleFileDoesNotOverwriteASharedStateThatIsInUse(t *testing.T) {
	inUse := grow.State{LenderID: "id", Pools: []grow.PoolRecord{{Name: "default"}}, Nodes: []heartbeat.Record{{Name: "CN01", TaskID: "new"}}}
	stale := inUse
	stale.Nodes = []heartbeat.Record{{Name: "CN01", TaskID: "old"}, {Name: "CN02"}}
	local, shared := storeWith(t, stale), storeWith(t, inUse)
	must(t, New(Options{}).moveState(t.Context(), local, shared))
	wantState(t, "the shared state", shared, inUse)
	wantState(t, "the file", local, grow.State{})
}
