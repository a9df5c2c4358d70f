package kube

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestAnOldMountFaultCondemnsOnlyAPodWhoseNodeHasNotStarted(t *testing.T) {
	waits := func(reason string) corev1.ContainerState {
		return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
	}
	for name, c := range map[string]struct {
		node, sidecar corev1.ContainerState
		deletes       int32
	}{"nothing runs": {waits("ContainerCreating"), waits("ContainerCreating"), 1}, "the node runs": {runs, waits("ImagePullBackOff"), 0}} {
		t.Run(name, func(t *testing.T) {
			var deletes atomic.Int32
			s := sessionWith(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodDelete {
					deletes.Add(1)
				}
				_, _ = io.WriteString(w, `{"items": [{"involvedObject": {"uid": "ours"}, "message": "secret \"munge\" not found"}]}`)
			})
			pod := podWith(s, corev1.Container{Name: "node"}, corev1.Container{Name: "sidecar"})
			pod.Status = corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{Name: "node", State: c.node}, {Name: "sidecar", State: c.sidecar}}}
			s.observeOwnPod(pod, false)
			s.settleTasks(time.Now())
			s.lookForMountFaults(time.Now().Add(mountWait))
			finishCalls(s)
			s.settleTasks(time.Now())
			if finishCalls(s); deletes.Load() != c.deletes {
				t.Errorf("%d deletes, want %d", deletes.Load(), c.deletes)
			}
		})
	}
}
