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

	"github.com/hpcpool/hpcpool/grow"
)

const (
	// raceRest is for a node that our pod did not get.
	raceRest = 5 * time.Second
	// A pod for a node that looks free may be unschedulable for a moment, as while its volume is claimed.
	unschedulableLimit = 15 * time.Second
	// unboundLimit is for a pod that no scheduler looks at.
	unboundLimit = 5 * time.Minute
	deleteRetry  = 5 * time.Second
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
	// killed is set once the core has asked for its end.
	killed bool
	// verdict is set while the pod has to go, and is told when it has ended. It lapses if the pod starts after all.
	verdict               *grow.TaskChanged
	firstSeen, nextDelete time.Time
	// keepUntil leaves the core time to ask for a failed pod's log.
	keepUntil time.Time
}

func (t *task) pool() string {
	pool, _, _ := strings.Cut(t.ID, ".")
	return pool
}

func (s *session) observeOwnPod(pod *corev1.Pod, deleted bool) {
	id := pod.Annotations[taskAnnotation]
	t := s.tasks[id]
	if t == nil {
		t = &task{Task: grow.Task{ID: id, MachineID: pod.Annotations[nodeAnnotation]}, started: pod.Status.Phase == corev1.PodRunning}
		s.tasks[id] = t
	}
	// Of a pod's bulk, only these are needed.
	t.pod = &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID, ResourceVersion: pod.ResourceVersion, DeletionTimestamp: pod.DeletionTimestamp},
		Spec: corev1.PodSpec{
			NodeName: pod.Spec.NodeName, Tolerations: pod.Spec.Tolerations, TerminationGracePeriodSeconds: pod.Spec.TerminationGracePeriodSeconds,
			Containers: []corev1.Container{{Name: cmp.Or(pod.Annotations[containerAnnotation], pod.Spec.Containers[0].Name)}},
		},
		Status: pod.Status,
	}
	s.cleanExitMessage(t)
	if pod.DeletionTimestamp == nil && nodeRuns(t.pod) {
		// It has started after all, and may get a job. Only the core can end it now.
		t.verdict = nil
	}
	t.nextDelete = time.Time{}
	t.gone, t.firstSeen, s.unsettled[id] = deleted, cmp.Or(t.firstSeen, time.Now()), t
}

func (s *session) forget(t *task) {
	delete(s.tasks, t.ID)
	delete(s.unsettled, t.ID)
	s.offers.nextScan = time.Time{}
}

// kill does nothing to a pod that has not shown yet, since the core repeats it.
// Nor does it repeat a delete that fails, since the core may have found a job on the node by then.
func (s *session) kill(which grow.Task) {
	switch t := s.tasks[which.ID]; {
	case t == nil:
		s.report(grow.TaskChanged{Task: which, Status: grow.TaskLost, Message: "its pod is gone"})
	case t.pod != nil:
		if t.killed = true; t.pod.DeletionTimestamp == nil {
			s.requestDelete(t.pod, nil)
		}
	}
}

func (s *session) requestDelete(pod *corev1.Pod, version *string) {
	s.call(func() func() { return s.noteFailure(s.deletePod(s.ctx, pod, version)) })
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
		if t.verdict == nil && !t.killed && !t.recalled && (t.pod.DeletionTimestamp != nil || n != nil && n.isWantedBack(t.pod)) {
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
	case t.verdict != nil:
		return
	case t.killed && status == grow.TaskKilled:
		message = "its pod was deleted, as hpcpool asked"
	case status == "" && t.pod.Spec.NodeName == "":
		s.judgeUnbound(t, n, now)
		return
	case status == "":
		return
	case status == grow.TaskKilled && t.pod.Spec.NodeName == "":
		status = grow.TaskRefused
	case status == grow.TaskKilled && (n == nil || !n.Ready):
		status = grow.TaskLost
	case status == grow.TaskRefused && startFault(t.pod) != "":
		s.refuse(t, errors.New(message))
	case status == grow.TaskRefused || status == grow.TaskKilled && !hasEnded(t.pod):
		// After a forced delete its processes live on for a while.
		s.offers.rest(t.MachineID, now.Add(raceRest))
	case status == grow.TaskFailed:
		t.keepUntil = now.Add(logWait)
	}
	s.condemn(t, status, message)
}

// judgeUnbound condemns a pod that has not got its node. It would take that whenever it frees, wanted or not.
func (s *session) judgeUnbound(t *task, n *node, now time.Time) {
	message := "no scheduler has placed its pod"
	if refusal := schedulersRefusal(t.pod); refusal != nil {
		message = "its pod did not get the node: " + refusal.Message
	}
	switch {
	case n == nil || n.isWantedBack(t.pod) || !n.Ready || n.guests > 0 && t.pod.Status.NominatedNodeName == "":
		s.condemn(t, grow.TaskRefused, "the node was no longer free")
	case !now.Before(t.bindingDeadline()):
		s.refuse(t, fmt.Errorf("%s; check the pod template and the scheduler", message))
		s.condemn(t, grow.TaskRefused, message)
	}
}

func (t *task) bindingDeadline() time.Time {
	if schedulersRefusal(t.pod) != nil {
		return t.firstSeen.Add(unschedulableLimit)
	}
	return t.firstSeen.Add(unboundLimit)
}

func (s *session) tell(t *task, n *node) {
	change := grow.TaskChanged{Task: t.Task, Status: grow.TaskPending}
	switch {
	case t.verdict != nil && (t.gone || hasEnded(t.pod) || t.verdict.Status == grow.TaskFailed):
		change = *t.verdict
	case t.pod.Spec.NodeName != "" && (n == nil || !n.Ready):
		change.Status, change.Message = grow.TaskUnreachable, "its node is not ready, or no longer in the cluster"
		if t.told == "" && t.pod.DeletionTimestamp == nil {
			// The core adopts only a task that it has heard to be alive.
			s.report(grow.TaskChanged{Task: t.Task, Status: grow.TaskPending})
		}
	case t.pod.Status.Phase == corev1.PodRunning:
		change.Status = grow.TaskRunning
		if delete(s.offers.misses, t.MachineID); !t.started {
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
	case now.Before(t.keepUntil):
		s.wakeAt(t.keepUntil)
	case t.verdict != nil && pod.DeletionTimestamp == nil:
		if !now.Before(t.nextDelete) {
			t.nextDelete = now.Add(deleteRetry)
			s.requestDelete(pod, &pod.ResourceVersion)
		}
		s.wakeAt(t.nextDelete)
	case t.verdict == nil && pod.Spec.NodeName == "":
		s.wakeAt(t.bindingDeadline())
	default:
		if delete(s.unsettled, t.ID); isInTheMaking(pod) && s.nextEventsRead.IsZero() {
			s.nextEventsRead = now.Add(mountWait)
		}
	}
}
