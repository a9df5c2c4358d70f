package kube

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"
)

const (
	instanceLabel  = "app.kubernetes.io/instance"
	taskAnnotation = "hpcpool/task"
	nodeAnnotation = "hpcpool/node"
	// containerAnnotation names the node's container, since a webhook may put a sidecar before it.
	containerAnnotation = "hpcpool/container"
	// daemonLabel is on every pod that a DaemonSet makes.
	daemonLabel = "pod-template-generation"
)

func ownLabels(name string) labels.Set {
	return labels.Set{"app.kubernetes.io/managed-by": "hpcpool", instanceLabel: name}
}

// podName is the same each time, so a node can never have two of our pods.
func podName(name, node string) string { return name + "-" + node }

// newPod returns the pod that borrows a node.
func newPod(template *corev1.Pod, name, taskID string, n *node) *corev1.Pod {
	pod := template.DeepCopy()
	pod.Name = podName(name, n.name)
	pod.Labels = labels.Merge(pod.Labels, ownLabels(name))
	pod.Annotations = labels.Merge(pod.Annotations, labels.Set{
		taskAnnotation: taskID, nodeAnnotation: n.name, containerAnnotation: pod.Spec.Containers[0].Name,
		"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
	})

	spec := &pod.Spec
	// These would override the pod's policy, and the core takes the node's exit as final.
	spec.Containers[0].RestartPolicy, spec.Containers[0].RestartPolicyRules = nil, nil
	if !spec.HostNetwork {
		// The head knows a node by this name.
		spec.Hostname, _, _ = strings.Cut(n.name, ".")
	}
	// Jobs run on under a dead kubelet, so the head decides whether the node is dead. The first match holds.
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = slices.Insert(spec.Tolerations, 0, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute})
	}
	spec.Affinity = soleTenancy(n)
	takeRoom(pod, n)
	return pod
}

// soleTenancy pins a pod to the node, and keeps off it even those pods that ask for nothing.
func soleTenancy(n *node) *corev1.Affinity {
	others := corev1.PodAffinityTerm{
		TopologyKey:       corev1.LabelHostname,
		LabelSelector:     &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: daemonLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}},
		NamespaceSelector: new(metav1.LabelSelector),
	}
	// A static pod has no label to go by, and would block ours.
	var exempt []string
	for _, r := range n.residents {
		if r.namespace != "" && !slices.Contains(exempt, r.namespace) {
			exempt = append(exempt, r.namespace)
		}
	}
	if exempt != nil {
		others.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: exempt},
			// The scheduler also tries the selector on no labels at all, which NotIn alone would match.
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpExists},
		}
	}
	return &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchFields: []corev1.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{n.name}}},
		}}}},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{others}},
	}
}

// takeRoom gives the first container what the pod's others leave of the node, and tells it how much that is.
func takeRoom(pod *corev1.Pod, n *node) {
	main, room := &pod.Spec.Containers[0], n.room()
	others := &corev1.Pod{Spec: corev1.PodSpec{Containers: pod.Spec.Containers[1:], InitContainers: pod.Spec.InitContainers}}
	subtract(room, resourcehelper.PodRequests(others, resourcehelper.PodResourcesOptions{}))
	main.Resources.Requests, main.Resources.Limits = merged(main.Resources.Requests, room), merged(main.Resources.Limits, room)
	cores, memoryMB, gpus := sizeOf(room)
	// Without limits a LimitRange would set small ones. This one throttles nothing.
	main.Resources.Limits[corev1.ResourceCPU] = *resource.NewQuantity(max(n.Allocatable.Cpu().Value(), int64(cores)), resource.DecimalSI)

	main.Env = append(main.Env,
		corev1.EnvVar{Name: "HPCPOOL_HOST", Value: n.name}, corev1.EnvVar{Name: "HPCPOOL_GIVEN_CPUS", Value: strconv.Itoa(cores)},
		corev1.EnvVar{Name: "HPCPOOL_GIVEN_MEMORY_MB", Value: strconv.Itoa(memoryMB)}, corev1.EnvVar{Name: "HPCPOOL_GIVEN_GPUS", Value: strconv.Itoa(gpus)})
}

func merged(base, over corev1.ResourceList) corev1.ResourceList {
	all := corev1.ResourceList{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
