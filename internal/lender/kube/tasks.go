package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	// raceRest is for a node that our pod did not get.
	raceRest = 5 * time.Second
	// mountWait is how long a pod may be in the making before its events are read.
	mountWait   = 10 * time.Second
	deleteRetry = 5 * time.Second
)

// task follows one of our pods from its launch until it is gone.
type task struct {
	grow.Task
	// pod is nil until the watch has shown it.
	pod  *corev1.Pod
	gone bool
	// started is set once its start has been noted, or if that was before we knew of it.
	started bool

	told     grow.TaskStatus
	recalled bool
	// verdict is set once the pod has to go, and is told when it has ended.
	verdict *grow.TaskChanged
	// nextDelete and nextEventsRead space those calls.
	nextDelete, nextEventsRead time.Time
}

func (t *task) pool() string {
	pool, _, _ := strings.Cut(t.ID, ".")
	return pool
}

func (s *session) observeOwnPod(pod *corev1.Pod, deleted bool) {
	id := pod.Annotations[taskAnnotation]
	t := s.tasks[id]
	if t == nil {
		t = &task{Task: grow.Task{ID: id, MachineID: cmp.Or(pod.Annotations[nodeAnnotation], pod.Spec.NodeName)}}
		t.started = pod.Status.Phase == corev1.PodRunning
		s.tasks[id] = t
	}
	// Of a pod's bulk, only these are needed.
	t.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, DeletionTimestamp: pod.DeletionTimestamp},
		Spec: corev1.PodSpec{
			NodeName: pod.Spec.NodeName, Tolerations: pod.Spec.Tolerations, TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			Containers: []corev1.Container{{Name: pod.Spec.Containers[0].Name}},
		},
		Status: pod.Status,
	}
	t.gone, s.unsettled[id] = deleted, t
}

func (s *session) forget(t *task) {
	delete(s.tasks, t.ID)
	delete(s.unsettled, t.ID)
	s.offers.nextScan = time.Time{}
}

// kill does nothing to a pod that has not shown yet, since the core repeats it.
func (s *session) kill(which grow.Task) {
	switch t := s.tasks[which.ID]; {
	case t == nil:
		s.report(grow.TaskChanged{Task: which, Status: grow.TaskLost, Message: "its pod is gone"})
	case t.pod != nil:
		s.condemn(t, grow.TaskKilled, "its pod was deleted, as hpcpool asked")
	}
}

func (s *session) condemn(t *task, status grow.TaskStatus, message string) {
	if t.verdict == nil {
		t.verdict = &grow.TaskChanged{Task: t.Task, Status: status, Message: message}
	}
	s.unsettled[t.ID] = t
}

// settleTasks tells the core what has changed, and deletes the pods that have to go.
func (s *session) settleTasks(now time.Time) {
	var recalls []grow.Recall
	for _, id := range slices.Sorted(maps.Keys(s.unsettled)) {
		t := s.unsettled[id]
		if t.pod == nil {
			delete(s.unsettled, id)
			continue
		}
		n := s.cluster.nodes[t.MachineID]
		if n != nil && n.facts == nil {
			n = nil
		}
		s.judge(t, n, now)
		s.tell(t, n)
		if t.verdict == nil && !t.recalled && (t.pod.DeletionTimestamp != nil || n != nil && n.isWantedBack(t.pod)) {
			t.recalled = true
			recalls = append(recalls, grow.Recall{ID: t.ID, MachineID: t.MachineID, Window: grow.Window{Start: now}, Until: now.AddDate(1, 0, 0)})
		}
		s.followUp(t, now)
	}
	if recalls != nil {
		s.report(grow.Recalled{Recalls: recalls})
	}
}

// judge condemns a pod that has ended, or will never start.
func (s *session) judge(t *task, n *node, now time.Time) {
	status, message := outcome(t.pod, t.gone)
	switch {
	case status == "" || t.verdict != nil:
		return
	case status == grow.TaskKilled && (n == nil || !n.Ready):
		status = grow.TaskLost
	case status == grow.TaskKilled && !hasEnded(t.pod) && t.pod.Spec.NodeName != "":
		// After a forced delete its processes live on for a while.
		s.offers.resting[t.MachineID] = now.Add(raceRest)
	case status == grow.TaskRefused && startFault(t.pod) != "":
		s.refuse(t, errors.New(message))
	case status == grow.TaskRefused:
		// If the node still looks free after a rest, it was no race.
		if s.misplaced[t.MachineID] && n != nil && n.describe(nil).Unfit == "" {
			s.refuse(t, fmt.Errorf("%s; correct the pod template", message))
		}
		s.misplaced[t.MachineID], s.offers.resting[t.MachineID] = true, now.Add(raceRest)
	}
	s.condemn(t, status, message)
}

func (s *session) tell(t *task, n *node) {
	change := grow.TaskChanged{Task: t.Task, Status: grow.TaskPending}
	switch {
	case t.verdict != nil && (t.gone || hasEnded(t.pod) || t.verdict.Status == grow.TaskFailed):
		change = *t.verdict
	case t.pod.Spec.NodeName != "" && (n == nil || !n.Ready):
		change.Status, change.Message = grow.TaskUnreachable, "its node is not ready, or no longer in the cluster"
	case t.pod.Status.Phase == corev1.PodRunning:
		change.Status = grow.TaskRunning
		if delete(s.misplaced, t.MachineID); !t.started {
			t.started = true
			s.accept(t)
		}
	}
	if change.Status != t.told {
		t.told = change.Status
		s.report(change)
	}
}

// followUp leaves the task unsettled if it needs a look at a later time.
func (s *session) followUp(t *task, now time.Time) {
	switch pod := t.pod; {
	case t.gone:
		s.forget(t)
	case t.verdict != nil && pod.DeletionTimestamp == nil:
		if !now.Before(t.nextDelete) {
			t.nextDelete = now.Add(deleteRetry)
			s.call(func() func() { return s.noteFailure(s.deletePod(s.ctx, pod.Name, pod.UID)) })
		}
		s.wakeAt(t.nextDelete)
	case t.verdict == nil && isInTheMaking(pod):
		if !t.nextEventsRead.IsZero() && !now.Before(t.nextEventsRead) {
			s.call(func() func() { return s.readMountFault(t, pod.UID) })
		}
		if !now.Before(t.nextEventsRead) {
			t.nextEventsRead = now.Add(mountWait)
		}
		s.wakeAt(t.nextEventsRead)
	default:
		delete(s.unsettled, t.ID)
	}
}

// readMountFault runs off the loop. A missing Secret or ConfigMap shows only in an event.
func (s *session) readMountFault(t *task, uid types.UID) (then func()) {
	var events corev1.EventList
	// Without them, the provision timeout ends the wait.
	_ = do(s.ctx, s.core.Get().Namespace(s.namespace).Resource("events").Param("fieldSelector", "reason=FailedMount,involvedObject.uid="+string(uid)), &events)
	return func() {
		for _, event := range events.Items {
			if strings.HasSuffix(event.Message, "not found") && s.tasks[t.ID] == t && isInTheMaking(t.pod) {
				message := event.Message + "; create it, or correct the pod template"
				s.refuse(t, errors.New(message))
				s.condemn(t, grow.TaskRefused, message)
			}
		}
	}
}
