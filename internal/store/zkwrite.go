package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-zookeeper/zk"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	// ZooKeeper drops the connection on a request of 1 MB. A batch takes no more
	// entries once it has batchSize bytes, so it stays below the sum of these two.
	batchSize    = 128 << 10
	largestValue = 768 << 10
	// opOverhead covers an operation's framing, flags and ACL.
	opOverhead = 64
)

// createState makes the whole layout at once, so any part that is missing later is damage.
func (s *zooKeeperStore) createState() error {
	header, err := encodeHeader(grow.State{})
	if err != nil {
		return err
	}
	ops := []any{s.create("", nil), s.create(headerKey, header), s.create(countKey, encodeCount(0))}
	for _, shard := range shards() {
		ops = append(ops, s.create(shard, nil))
	}
	if err := s.fenced(ops...); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

func (s *zooKeeperStore) create(key string, value []byte) *zk.CreateRequest {
	return &zk.CreateRequest{Path: s.statePath(key), Data: value, Acl: s.acl}
}

// write saves entries in order, in batches that are each atomic.
func (s *zooKeeperStore) write(ctx context.Context, entries []entry) error {
	for _, e := range entries {
		if len(e.value) > largestValue {
			return fmt.Errorf("%s takes %d bytes, and the limit is %d", e.key, len(e.value), largestValue)
		}
	}
	for len(entries) > 0 {
		taken := 0
		for size := 0; taken < len(entries) && size < batchSize; taken++ {
			size += opOverhead + len(s.statePath(entries[taken].key)) + len(entries[taken].value)
		}
		err := s.retry(ctx, nil, func() error {
			err := s.writeBatch(entries[:taken])
			if errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNodeExists) {
				err = s.writeBatch(entries[:taken]) // The index was out of date, and is read afresh.
			}
			return err
		})
		if errors.Is(err, zk.ErrNoNode) {
			return fmt.Errorf("part of it was deleted while in use (%w): restart to see the way out", err)
		} else if err != nil {
			return err
		}
		entries = entries[taken:]
	}
	return nil
}

func (s *zooKeeperStore) writeBatch(entries []entry) (err error) {
	// The index is given back only if the batch is known to be written.
	known := s.index
	s.index = nil
	if known == nil {
		if _, err := s.conn.Sync(s.Path); err != nil {
			return err
		}
		if known, err = s.list(); err != nil {
			return err
		}
	}

	var ops []any
	for _, e := range entries {
		switch exists := e.key == headerKey || known.records[e.key]; {
		case exists && e.value != nil:
			ops = append(ops, &zk.SetDataRequest{Path: s.statePath(e.key), Data: e.value, Version: anyVersion})
		case exists:
			ops = append(ops, &zk.DeleteRequest{Path: s.statePath(e.key), Version: anyVersion})
			delete(known.records, e.key)
		case e.value != nil:
			ops = append(ops, s.create(e.key, e.value))
			known.records[e.key] = true
		}
	}
	ops = append(ops, &zk.SetDataRequest{Path: s.statePath(countKey), Data: encodeCount(len(known.records)), Version: known.version})
	if err := s.fenced(ops...); err != nil {
		return err
	}
	known.version++
	s.index = known
	return nil
}
