package slurm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient/internal/web"
)

const (
	// Slurm stamps a change with the second in which the work on it began, so
	// one that is made after a read may bear an earlier time.
	stampLag = 2 * time.Second
	// copyShelfLife bounds the harm of a change that Slurm fails to stamp.
	copyShelfLife = 30 * time.Second
)

// feed is one of Slurm's lists, which is transferred only when it has changed.
type feed[R any] struct {
	// name is both the route and the reply's member.
	name string
	// admit says whether a record is worth keeping, or what it lacks.
	admit func(R) (bool, error)
	// newCompactor, if set, returns the function that makes the records of one transfer smaller.
	newCompactor func() func(R) R
	last         atomic.Pointer[listCopy[R]]
}

type listCopy[R any] struct {
	records []R
	// listed also counts the records that were not kept.
	listed int
	// since is the time, on slurmctld's clock, from which changes may be missing. It is zero if that clock is not known.
	since time.Time
	// readAt is when the records were last transferred.
	readAt time.Time
}

// read returns records that the caller must not change.
func (f *feed[R]) read(ctx context.Context, c *Client) ([]R, error) {
	list, err := f.readCopy(ctx, c)
	return list.records, err
}

func (f *feed[R]) readWhole(ctx context.Context, c *Client) ([]R, error) {
	list, err := f.readWholeCopy(ctx, c)
	return list.records, err
}

func (f *feed[R]) readCopy(ctx context.Context, c *Client) (listCopy[R], error) {
	last := f.last.Load()
	if last == nil || c.now().Sub(last.readAt) > copyShelfLife {
		return f.readWholeCopy(ctx, c)
	}
	used, err := c.findAPI(ctx)
	if err != nil {
		return listCopy[R]{}, err
	}
	list, unchanged, err := f.fetch(ctx, c, "?update_time="+used.version.timestamp(last.since))
	switch {
	case err == nil && unchanged:
		return listCopy[R]{last.records, last.listed, list.since, last.readAt}, nil
	case isRefusal(err), errors.Is(err, errUnexpected) && !web.IsTimeout(err), err == nil && list.listed == 0:
		// slurmrestd fails on changed nodes unless the partitions changed too. v0.0.39 gives
		// unchanged partitions as null, and an empty list may be one more way of saying so.
		return f.readWholeCopy(ctx, c)
	case err != nil:
		return listCopy[R]{}, err
	}
	f.keep(list)
	return list, nil
}

func (f *feed[R]) readWholeCopy(ctx context.Context, c *Client) (listCopy[R], error) {
	f.forget()
	list, unchanged, err := f.fetch(ctx, c, "")
	switch {
	case err != nil:
		return listCopy[R]{}, err
	case unchanged:
		return listCopy[R]{}, fmt.Errorf("%s answered \"not modified\" when asked for all %s: check for a cache in between", c.address, f.name)
	}
	f.keep(list)
	return list, nil
}

func (f *feed[R]) keep(list listCopy[R]) {
	if !list.since.IsZero() {
		f.last.Store(&list)
	}
}

// forget makes the next read a whole one.
func (f *feed[R]) forget() { f.last.Store(nil) }

func (f *feed[R]) fetch(ctx context.Context, c *Client, query string) (list listCopy[R], unchanged bool, err error) {
	// A head that cannot be reached is not worth asking for the time.
	if _, err := c.findAPI(ctx); err != nil {
		return list, false, err
	}
	list.readAt = c.now()
	if now, known := c.headTime(ctx); known {
		list.since = now.Add(-stampLag)
	}
	compact := func(record R) R { return record }
	if f.newCompactor != nil {
		compact = f.newCompactor()
	}
	reply, err := c.do(ctx, call{method: http.MethodGet, route: f.name + query, field: f.name, isList: true, read: eachRecord(func(record R) error {
		list.listed++
		wanted, err := f.admit(record)
		if wanted {
			list.records = append(list.records, compact(record))
		}
		return err
	})})
	return list, reply.unchanged, err
}
