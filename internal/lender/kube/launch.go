package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hpcpool/hpcpool/grow"
)

func (s *session) launch(launches []grow.Launch) {
	byPool := map[string][]*corev1.Pod{}
	for _, launch := range launches {
		n := s.cluster.nodes[s.offers.answer(launch.OfferID)]
		switch template := (*s.templates)[launch.Pool]; {
		case n == nil || template == nil:
			s.report(grow.TaskChanged{Task: launch.Task, Status: grow.TaskRefused, Message: "the node changed after it was offered"})
		case !s.refusals.mayTry(launch.Pool, time.Now()):
			s.report(grow.TaskChanged{Task: launch.Task, Status: grow.TaskRefused, Message: "the pool tries one pod at a time"})
			s.offers.nextScan = time.Time{}
		default:
			s.refusals.tried(launch.Pool, time.Now())
			s.tasks[launch.Task.ID] = &task{Task: launch.Task}
			byPool[launch.Pool] = append(byPool[launch.Pool], newPod(template, s.name, launch.Task.ID, n))
		}
	}
	for _, pods := range byPool {
		s.call(func() func() {
			err := s.prepare(s.ctx, pods)
			return func() {
				for _, pod := range pods {
					if err != nil {
						s.notCreated(pod, err)
					} else {
						s.call(func() func() { return s.create(pod) })
					}
				}
			}
		})
	}
}

// create runs off the loop. The watch tells of its success.
func (s *session) create(pod *corev1.Pod) (then func()) {
	err := do(s.ctx, s.pods(http.MethodPost).Body(pod), nil)
	if err == nil {
		return func() {}
	}
	// The library may have sent it twice, and at a full quota a repeat is refused although the pod exists.
	var found corev1.Pod
	if do(s.ctx, s.pods(http.MethodGet).Name(pod.Name), &found) == nil && found.Annotations[taskAnnotation] == pod.Annotations[taskAnnotation] {
		return func() {}
	}
	return func() { s.notCreated(pod, err) }
}

func (s *session) notCreated(pod *corev1.Pod, err error) {
	t := s.tasks[pod.Annotations[taskAnnotation]]
	switch {
	case t == nil || t.pod != nil:
	case isInDoubt(err):
		s.end(fmt.Errorf("the pod %s may or may not have been made: %w", pod.Name, err))
	default:
		cause := withMend(err)
		if apierrors.IsAlreadyExists(err) {
			s.offers.rest(t.MachineID, time.Now().Add(raceRest))
		} else {
			s.refuse(t, cause)
		}
		s.forget(t)
		s.report(grow.TaskChanged{Task: t.Task, Status: grow.TaskRefused, Message: cause.Error()})
	}
}

func isInDoubt(err error) bool {
	_, isTransport := errors.AsType[*url.Error](err)
	return isTransport || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || errors.Is(err, context.DeadlineExceeded)
}
