package kube

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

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

// refusingDeletes returns a session with the node n1, and a function that gives the deletes which it has tried.
func refusingDeletes(t *testing.T) (*session, func() []metav1.DeleteOptions) {
	t.Helper()
	asked := make(chan metav1.DeleteOptions, 100)
	s := sessionWith(t, func(w http.ResponseWriter, request *http.Request) {
		var options metav1.DeleteOptions
		body, _ := io.ReadAll(request.Body)
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &options); err != nil {
			t.Error(err)
		}
		asked <- options
		w.WriteHeader(http.StatusInternalServerError)
	})
	var deletes []metav1.DeleteOptions
	return s, func() []metav1.DeleteOptions {
		for s.helpers.Wait(); len(asked) > 0; {
			deletes = append(deletes, <-asked)
		}
		return deletes
	}
}

func TestAPodThatStartsBeforeItCouldBeDeletedIsLeftToTheCore(t *testing.T) {
	unpulled := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	for cause, first := range map[string]corev1.Pod{
		"its node was taken": {},
		"its image was late": {Spec: corev1.PodSpec{NodeName: "n1"}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: unpulled}}}},
	} {
		t.Run(cause, func(t *testing.T) {
			s, deletes := refusingDeletes(t)
			s.cluster.node("n1").guests = 1
			now := time.Now()
			see := func(version string, pod corev1.Pod) {
				pod.ObjectMeta = metav1.ObjectMeta{Name: "p", ResourceVersion: version, Annotations: map[string]string{taskAnnotation: "pool.1", nodeAnnotation: "n1"}}
				pod.Spec.Containers, now = make([]corev1.Container, 1), now.Add(time.Minute)
				s.observeOwnPod(&pod, false)
				s.settleTasks(now)
			}

			see("7", first)
			if tried := deletes(); len(tried) != 1 || *cmp.Or(tried[0].Preconditions.ResourceVersion, new("")) != "7" {
				t.Fatalf("want one delete of version 7, which cannot hit the pod once it has started, and got %v", tried)
			}
			running := []corev1.ContainerStatus{{State: corev1.ContainerState{Running: new(corev1.ContainerStateRunning)}}}
			see("8", corev1.Pod{Spec: corev1.PodSpec{NodeName: "n1"}, Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: running}})
			if len(deletes()) != 1 {
				t.Error("the pod was deleted while it ran")
			}
		})
	}
}

func TestADeleteThatFailsIsRepeatedOnlyIfTheKillIs(t *testing.T) {
	s, deletes := refusingDeletes(t)
	now := time.Now()
	s.observeOwnPod(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "p", Annotations: map[string]string{taskAnnotation: "pool.1", nodeAnnotation: "n1"}},
		Spec:       corev1.PodSpec{NodeName: "n1", Containers: make([]corev1.Container, 1)}, Status: corev1.PodStatus{Phase: corev1.PodRunning},
	}, false)

	for kills := 1; kills <= 2; kills++ {
		s.kill(grow.Task{ID: "pool.1", MachineID: "n1"})
		for range 3 {
			now = now.Add(time.Minute)
			s.settleTasks(now)
		}
		if len(deletes()) != kills {
			t.Fatalf("%d kills made %d deletes", kills, len(deletes()))
		}
	}
}
