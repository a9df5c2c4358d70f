//go:build linux

package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// podWatch follows a rig's pods. It is the kubelet of the made-up nodes, and has each of our running pods join the head.
type podWatch struct {
	rig *rig
	// services has what stops each node's.
	services map[types.UID]func()
	idle     atomic.Bool
	// joinsNone is for a setup that fails, whose pod may be seen running for a moment.
	joinsNone atomic.Bool

	mu sync.Mutex
	// firstSeen has every pod of ours that there ever was.
	firstSeen map[types.UID]time.Time
}

func (r *rig) watchPods() *podWatch {
	w := &podWatch{rig: r, services: map[types.UID]func(){}, firstSeen: map[types.UID]time.Time{}}
	var watching sync.WaitGroup
	watching.Go(func() {
		for r.Context().Err() == nil {
			// It fails while the API server is down. A fault that lasts fails the scenario's next wait.
			_ = w.follow(r.Context())
			select {
			case <-r.Context().Done():
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	r.Cleanup(watching.Wait)
	return w
}

func (w *podWatch) made() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.firstSeen)
}

// newest returns when the last of our pods was first seen.
func (w *podWatch) newest() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.MaxFunc(slices.Collect(maps.Values(w.firstSeen)), time.Time.Compare)
}

// standDown leaves pods on made-up nodes pending.
func (w *podWatch) standDown() { w.idle.Store(true) }

func (w *podWatch) follow(ctx context.Context) error {
	var list corev1.PodList
	reply, err := w.rig.try(http.MethodGet, podsPath, "")
	if err == nil {
		err = json.Unmarshal(reply, &list)
	}
	if err != nil {
		return err
	}
	for uid := range w.services {
		if !slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return pod.UID == uid }) {
			w.stopServices(uid)
		}
	}
	for _, pod := range list.Items {
		w.observe(&pod, false)
	}

	url := fmt.Sprintf("%s/api/v1/namespaces/%s/pods?watch=true&resourceVersion=%s", testkube.Server, w.rig.namespace, list.ResourceVersion)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+w.rig.cluster.Token)
	stream, err := w.rig.cluster.Client.Do(request)
	if err != nil {
		return err
	}
	defer stream.Body.Close()
	for events := json.NewDecoder(stream.Body); ; {
		var event struct {
			Type   string
			Object corev1.Pod
		}
		if err := events.Decode(&event); err != nil {
			return err
		}
		w.observe(&event.Object, event.Type == "DELETED")
	}
}

func (w *podWatch) observe(pod *corev1.Pod, gone bool) {
	if pod.Labels["app.kubernetes.io/managed-by"] == "hpcpool" {
		w.mu.Lock()
		if _, known := w.firstSeen[pod.UID]; !known {
			w.firstSeen[pod.UID] = time.Now()
		}
		w.mu.Unlock()
		if gone || pod.Status.Phase != corev1.PodRunning {
			w.stopServices(pod.UID)
		} else if w.services[pod.UID] == nil && !w.joinsNone.Load() {
			w.services[pod.UID] = w.rig.head.StartServices(pod.Spec.NodeName, int(pod.Spec.Containers[0].Resources.Limits.Cpu().Value()))
		}
	}
	if !gone && !w.idle.Load() && strings.HasPrefix(pod.Spec.NodeName, w.rig.namespace+"-") {
		w.playKubelet(pod)
	}
}

func (w *podWatch) stopServices(uid types.UID) {
	if stop := w.services[uid]; stop != nil {
		delete(w.services, uid)
		stop()
	}
}

// playKubelet ignores refusals: each means that the pod has changed, and so is seen again.
func (w *podWatch) playKubelet(pod *corev1.Pod) {
	path := podsPath + "/" + pod.Name
	setStatus := func(phase corev1.PodPhase, state string) {
		_, _ = w.rig.try(http.MethodPatch, path+"/status", fmt.Sprintf(
			`{"metadata": {"resourceVersion": %q}, "status": {"phase": %q, "containerStatuses": [{"name": %q, "state": %s}]}}`,
			pod.ResourceVersion, phase, pod.Spec.Containers[0].Name, state))
	}
	switch node, err := w.rig.try(http.MethodGet, nodesPath+"/"+pod.Spec.NodeName, ""); {
	case statusOf(err) == http.StatusNotFound || strings.Contains(string(node), `"status":"Unknown"`):
		// A machine that is gone or dead confirms nothing.
	case pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodPending:
		setStatus(corev1.PodRunning, `{"running": {}}`)
	case pod.DeletionTimestamp != nil && pod.Status.Phase == corev1.PodRunning:
		setStatus(corev1.PodFailed, `{"terminated": {"exitCode": 143}}`)
	case pod.DeletionTimestamp != nil:
		_, _ = w.rig.try(http.MethodDelete, path, fmt.Sprintf(`{gracePeriodSeconds: 0, preconditions: {uid: %q}}`, pod.UID))
	}
}
