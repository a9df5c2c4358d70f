package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
)

func TestAControllerThatLosesTheRaceForTheLeaseStandsBy(t *testing.T) {
	const record = `{"kind":"Lease","apiVersion":"coordination.k8s.io/v1","metadata":{"resourceVersion":"%d"},"spec":{"holderIdentity":%q}}`
	for name, firstRead := range map[string]int{"to make it": http.StatusNotFound, "to take it": http.StatusOK} {
		t.Run(name, func(t *testing.T) {
			var isLost atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				switch {
				case r.Method != http.MethodGet:
					isLost.Store(true)
					w.WriteHeader(http.StatusConflict)
				case isLost.Load():
					_, _ = fmt.Fprintf(w, record, 2, "winner")
				default:
					w.WriteHeader(firstRead)
					_, _ = fmt.Fprintf(w, record, 1, "")
				}
			}))
			defer server.Close()
			api, err := newClient(&rest.Config{Host: server.URL}, "hpc")
			if err != nil {
				t.Fatal(err)
			}
			err = (&lease{client: api, name: "pool", holder: "loser"}).claim(t.Context())
			if _, isTaken := errors.AsType[takenError](err); !isTaken || !strings.Contains(err.Error(), "stands by, since winner holds") {
				t.Errorf("got %v", err)
			}
		})
	}
}
