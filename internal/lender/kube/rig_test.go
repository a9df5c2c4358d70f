package kube

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/hpcpool/hpcpool/grow"
)

// sessionWith returns a session that holds the Lease, has the node n1, and is answered by the handler.
func sessionWith(t *testing.T, handler http.HandlerFunc) *session {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	api, err := newClient(&rest.Config{Host: server.URL}, "hpc")
	if err != nil {
		t.Fatal(err)
	}
	l := &live{client: api, name: "test", lease: new(lease), refusals: refusals{}}
	l.lease.heldUntil.Store(new(time.Now().Add(time.Hour)))
	s := newSession(l, func(grow.LenderEvent) {})
	s.ctx, s.cluster.node("n1").facts = t.Context(), &facts{Ready: true}
	return s
}

// finishCalls runs what follows from each call, until none is under way.
func finishCalls(s *session) {
	for s.helpers.Wait(); len(s.inbox) > 0; s.helpers.Wait() {
		(<-s.inbox)()
	}
}
