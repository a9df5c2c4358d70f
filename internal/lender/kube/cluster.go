package kube

import (
	"cmp"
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

// observePod returns the nodes whose offers it changes.
func (c *cluster) observePod(pod *corev1.Pod, deleted, isOurs bool) (changed []string) {
	place, isThere := placeOf(pod), !deleted && !hasEnded(pod)
	if known, wasThere := c.guests[pod.UID]; wasThere {
		if isThere && known.node.name == place {
			return nil
		}
		delete(c.guests, pod.UID)
		if c.count(known, -1); known.node.guests == 0 {
			changed = append(changed, known.node.name)
		}
		c.dropIfEmpty(known.node)
	}
	if place == "" {
		return changed
	}

	n := c.node(place)
	defer c.dropIfEmpty(n)
	switch before, wasThere := n.residents[pod.UID]; {
	case isResident(pod):
		if delete(n.residents, pod.UID); isThere {
			n.residents[pod.UID] = describeResident(pod)
		}
		if wasThere != isThere || !equality.Semantic.DeepEqual(before.requests, n.residents[pod.UID].requests) {
			changed = append(changed, place)
		}
	case isThere:
		delete(n.residents, pod.UID)
		c.guests[pod.UID] = guest{n, !isOurs && pod.Annotations[taskAnnotation] != ""}
		if c.count(c.guests[pod.UID], +1); n.guests == 1 {
			changed = append(changed, place)
		}
	}
	return changed
}

// placeOf is the node that a pod is on, or is about to land on: room is being made for it there, or it is that node's DaemonSet pod.
func placeOf(pod *corev1.Pod) string {
	if place := cmp.Or(pod.Spec.NodeName, pod.Status.NominatedNodeName); place != "" || !isResident(pod) {
		return place
	}
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			if len(term.MatchFields) > 0 && len(term.MatchFields[0].Values) > 0 {
				return term.MatchFields[0].Values[0]
			}
		}
	}
	return ""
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
