package page_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
	"github.com/hpcpool/hpcpool/internal/testing/testpage"
	"github.com/hpcpool/hpcpool/internal/web/api"
	"github.com/hpcpool/hpcpool/internal/web/page"
)

// scripted stands behind the real server, for what the lab would take too long to reach.
type scripted struct {
	api.Controller
	// status is nil for a standby.
	status atomic.Pointer[grow.Status]
}

func (s *scripted) Status(context.Context) (grow.Status, error) {
	if status := s.status.Load(); status != nil {
		return *status, nil
	}
	return grow.Status{}, controller.ErrNotActive
}

func (s *scripted) Overview(ctx context.Context) (grow.Status, error) { return s.Status(ctx) }

func crowd(names ...string) *grow.Status {
	now := time.Now()
	status := &grow.Status{Time: now, Connected: true, DemandKnown: true, Pools: []grow.PoolStatus{{
		PoolRecord: grow.PoolRecord{Name: "general"}, Limits: grow.Limits{MaxNodes: len(names), MaxCores: 64 * len(names)},
		Held: grow.Capacity{Nodes: len(names), Cores: 64 * len(names)},
	}}}
	for _, name := range names {
		status.Nodes = append(status.Nodes, grow.NodeStatus{Record: heartbeat.Record{
			Name: name, Host: name, Pool: "general", Cores: 64, State: heartbeat.Running, Reason: "joined", Since: now.Add(-time.Minute),
		}})
	}
	return status
}

func TestAStandbyBecomesActiveWith10000Nodes(t *testing.T) {
	t.Parallel()
	pools, history := &scripted{}, page.New()
	handler := api.NewServer(api.Options{Controller: pools})
	handler.Mount(history.Handler(), "/{$}", "/assets/", "/api/v1/history")
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	b := testpage.Open(t, server.URL+"/")

	b.AwaitText("#banner", "This controller is a standby.")
	b.AwaitText("#no-samples", "No figures")
	b.Photograph("standby")

	const hostile = `"><img src=x onerror=alert(1)><script>alert(2)</script>`
	names := []string{hostile}
	for i := 1; i < 10_000; i++ {
		names = append(names, fmt.Sprint("cn", i))
	}
	status := crowd(names...)
	status.Nodes[7000].State = heartbeat.Draining
	pools.status.Store(status)
	history.Sample(t.Context(), pools)
	b.AwaitText("#node-count", "10,000 held")
	b.Await(`document.querySelector('#banner').textContent === ''`)

	b.Press("#node-list", kb.Home)
	b.AwaitText(".node .name", hostile)
	b.AwaitText("#story", hostile)
	b.Await(`!document.querySelector('main :is(img, script)')`)

	b.Press("#node-list", kb.End)
	b.AwaitText(`.node[aria-selected="true"]`, "cn9999")
	if rows := testpage.Evaluate[int](b, `document.querySelectorAll('.node').length`); rows > 50 {
		t.Errorf("%d rows exist, though few are in view", rows)
	}
	b.Photograph("crowd")

	b.Press("#filter", "CN700")
	b.AwaitText("#node-count", "11 nodes found")
	b.Press("#state", "D")
	b.AwaitText("#node-count", "1 node found")
	b.AwaitText(".node", "cn7000draining")
	b.Press("#filter", "x")
	b.AwaitText("#no-nodes", "No node matches")

	largest := testpage.Evaluate[int](b, `Math.max(...performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize))`)
	if largest == 0 || largest > 32<<10 {
		t.Errorf("the largest reply had %d bytes", largest)
	}

	burst := func(count int, why heartbeat.Reason) {
		handler.Observe(slices.Repeat([]grow.Event{{Time: time.Now(), Kind: grow.Transition, Reason: why, Node: "cn1"}}, count))
	}
	burst(1000, "joined")
	b.Do(chromedp.Reload())
	b.AwaitText("#events", "joined999 more like this")
	burst(10_000, "idle")
	b.AwaitText("#events", "idleat least 4,095 more like this")
	b.CheckConduct()
}
