package kube

import (
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpcpool/hpcpool/grow"
)

// mountWait is how long pods may be in the making before their events are read.
const mountWait = 10 * time.Second

// lookForMountFaults asks once for all our pods, and only while one is slow to start. A missing Secret or ConfigMap shows only in an event.
func (s *session) lookForMountFaults(now time.Time) {
	if s.nextEventsRead.IsZero() {
		return
	}
	if now.Before(s.nextEventsRead) {
		s.wakeAt(s.nextEventsRead)
		return
	}
	slow := map[types.UID]*task{}
	for _, t := range s.tasks {
		if t.pod != nil && isInTheMaking(t.pod) {
			slow[t.pod.UID] = t
		}
	}
	if s.nextEventsRead = (time.Time{}); len(slow) == 0 {
		return
	}
	s.nextEventsRead = now.Add(mountWait)
	s.wakeAt(s.nextEventsRead)
	s.call(func() func() {
		var events corev1.EventList
		// Without them, the provision timeout ends the wait.
		_ = do(s.ctx, s.core.Get().Namespace(s.namespace).Resource("events").Param("fieldSelector", "reason=FailedMount"), &events)
		return func() {
			for _, event := range events.Items {
				if t := slow[event.InvolvedObject.UID]; t != nil && t.verdict == nil && isInTheMaking(t.pod) && strings.HasSuffix(event.Message, "not found") {
					message := event.Message + "; create it, or correct the pod template"
					s.refuse(t, errors.New(message))
					s.condemn(t, grow.TaskRefused, message)
				}
			}
		}
	})
}

// isInTheMaking cannot go by the phase alone, which stays Pending while a sidecar waits and the node runs jobs.
func isInTheMaking(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodPending && len(pod.Status.ContainerStatuses) > 0 && pod.DeletionTimestamp == nil && !nodeRuns(pod)
}
