package kube

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/hpcpool/hpcpool/grow"
)

func TestOnlyAPodThatStartsEndsARefusalEvenIfItIsNeverSeenPending(t *testing.T) {
	s := newSession(&live{refusals: refusals{}}, func(grow.LenderEvent) {})
	s.cluster.node("n1").facts = &facts{Ready: true}
	seeRunning := func(id string) {
		s.observeOwnPod(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{taskAnnotation: id, nodeAnnotation: "n1"}},
			Spec:       corev1.PodSpec{NodeName: "n1", Containers: make([]corev1.Container, 1)}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
		}, false)
		s.settleTasks(time.Now())
	}
	launched := &task{Task: grow.Task{ID: "pool.new", MachineID: "n1"}}
	s.tasks[launched.ID] = launched
	s.refuse(launched, errors.New("exceeded quota"))

	if seeRunning("pool.old"); s.refusals.summary() == nil {
		t.Error("a pod that ran already ended the refusal")
	}
	if seeRunning(launched.ID); s.refusals.summary() != nil {
		t.Error("the refusal outlasts a pod that started")
	}
}

func TestADeleteThatFailsIsRepeatedOnlyIfTheKillIs(t *testing.T) {
	var deletes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		deletes.Add(1)
		w.WriteHeader(http.StatusInternalServerError)
	}))
	defer server.Close()
	api, err := newClient(&rest.Config{Host: server.URL}, "hpc")
	if err != nil {
		t.Fatal(err)
	}
	now, l := time.Now(), &live{client: api, lease: new(lease)}
	l.lease.heldUntil.Store(new(now.Add(time.Hour)))
	s := newSession(l, func(grow.LenderEvent) {})
	s.ctx, s.cluster.node("n1").facts = t.Context(), &facts{Ready: true}
	s.observeOwnPod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "p", Annotations: map[string]string{taskAnnotation: "pool.1", nodeAnnotation: "n1"}},
		Spec:       corev1.PodSpec{NodeName: "n1", Containers: make([]corev1.Container, 1)}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}, false)

	for kills := int32(1); kills <= 2; kills++ {
		s.kill(grow.Task{ID: "pool.1", MachineID: "n1"})
		for range 3 {
			now = now.Add(time.Minute)
			s.settleTasks(now)
		}
		if s.helpers.Wait(); deletes.Load() != kills {
			t.Fatalf("%d kills made %d deletes", kills, deletes.Load())
		}
	}
}
