package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

const testToken = "a-token-that-is-long-enough"

func fixedToken() string { return testToken }

// simulated is a Controller around the real decision core.
type simulated struct {
	*sim.Sim
	mu    sync.Mutex
	asked int
	// fault answers every question, if it is set.
	fault, reloadErr, saveErr error
}

// newSimulated has two pools, and CN1 and on busy in the first.
func newSimulated(tb testing.TB, nodes int) *simulated {
	tb.Helper()
	s := &simulated{Sim: sim.New(sim.Config(sim.Pool(""), sim.Pool("Render")), 1)}
	s.AddHosts("cn", nodes, 8)
	job := s.Head.Submit(sim.Job{Nodes: nodes})
	if !s.RunUntil(time.Hour, job.Running) {
		tb.Fatal("the job never started")
	}
	s.Run(30 * time.Second)
	return s
}

func (s *simulated) answer(question func() grow.Status) (grow.Status, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked++
	return question(), s.fault
}

func (s *simulated) Overview(context.Context) (grow.Status, error) { return s.answer(s.Core.Overview) }

func (s *simulated) Describe(_ context.Context, selection grow.Selection) (grow.Status, error) {
	return s.answer(func() grow.Status { return s.Core.Describe(selection) })
}

func (s *simulated) NodeNames(context.Context) ([]string, error) { return s.Core.NodeNames(), nil }

func (s *simulated) Do(_ context.Context, request func(*grow.Core, time.Time) error) error {
	return request(s.Core, s.Now)
}

func (s *simulated) AwaitSave(context.Context) error { return s.saveErr }

func (*simulated) FindJob(context.Context, string) (hpcclient.JobReport, error) {
	return hpcclient.JobReport{}, hpcclient.ErrNoJobs
}

func (s *simulated) Reload() error { return s.reloadErr }

// send takes "METHOD /path [body]", and headers as names and values in turn.
func send(server *Server, request string, headers ...string) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(request, " ", 3), "")
	r := httptest.NewRequestWithContext(context.Background(), parts[0], "http://127.0.0.1:8350"+parts[1], strings.NewReader(parts[2]))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, r)
	return reply
}

var withToken = []string{"Authorization", "Bearer " + testToken}

func ask[Reply any](t *testing.T, server *Server, request string) (reply Reply) {
	t.Helper()
	got := send(server, request, withToken...)
	if err := json.Unmarshal(got.Body.Bytes(), &reply); err != nil || got.Code != http.StatusOK {
		t.Fatalf("%s gives %d %s: %v", request, got.Code, got.Body, err)
	}
	return reply
}
