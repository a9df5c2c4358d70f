package kube

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestATeardownThatWasFrozenPastItsLeaseDeletesNothing(t *testing.T) {
	s := sessionWith(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it sent %s %s", r.Method, r.URL.Path) })
	s.observeOwnPod(podWith(s, corev1.Container{Name: "node"}), false)
	s.lease.heldUntil.Store(new(time.Now().Add(-time.Minute)))
	if s.leave() == nil {
		t.Error("it claims to have left")
	}
}
