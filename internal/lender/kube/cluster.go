package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
)

// cluster is what hpcpool keeps of the nodes and pods, which for most pods is only where they are.
type cluster struct {
	nodes map[string]*node
	// guests are the pods that keep a node from being borrowed.
	guests map[types.UID]guest
	// rivals counts those of them that another controller has borrowed with.
	rivals int
}

type guest struct {
	node    *node
	isRival bool
}

// node exists from the first word of it, which may be a pod's.
type node struct {
	name string
	// facts is nil unless the API has the node.
	*facts
	guests int
	// residents are its DaemonSet and static pods, which it has whoever uses it.
	residents map[types.UID]resident
}

type facts struct {
	UID             types.UID
	Labels          map[string]string
	Taints          []corev1.Taint
	Cordoned, Ready bool
	Allocatable     corev1.ResourceList
}

type resident struct {
	requests corev1.ResourceList
	// namespace is set if the pod lacks the label by which our anti-affinity knows a DaemonSet's.
	namespace string
}

func newCluster() *cluster { return &cluster{nodes: map[string]*node{}, guests: map[types.UID]guest{}} }

func (c *cluster) node(name string) *node {
	if c.nodes[name] == nil {
		c.nodes[name] = &node{name: name, residents: map[types.UID]resident{}}
	}
	return c.nodes[name]
}

func (c *cluster) dropIfEmpty(n *node) {
	if n.facts == nil && n.guests == 0 && len(n.residents) == 0 {
		delete(c.nodes, n.name)
	}
}

// observeNode reports whether anything that bears on borrowing has changed.
func (c *cluster) observeNode(object *corev1.Node, deleted bool) (changed bool) {
	n := c.node(object.Name)
	before := n.facts
	if n.facts = nil; !deleted {
		n.facts = &facts{
			UID: object.UID, Labels: object.Labels, Taints: object.Spec.Taints, Allocatable: object.Status.Allocatable,
			Cordoned: object.Spec.Unschedulable || object.DeletionTimestamp != nil,
			Ready: slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			}),
		}
	}
	c.dropIfEmpty(n)
	return !equality.Semantic.DeepEqual(before, n.facts)
}

// observePod reports whether an offer of the pod's node would change.
func (c *cluster) observePod(pod *corev1.Pod, deleted, isOurs bool) (changed bool) {
	if pod.Spec.NodeName == "" {
		return false
	}
	n, isThere := c.node(pod.Spec.NodeName), !deleted && !hasEnded(pod)
	defer c.dropIfEmpty(n)
	if isResident(pod) {
		before, wasThere := n.residents[pod.UID]
		if delete(n.residents, pod.UID); isThere {
			n.residents[pod.UID] = describeResident(pod)
		}
		return wasThere != isThere || !equality.Semantic.DeepEqual(before.requests, n.residents[pod.UID].requests)
	}

	wasFree := n.guests == 0
	switch known, wasThere := c.guests[pod.UID]; {
	case isThere && !wasThere:
		known = guest{n, !isOurs && pod.Annotations[taskAnnotation] != ""}
		c.guests[pod.UID] = known
		c.count(known, +1)
	case wasThere && !isThere:
		delete(c.guests, pod.UID)
		c.count(known, -1)
	}
	return wasFree != (n.guests == 0)
}

func (c *cluster) count(g guest, sign int) {
	if g.node.guests += sign; g.isRival {
		c.rivals += sign
	}
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isResident(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOf(pod)
	return owner != nil && owner.Kind == "DaemonSet" || pod.Annotations[corev1.MirrorPodAnnotationKey] != ""
}

func describeResident(pod *corev1.Pod) resident {
	r := resident{requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})}
	if _, labelled := pod.Labels[daemonLabel]; !labelled {
		r.namespace = pod.Namespace
	}
	return r
}
