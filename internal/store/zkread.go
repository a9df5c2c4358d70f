package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/grow"
)

// readers is how many reads are under way at once, to hide the round trips.
const readers = 64

// index is what a writer must know, as ZooKeeper has no "create or replace".
type index struct {
	records map[string]bool
	// version is the count's. Every write raises it, and fails on any other, so
	// one that was held up on a dead connection cannot land after a later one.
	version int32
}

func (e ensemble) statePath(key string) string { return path.Join(e.Path, stateNode, key) }

func (e ensemble) refuse(cause error, frameworkID string) error {
	discard := fmt.Sprintf("stop every controller, delete it (zkCli.sh deleteall %s) or give --state another path,", e.statePath(""))
	return refusedError{refusal("the state in "+e.String(), cause, discard, frameworkID)}
}

// shards keep each listing far below ZooKeeper's 1 MB: 10,000 nodes make 23 kB.
func shards() (names []string) {
	for _, kind := range []string{hostKind, nodeKind} {
		for _, digit := range shardDigits {
			names = append(names, kind+string(digit))
		}
	}
	return names
}

func (s *zooKeeperStore) load(ctx context.Context, lost func(error)) (state grow.State, err error) {
	err = s.retry(ctx, lost, func() error {
		state, err = s.read(ctx)
		if _, refused := errors.AsType[refusedError](err); refused {
			// To a deposed reader, its successor's writes would look like damage.
			return cmp.Or(s.fenced(), err)
		}
		return err
	})
	return state, err
}

func (s *zooKeeperStore) read(ctx context.Context) (grow.State, error) {
	// Our server may lag behind the last writes of the controller before us.
	if _, err := s.conn.Sync(s.Path); err != nil {
		return grow.State{}, err
	}
	values, err := s.getAll(ctx, []string{headerKey, countKey})
	if err != nil {
		return grow.State{}, err
	}
	header, count := values[0], values[1]
	state, err := decodeHeader(header)
	if err != nil {
		return state, s.refuse(err, state.LenderID)
	}
	if s.index, err = s.list(); errors.Is(err, zk.ErrNoNode) {
		return state, s.refuse(err, state.LenderID)
	} else if err != nil {
		return state, err
	}

	keys := slices.Sorted(maps.Keys(s.index.records))
	if values, err = s.getAll(ctx, keys); err != nil {
		return state, err
	}
	for i, key := range keys {
		if err := decodeRecord(&state, key, values[i]); err != nil {
			return state, s.refuse(err, state.LenderID)
		}
	}
	if err := checkCount(state, count); err != nil {
		return state, s.refuse(err, state.LenderID)
	}
	return state, nil
}

// list must follow a Sync.
func (s *zooKeeperStore) list() (*index, error) {
	// The version comes first: if a late write slips in after it, ours fails and we list again.
	_, stat, err := s.conn.Get(s.statePath(countKey))
	if err != nil {
		return nil, fmt.Errorf("the count of records: %w", err)
	}
	found := &index{records: map[string]bool{}, version: stat.Version}
	for _, shard := range shards() {
		children, _, err := s.conn.Children(s.statePath(shard))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", shard, err)
		}
		for _, child := range children {
			found.records[shard+"/"+child] = true
		}
	}
	return found, nil
}

// getAll gives a missing key no value.
func (s *zooKeeperStore) getAll(ctx context.Context, keys []string) ([][]byte, error) {
	values, faults := make([][]byte, len(keys)), make([]error, readers)
	var group sync.WaitGroup
	for reader := range readers {
		group.Go(func() {
			for i := reader; i < len(keys) && faults[reader] == nil; i += readers {
				value, _, err := s.conn.Get(s.statePath(keys[i]))
				if errors.Is(err, zk.ErrNoNode) {
					err = nil
				}
				values[i], faults[reader] = value, cmp.Or(err, ctx.Err())
			}
		})
	}
	group.Wait()
	return values, cmp.Or(faults...)
}
