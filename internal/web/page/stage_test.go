package page_test

import (
	"context"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/page"
)

// stage is the real server before a scripted controller, for what the lab would take too long to reach.
type stage struct {
	api.Controller
	// status is nil for a standby.
	status  atomic.Pointer[grow.Status]
	server  *api.Server
	history *page.Page
	url     string
}

func setStage(t *testing.T) *stage {
	t.Helper()
	s := &stage{history: page.New()}
	s.server = api.NewServer(api.Options{Controller: s, Lender: "Mesos"})
	s.server.Mount(s.history.Handler(), "/{$}", "/assets/", "/api/v1/history")
	listener := httptest.NewServer(s.server)
	t.Cleanup(listener.Close)
	s.url = listener.URL + "/"
	return s
}

func (s *stage) Status(context.Context) (grow.Status, error) {
	if status := s.status.Load(); status != nil {
		return *status, nil
	}
	return grow.Status{}, controller.ErrNotActive
}

func (s *stage) Overview(ctx context.Context) (grow.Status, error) { return s.Status(ctx) }

func (s *stage) Describe(ctx context.Context, selection grow.Selection) (grow.Status, error) {
	status, err := s.Status(ctx)
	if selection == (grow.Selection{}) {
		status.Nodes = nil
	}
	return status, err
}

func (s *stage) NodeNames(ctx context.Context) (names []string, _ error) {
	status, err := s.Status(ctx)
	for _, n := range status.Nodes {
		names = append(names, n.Name)
	}
	return names, err
}

// FindJob knows no job.
func (s *stage) FindJob(context.Context, string) (hpcclient.JobReport, error) {
	return hpcclient.JobReport{}, hpcclient.ErrNoSuchJob
}

func (s *stage) show(t *testing.T, status *grow.Status) {
	t.Helper()
	s.status.Store(status)
	s.history.Sample(t.Context(), s)
}

// crowd is a pool named general, whose nodes joined a minute ago.
func crowd(names ...string) *grow.Status {
	now := time.Now()
	status := &grow.Status{Time: now, Connected: true, DemandKnown: true, MaxTotalNodes: grow.Unlimited, Pools: []grow.PoolStatus{{
		PoolRecord: grow.PoolRecord{Name: "general"}, Limits: grow.Limits{MaxNodes: len(names), MaxCores: 64 * len(names)},
		Held: grow.Capacity{Nodes: len(names), Cores: 64 * len(names)},
	}}}
	for _, name := range names {
		status.Nodes = append(status.Nodes, grow.NodeStatus{Record: heartbeat.Record{
			Name: name, Host: name, Pool: "general", Cores: 64, State: heartbeat.Running, Reason: "joined",
			BorrowedAt: now.Add(-2 * time.Minute), Since: now.Add(-time.Minute),
		}})
	}
	return status
}
