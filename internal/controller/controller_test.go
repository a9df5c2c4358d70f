package controller

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/store"
)

func wantError(t *testing.T, what string, got, wanted error) {
	t.Helper()
	if !errors.Is(got, wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func TestRequestsAreAnsweredOnlyWhileTheControllerIsActive(t *testing.T) {
	r := newRig(t)
	_, err := r.Status(t.Context())
	wantError(t, "before the start", err, ErrNotActive)

	stop := r.start(r.openStore())
	status, err := r.Status(t.Context())
	must(t, err)
	want(t, "framework id", status.LenderID, r.lab.Snapshot().Frameworks[0].ID)

	must(t, stop())
	wantError(t, "after the stop", r.Do(t.Context(), unpause), ErrNotActive)
}

func TestAnOperatorsRequestsReachTheCluster(t *testing.T) {
	r := newRig(t)
	r.start(r.openStore())
	must(t, r.Do(t.Context(), pause))
	job := r.lab.Submit(lab.Job{Cores: 1})
	want(t, "launches while paused", r.awaitPolls().Launches, 0)

	must(t, r.Do(t.Context(), unpause))
	node := r.awaitNodes(1).Entries[0].Name
	r.lab.Finish(job)
	must(t, r.Do(t.Context(), drain(node)))
	r.awaitNodes(0)

	wantError(t, "draining a stranger", r.Do(t.Context(), drain("stranger")), grow.ErrNotFound)
	wantError(t, "releasing a stranger", r.Do(t.Context(), unquarantine("stranger")), grow.ErrNotFound)
}

func TestAHungHeadDelaysNeitherRequestsNorTheStop(t *testing.T) {
	r := newRig(t, "--head-timeout", "1h")
	r.lab.FailHead(head.AllRoutes, head.Hang)
	stop := r.start(r.openStore())
	r.await("a request to hang", func(now lab.Snapshot) bool { return now.HeadRequests[head.GrowDecision] > 0 })

	status, err := r.Status(t.Context())
	must(t, err)
	want(t, "demand known", status.DemandKnown, false)
	must(t, stop())
}

func TestAReloadBeforeTheControllerIsActiveIsKeptForThen(t *testing.T) {
	r := newRig(t)
	r.configure("min_nodes: 1")
	must(t, r.Reload())
	r.configure("min_nodes: 2\nframework_name: another")
	if err := r.Reload(); err == nil || !strings.Contains(err.Error(), "restart") {
		t.Errorf("a change that needs a restart gave %v", err)
	}

	r.start(r.openStore())
	r.awaitNodes(1)
	want(t, "launches", r.awaitPolls().Launches, 1)
}

func TestAReloadIsRefusedIfAPoolWouldServeALeasesGroup(t *testing.T) {
	r := newRig(t)
	r.start(r.openStore())
	r.awaitPolls()
	must(t, r.Do(t.Context(), func(core *grow.Core, now time.Time) error {
		return core.PutLease(grow.Lease{Name: "course", Pool: "default", Nodes: 1, Group: "Class", From: now}, now)
	}))
	r.configure("pools: [{name: default}, {node_group: class}]")
	wantWords(t, r.Reload(), "lease course: the pool class serves Class")
	want(t, "pools", len(r.Settings().Policy.Pools), 1)
}

// slowStore holds back the first save of a node.
type slowStore struct {
	store.Store
	used          atomic.Bool
	held, release chan struct{}
}

func (s *slowStore) Save(ctx context.Context, changes grow.Changes) error {
	if len(changes.Nodes) > 0 && !s.used.Swap(true) {
		close(s.held)
		select {
		case <-s.release:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return s.Store.Save(ctx, changes)
}

func TestNoTaskIsLaunchedBeforeItsNodeIsSaved(t *testing.T) {
	r := newRig(t, "--min-nodes", "1")
	slow := &slowStore{Store: r.openStore(), held: make(chan struct{}), release: make(chan struct{})}
	r.start(slow)
	<-slow.held
	want(t, "ACCEPT calls during the save", r.awaitPolls().MesosCalls["ACCEPT"], 0)

	close(slow.release)
	r.awaitNodes(1)
}
