package controller

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/store"
)

func TestARequestToAStalledLoopEndsWithItsContextAndIsNeverMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(Options{})
		stalled := &loop{inbox: make(chan func(time.Time), 1), done: make(chan struct{})}
		c.active.Store(stalled)
		made := 0
		for _, inbox := range []string{"with room", "full"} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			wantError(t, inbox, c.Do(ctx, func(*grow.Core, time.Time) error { made++; return nil }), context.DeadlineExceeded)
			cancel()
		}
		(<-stalled.inbox)(time.Now())
		want(t, "requests made", made, 0)
	})
}

func TestAReloadOfAStalledLoopIsRefusedInTime(t *testing.T) {
	r := newRig(t)
	before := r.Settings()
	synctest.Test(t, func(t *testing.T) {
		r.active.Store(&loop{inbox: make(chan func(time.Time)), done: make(chan struct{})})
		r.options.Observe = nil
		wantWords(t, r.Reload(), "did not answer within 20s")
	})
	want(t, "the old settings stay", r.Settings() == before, true)
}

func TestTheBackstopOnACallOutlastsTheHeadTimeout(t *testing.T) {
	for _, timeout := range []time.Duration{time.Second, 10 * time.Minute, 100 * 365 * 24 * time.Hour} {
		if limit := callLimit(&config.Settings{HeadTimeout: timeout}); limit < max(2*timeout, 2*time.Minute) {
			t.Errorf("with a timeout of %s, the limit is %s", timeout, limit)
		}
	}
}

// deadDisk ignores its context, as a disk does, once it has died.
type deadDisk struct {
	store.Store
	dead    atomic.Bool
	writes  atomic.Int32
	revived chan struct{}
}

func (d *deadDisk) Save(ctx context.Context, changes grow.Changes) error {
	if d.dead.Load() {
		d.writes.Add(1)
		<-d.revived
	}
	return d.Store.Save(ctx, changes)
}

func (d *deadDisk) Close() error {
	<-d.revived
	return nil
}

func TestAWriteThatNeverReturnsDelaysNeitherRequestsNorTheStop(t *testing.T) {
	r := newRig(t)
	disk := &deadDisk{Store: r.openStore(), revived: make(chan struct{})}
	defer close(disk.revived)
	stop := r.start(disk)
	disk.dead.Store(true)
	must(t, r.Do(t.Context(), pause))
	r.awaitPolls()

	waited := make(chan error, 1)
	go func() { waited <- r.AwaitSave(t.Context()) }()
	must(t, r.Do(t.Context(), unpause))
	must(t, stop())
	wantError(t, "the wait for the save", <-waited, ErrNotActive)
	want(t, "writes begun", disk.writes.Load(), 1)
}

func TestClosingADeadDiskGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &deadDisk{revived: make(chan struct{})}
		defer close(disk.revived)
		wantWords(t, boundedClose{disk}.Close(), "check the disk")
	})
}

func TestASlowWriteSucceedsAndTheNextWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &deadDisk{Store: noStore{}, revived: make(chan struct{})}
		disk.dead.Store(true)
		w := newWriter(disk, grow.State{})
		var writes sync.WaitGroup
		for range 2 {
			writes.Go(func() { wantError(t, "a write", w.save(t.Context(), grow.Changes{}), nil) })
		}
		time.Sleep(time.Hour)
		want(t, "writes begun", disk.writes.Load(), 1)
		close(disk.revived)
		writes.Wait()
	})
}
