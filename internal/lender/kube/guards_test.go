package kube

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestAPoolThatLosesTheRaceToMakeTheOwnerStillGetsIt(t *testing.T) {
	var isMade atomic.Bool
	s := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			isMade.Store(true)
			w.WriteHeader(http.StatusConflict)
		case isMade.Load():
			_, _ = io.WriteString(w, `{"metadata": {"name": "test-pods", "uid": "winner"}}`)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	if owners := s.owner(t.Context()); len(owners) != 1 || owners[0].UID != "winner" {
		t.Errorf("its pods' owners are %v", owners)
	}
}
