//go:build linux

package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/internal/testing/testkube"
)

// Paths in the API. In a path or a body, $NS stands for the rig's namespace.
const (
	nodesPath     = "/api/v1/nodes"
	namespacePath = "/api/v1/namespaces/$NS"
	podsPath      = namespacePath + "/pods"
	ownerPath     = namespacePath + "/configmaps/" + instance + "-pods"
	classesPath   = "/apis/scheduling.k8s.io/v1/priorityclasses"
	rbacPath      = "/apis/rbac.authorization.k8s.io/v1"
	budgetPath    = "/apis/policy/v1/namespaces/$NS/poddisruptionbudgets/" + instance
	leasePath     = "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/" + instance

	atOnce = "?gracePeriodSeconds=0"
)

// try may be called from any goroutine, and during clean-up.
func (r *rig) try(method, path, body string) ([]byte, error) {
	expand := strings.NewReplacer("$NS", r.namespace).Replace
	return r.cluster.Request(context.WithoutCancel(r.Context()), method, expand(path), expand(body))
}

func (r *rig) ask(method, path, body string) []byte {
	r.Helper()
	reply, err := r.try(method, path, body)
	r.must(err)
	return reply
}

func (r *rig) create(path, body string) { r.Helper(); r.ask(http.MethodPost, path, body) }
func (r *rig) patch(path, body string)  { r.Helper(); r.ask(http.MethodPatch, path, body) }
func (r *rig) remove(path string)       { r.Helper(); r.ask(http.MethodDelete, path, "") }

func (r *rig) exists(path string) bool {
	r.Helper()
	_, err := r.try(http.MethodGet, path, "")
	if statusOf(err) != http.StatusNotFound {
		r.must(err)
	}
	return err == nil
}

func statusOf(err error) int {
	refusal, _ := errors.AsType[testkube.StatusError](err)
	return refusal.Code
}

func decode[Object any](r *rig, reply []byte) (object Object) {
	r.Helper()
	r.must(json.Unmarshal(reply, &object))
	return object
}

func (r *rig) pod(name string) corev1.Pod {
	r.Helper()
	return decode[corev1.Pod](r, r.ask(http.MethodGet, podsPath+"/"+name, ""))
}

func podFor(node string) string { return instance + "-" + node }

const oursOnly = "?labelSelector=app.kubernetes.io/managed-by%3Dhpcpool"

func (r *rig) ourPods() []corev1.Pod {
	r.Helper()
	return decode[corev1.PodList](r, r.ask(http.MethodGet, podsPath+oursOnly, "")).Items
}

// makeAccount makes the namespace, and an account with the rights that the guide lists.
func (r *rig) makeAccount() {
	r.Helper()
	r.create("/api/v1/namespaces", `metadata: {name: $NS}`)
	r.create(namespacePath+"/serviceaccounts", `metadata: {name: hpcpool}`)
	r.create(rbacPath+"/clusterroles", `{metadata: {name: $NS}, rules: [
		{apiGroups: [""], resources: [nodes, pods], verbs: [list, watch]},
		{apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}]}`)
	r.grant("create, get, delete")
	const binding = `{metadata: {name: $NS}, roleRef: {kind: %s, name: $NS}, subjects: [{kind: ServiceAccount, name: hpcpool, namespace: $NS}]}`
	r.create(rbacPath+"/clusterrolebindings", fmt.Sprintf(binding, "ClusterRole"))
	r.create(rbacPath+"/namespaces/$NS/rolebindings", fmt.Sprintf(binding, "Role"))
	r.token = decode[struct{ Status struct{ Token string } }](r, r.ask(http.MethodPost, namespacePath+"/serviceaccounts/hpcpool/token", `spec: {}`)).Status.Token
	r.await("the namespace's own account", func() bool { return r.exists(namespacePath + "/serviceaccounts/default") })
}

// grant sets the account's rights in its namespace.
func (r *rig) grant(podVerbs string) {
	r.Helper()
	r.ask(http.MethodPut, rbacPath+"/namespaces/$NS/roles/$NS", `{metadata: {name: $NS}, rules: [
		{apiGroups: [""], resources: [pods], verbs: [`+podVerbs+`]},
		{apiGroups: [""], resources: [pods/log], verbs: [get]},
		{apiGroups: [""], resources: [events, resourcequotas], verbs: [list]},
		{apiGroups: [""], resources: [configmaps], verbs: [create, get, delete]},
		{apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [create, get, delete]},
		{apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, update, delete]}]}`)
}

const madeUpCores = 8

// addNode makes up a ready node, and applies the JSON patches to it.
func (r *rig) addNode(suffix string, patches ...string) (name string) {
	r.Helper()
	name = r.namespace + "-" + suffix
	r.create(nodesPath, fmt.Sprintf(`{metadata: {name: %s, labels: {site: $NS, kubernetes.io/hostname: %[1]s, kubernetes.io/os: linux}},
		status: {conditions: [{type: Ready, status: "True"}], capacity: {cpu: %d, memory: 32Gi, pods: 110}}}`, name, madeUpCores))
	// Admission has tainted it as not ready.
	for _, patch := range append([]string{`{"spec": {"taints": null}}`}, patches...) {
		r.patch(nodesPath+"/"+name, patch)
	}
	return name
}

func taintPatch(key string) string {
	return `{"spec": {"taints": [{"key": "` + key + `", "value": "yes", "effect": "NoSchedule"}]}}`
}

// ownersPod is a pod of the cluster's owner, with further fields of its spec.
func ownersPod(name, spec string) string {
	return `{metadata: {name: ` + name + `}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: work, image: "` + testkube.BaseImage + `"}], ` + spec + `}}`
}

// wantUndisturbed checks that nobody has deleted or preempted a pod.
func (r *rig) wantUndisturbed(name string) {
	r.Helper()
	if pod := r.pod(name); pod.DeletionTimestamp != nil || hasCondition(&pod, corev1.DisruptionTarget, corev1.ConditionTrue) {
		r.Errorf("the pod %s was disturbed: %+v", name, pod.Status)
	}
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition.Status == status
		}
	}
	return false
}
