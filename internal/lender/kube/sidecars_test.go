package kube

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var (
	runs  = corev1.ContainerState{Running: new(corev1.ContainerStateRunning)}
	exits = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137}}
)

// podWith returns our pod on n1, as made from a template with those containers.
func podWith(s *session, containers ...corev1.Container) *corev1.Pod {
	pod := newPod(&corev1.Pod{Spec: corev1.PodSpec{Containers: containers}}, "test", "pool.1", s.cluster.node("n1"))
	pod.UID, pod.Spec.NodeName = "ours", "n1"
	return pod
}

func TestASidecarThatAWebhookPutsFirstIsNotTakenForTheNode(t *testing.T) {
	for name, c := range map[string]struct {
		proxy, node corev1.ContainerState
		deletes     int
	}{"the sidecar exits": {exits, runs, 0}, "the node exits": {runs, exits, 1}} {
		t.Run(name, func(t *testing.T) {
			s, deletes := refusingDeletes(t)
			pod := podWith(s, corev1.Container{Name: "node"})
			pod.Spec.Containers = slices.Insert(pod.Spec.Containers, 0, corev1.Container{Name: "proxy"})
			pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "node", State: c.node}, {Name: "proxy", State: c.proxy}}}
			s.observeOwnPod(pod, false)
			s.settleTasks(time.Now())
			s.settleTasks(time.Now().Add(logWait))
			if got := len(deletes()); got != c.deletes {
				t.Errorf("%d deletes, want %d", got, c.deletes)
			}
		})
	}
}
