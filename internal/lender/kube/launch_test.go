package kube

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/grow"
)

func TestANodeWhosePodIsNotAdmittedGoesBehindItsEquals(t *testing.T) {
	s := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/pods") {
			// As for a node with more memory than the quota allows.
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "{}")
	})
	s.templates = &map[string]*corev1.Pod{"pool": {Spec: corev1.PodSpec{Containers: make([]corev1.Container, 1)}}}
	s.cluster.node("n2").facts = &facts{Ready: true}

	for try, want := range []string{"n1", "n2", "n1"} {
		offers := s.scan(time.Now())
		if len(offers) != 2 || offers[0].Host != want {
			t.Fatalf("try %d is offered %+v, want both nodes and %s first", try+1, offers, want)
		}
		s.offers.answer(offers[1].ID)
		s.launch([]grow.Launch{{Task: grow.Task{ID: "pool.1", MachineID: want}, Pool: "pool", OfferID: offers[0].ID}})
		finishCalls(s)
		s.refusals["pool"].retry.Next = time.Time{}
	}
}
