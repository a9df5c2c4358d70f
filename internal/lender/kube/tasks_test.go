package kube

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
