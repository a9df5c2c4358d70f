package api

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestBadLeasesAndReclaimsAreRefusedWithTheCause(t *testing.T) {
	s := newSimulated(t, 2)
	s.Config.Pools[0].Limits.MaxNodes = 4
	s.Reconfigure(s.Config)
	server := NewServer(Options{Controller: s, Token: fixedToken})
	const lease, reclaim, soon = "PUT /api/v1/leases/course ", "POST /api/v1/reclaim ", `"2030-03-04T12:00:00Z"`
	for _, test := range []struct {
		request string
		status  int
		says    string
	}{
		{lease + `{}`, 400, "nodes must be from 1"},
		{lease + `{"nodes": -1}`, 400, "nodes must be from 1"},
		{lease + `{"nodes": 1e30}`, 400, "not the JSON object"},
		{lease + `{"node": 1}`, 400, "unknown field"},
		{lease + `{"nodes": 1, "pool": "gpu"}`, 404, "no pool"},
		{lease + `{"nodes": 1, "group": "a,b"}`, 400, "cannot be a group's name"},
		{lease + `{"nodes": 1, "group": "mesos"}`, 409, "every borrowed node"},
		{lease + `{"nodes": 1, "group": "render"}`, 409, "the pool render serves"},
		{lease + `{"nodes": 1, "from": "2030-03-04 14:00"}`, 400, "not the JSON object"},
		{lease + `{"nodes": 1, "until": "2030-03-04T08:00:00Z"}`, 400, "has passed"},
		{lease + `{"nodes": 1, "from": ` + soon + `, "until": ` + soon + `}`, 400, "is not after from"},
		{lease + `{"nodes": 1, "from": "9999-01-01T00:00:00Z"}`, 400, "years away"},
		{lease + `{"nodes": 5, "from": ` + soon + `}`, 409, "at 2030-03-04T12:00:00Z"},
		{`PUT /api/v1/leases/%1b[2J {"nodes": 1}`, 400, "cannot be a lease's name"},
		{"GET /api/v1/leases/course", 404, "no lease"},
		{"DELETE /api/v1/leases/course", 404, "no lease"},
		{"POST /api/v1/leases/course", 405, "GET, PUT, DELETE"},
		{reclaim + `{"by": ` + soon + `}`, 400, "either a number"},
		{reclaim + `{"nodes": 1, "hosts": ["cn1"], "by": ` + soon + `}`, 400, "either a number"},
		{reclaim + `{"nodes": -1, "by": ` + soon + `}`, 400, "1 or more"},
		{reclaim + `{"nodes": 1}`, 400, "give the deadline"},
		{reclaim + `{"nodes": 1, "by": "2030-03-04T08:00:00Z"}`, 400, "has passed"},
		{reclaim + `{"nodes": 1, "by": ` + soon + `, "until": "2030-03-04T11:00:00Z"}`, 400, "is not after by"},
		{reclaim + `{"hosts": ["cn9"], "by": ` + soon + `}`, 404, "cn9"},
		{reclaim + `{"hosts": ["cn1"], "pool": "render", "by": ` + soon + `}`, 404, "CN1"},
		{"DELETE /api/v1/reclaims/1", 404, "not found"},
	} {
		if got := send(server, test.request, withToken...); got.Code != test.status || !strings.Contains(got.Body.String(), test.says) {
			t.Errorf("%s gives %d %s, not %d with %q", test.request, got.Code, got.Body, test.status, test.says)
		}
	}
	if status := s.Core.Status(); len(status.Leases)+len(status.Reclaims) > 0 {
		t.Errorf("something was made: %+v %+v", status.Leases, status.Reclaims)
	}
}

func TestARepeatedLeaseChangesNothingAndOneThatIsNotSavedIsNotAcknowledged(t *testing.T) {
	s := newSimulated(t, 1)
	server := NewServer(Options{Controller: s, Token: fixedToken})
	const put = `PUT /api/v1/leases/course {"nodes": 1}`
	s.saveErr = errors.New("disk full")
	if got := send(server, put, withToken...); got.Code != http.StatusServiceUnavailable {
		t.Errorf("an unsaved lease gives %d %s", got.Code, got.Body)
	}
	s.saveErr = nil
	first := ask[Lease](t, server, put)
	s.Run(time.Hour)
	if again := ask[Lease](t, server, put); !again.From.Equal(first.From) || again.State != grow.LeaseReady {
		t.Errorf("it was %+v, and is now %+v", first, again)
	}
}

func TestReclaimsAddUpAndAreCutToWhatIsHeld(t *testing.T) {
	s := newSimulated(t, 5)
	server := NewServer(Options{Controller: s, Token: fixedToken})
	by := `"by": "` + sim.Start.Add(time.Hour).Format(time.RFC3339) + `"}`
	for _, test := range []struct {
		request         string
		nodes, maxNodes int
	}{
		{`{"nodes": 9, "dry_run": true, `, 5, 0},
		{`{"nodes": 2, "pool": "default", `, 2, 3},
		{`{"nodes": 1, `, 1, 2},
		{`{"nodes": 9, "pool": "default", `, 3, 0},
	} {
		got := ask[ReclaimOutcome](t, server, "POST /api/v1/reclaim "+test.request+by).Reclaim
		if got.Nodes != test.nodes || *got.MaxNodes != test.maxNodes {
			t.Errorf("%s takes %d and leaves %d, not %d and %d", test.request, got.Nodes, *got.MaxNodes, test.nodes, test.maxNodes)
		}
	}
}
