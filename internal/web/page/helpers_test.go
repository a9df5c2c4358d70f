package page

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

func fetch(tb testing.TB, p *Page, target string) *httptest.ResponseRecorder {
	tb.Helper()
	reply := httptest.NewRecorder()
	p.Handler().ServeHTTP(reply, httptest.NewRequestWithContext(tb.Context(), http.MethodGet, target, nil))
	return reply
}

func ask(t *testing.T, p *Page, parameters string) (history historyReply) {
	t.Helper()
	reply := fetch(t, p, "/api/v1/history?"+parameters)
	if err := json.Unmarshal(reply.Body.Bytes(), &history); err != nil || reply.Code != http.StatusOK {
		t.Fatalf("%s: status %d, %v: %s", parameters, reply.Code, err, reply.Body)
	}
	return history
}

func poolOf(name string, demandCores, heldNodes int) grow.PoolStatus {
	return grow.PoolStatus{
		PoolRecord: grow.PoolRecord{Name: name},
		Demand:     grow.Amount{Cores: demandCores}, Held: grow.Capacity{Nodes: heldNodes, Cores: 8 * heldNodes},
	}
}

// fixed is a controller with one status.
type fixed grow.Status

func (f fixed) Status(context.Context) (grow.Status, error) { return grow.Status(f), nil }

func (f fixed) Overview(context.Context) (grow.Status, error) {
	f.Nodes = nil
	return grow.Status(f), nil
}

func sample(p *Page, status grow.Status) { p.Sample(context.Background(), fixed(status)) }

func samplePools(p *Page, pools ...grow.PoolStatus) {
	sample(p, grow.Status{Time: time.Now(), DemandKnown: true, Pools: pools})
}

func nodeOf(name, pool string, state heartbeat.State) grow.NodeStatus {
	return grow.NodeStatus{Record: heartbeat.Record{
		Name: name, Host: name + ".example", TaskID: "task", Pool: pool, Cores: 8, State: state, Since: time.Now(),
	}}
}

func manyNodes(count int) []grow.NodeStatus {
	nodes := make([]grow.NodeStatus, count)
	for i := range nodes {
		nodes[i] = nodeOf(fmt.Sprint("cn", i), "general", heartbeat.Running)
	}
	return nodes
}

func sampleNodes(p *Page, nodes ...grow.NodeStatus) {
	sample(p, grow.Status{Time: time.Now(), Nodes: nodes})
}

func observe(p *Page, kind grow.EventKind, name string, to heartbeat.State, why heartbeat.Reason) {
	p.Observe([]grow.Event{{
		Time: time.Now(), Kind: kind, Node: name, Host: name + ".example", TaskID: "task", Pool: "general", Cores: 8, To: to, Reason: why,
	}})
}

func move(p *Page, name string, to heartbeat.State, why heartbeat.Reason) {
	observe(p, grow.Transition, name, to, why)
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
