package kube

import (
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// waitsForNode leaves out a pod for which room is being made already, and those with which any hpcpool borrows.
func waitsForNode(pod *corev1.Pod) bool {
	return pod.Spec.NodeName == "" && pod.Status.NominatedNodeName == "" && schedulersRefusal(pod) != nil &&
		pod.DeletionTimestamp == nil && !hasEnded(pod) && pod.Annotations[taskAnnotation] == ""
}

// podNeeds is what a pod asks of a node, as an encoded spec. The many pods of one job share it.
type podNeeds unique.Handle[string]

func needsOf(pod *corev1.Pod) podNeeds {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	if isResident(pod) {
		// Its node's capacity is already less by these.
		for name := range requests {
			requests[name] = resource.Quantity{}
		}
	} else {
		for name, amount := range requests {
			if amount.IsZero() {
				delete(requests, name)
			}
		}
	}
	spec := corev1.PodSpec{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations, Resources: &corev1.ResourceRequirements{Requests: requests}}
	if affinity := pod.Spec.Affinity; affinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: affinity.NodeAffinity}
	}
	encoded, _ := spec.Marshal() // No spec makes it fail.
	return podNeeds(unique.Make(string(encoded)))
}

// test returns whether the pod could run on a host. Volumes, ports and other pods
// are left aside, which can only make hpcpool give a node back in vain.
func (needs podNeeds) test() func(*host) bool {
	pod := new(corev1.Pod)
	_ = pod.Spec.Unmarshal([]byte(unique.Handle[string](needs).Value())) // needsOf wrote it.
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	return func(h *host) bool {
		for name, amount := range pod.Spec.Resources.Requests {
			if amount.Cmp(h.capacity[name]) > 0 {
				return false
			}
		}
		// The scheduler, too, takes a term that it cannot read for one that does not match.
		matches, _ := affinity.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.name, Labels: h.Labels}})
		return matches && len(h.untolerated(pod)) == 0
	}
}

// capacity is what the residents leave, which is negative if one of them does not fit.
func (n *node) capacity() corev1.ResourceList {
	left := merged(nil, n.Allocatable)
	for _, r := range n.residents {
		for name, amount := range r.requests {
			rest := left[name].DeepCopy()
			rest.Sub(amount)
			left[name] = rest
		}
	}
	return left
}
