package kube

import (
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/hpcpool/hpcpool/grow"
)

// headroom is left for a DaemonSet that comes later, or grows. A critical one would otherwise preempt our pod.
var headroom = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}

// leavingTaints are those with which an autoscaler removes a node. No toleration overrides them.
var leavingTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"}

func isGPU(name corev1.ResourceName) bool { return strings.HasSuffix(string(name), "/gpu") }

// emptied is the node as it would be without the pods that come and go.
func (n *node) emptied() *node { return &node{name: n.name, facts: n.facts, residents: n.residents} }

// room is what a pod that takes the whole node asks for.
func (n *node) room() corev1.ResourceList {
	room := corev1.ResourceList{}
	for name, amount := range n.Allocatable {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory || isGPU(name) {
			room[name] = amount.DeepCopy()
		}
	}
	subtract(room, headroom)
	for _, r := range n.residents {
		subtract(room, r.requests)
	}
	return room
}

func subtract(from, amounts corev1.ResourceList) {
	for name, amount := range from {
		amount.Sub(amounts[name])
		if from[name] = amount; amount.Sign() <= 0 {
			delete(from, name)
		}
	}
}

func sizeOf(room corev1.ResourceList) (cores, memoryMB, gpus int) {
	for name, amount := range room {
		if isGPU(name) {
			gpus += int(min(amount.Value(), grow.Unlimited))
		}
	}
	// The slivers that are left to others take no core from jobs.
	return max(1, int(math.Round(room.Cpu().AsApproximateFloat64()))), int(min(room.Memory().Value()>>20, grow.Unlimited)), gpus
}

// describe returns the node as an offer to the pools that have those templates.
func (n *node) describe(templates map[string]*corev1.Pod) grow.Offer {
	offer, room := grow.Offer{MachineID: n.name, Host: n.name, Role: "*", Sockets: 1}, n.room()
	offer.Cores, offer.MemoryMB, offer.GPUs = sizeOf(room)
	for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
		offer.Attributes = append(offer.Attributes, grow.Attribute{Name: name, Value: n.Labels[name]})
	}
	// Pools name their system as on Mesos.
	system := n.Labels[corev1.LabelOSStable]
	if offer.Attributes = append(offer.Attributes, grow.Attribute{Name: "os", Value: system}); system == string(corev1.Windows) {
		offer.Attributes = append(offer.Attributes, grow.Attribute{Name: "os", Value: "windows_server"})
	}

	switch {
	case !n.Ready || n.isLeaving():
		offer.Unfit = grow.ReasonUnschedulable
	case n.guests > 0 || room.Cpu().IsZero() || room.Memory().IsZero():
		offer.Unfit = grow.ReasonNotWhole
	}
	for pool, template := range templates {
		if len(n.untolerated(template)) > 0 {
			offer.Objections = append(offer.Objections, grow.Objection{Pool: pool, Reason: grow.ReasonTainted})
		} else if !labels.SelectorFromValidatedSet(template.Spec.NodeSelector).Matches(labels.Set(n.Labels)) {
			offer.Objections = append(offer.Objections, grow.Objection{Pool: pool, Reason: grow.ReasonConstraint})
		}
	}
	return offer
}

func (n *node) isLeaving() bool {
	return n.Cordoned || slices.ContainsFunc(n.Taints, func(t corev1.Taint) bool { return slices.Contains(leavingTaints, t.Key) })
}

// untolerated returns the taints that would keep the pod off the node.
func (n *node) untolerated(pod *corev1.Pod) []corev1.Taint {
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule ||
			slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(&taint) })
	})
}

// isWantedBack leaves out the taints that only mirror the node's conditions, since its jobs may be running well.
func (n *node) isWantedBack(pod *corev1.Pod) bool {
	return n.isLeaving() || slices.ContainsFunc(n.untolerated(pod), func(t corev1.Taint) bool { return !strings.HasPrefix(t.Key, "node.kubernetes.io/") })
}
