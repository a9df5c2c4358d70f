package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// logShown is some lines, since the last often only says that an earlier one has the cause.
const logShown = 800

// outcome says how a pod has ended, or why its containers never will start. It is empty for one that runs, or still may.
func outcome(pod *corev1.Pod, gone bool) (grow.TaskStatus, string) {
	exit, disruption := mainExit(pod), condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	switch isOver := gone || hasEnded(pod); {
	case isOver && disruption != nil:
		return grow.TaskKilled, fmt.Sprintf("Kubernetes ended its pod (%s): %s", disruption.Reason, disruption.Message)
	case gone || isOver && pod.DeletionTimestamp != nil:
		return grow.TaskKilled, "someone deleted its pod"
	case pod.DeletionTimestamp != nil:
	case exit != nil:
		// With a sidecar the pod itself would run on.
		return grow.TaskFailed, describeExit(exit)
	case isOver && (strings.HasPrefix(pod.Status.Reason, "OutOf") || pod.Status.Reason == "NodeAffinity"):
		return grow.TaskRefused, "the node was no longer free: " + pod.Status.Message
	case isOver:
		return grow.TaskFailed, fmt.Sprintf("its pod ended (%s): %s", pod.Status.Reason, pod.Status.Message)
	case startFault(pod) != "":
		return grow.TaskRefused, startFault(pod)
	}
	return "", ""
}

func condition(pod *corev1.Pod, kind corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind && c.Status == status }); i >= 0 {
		return &pod.Status.Conditions[i]
	}
	return nil
}

// mainStatus is that of the node's container, or of an init container that failed before it.
func mainStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, c := range pod.Status.InitContainerStatuses {
		if exit := c.State.Terminated; exit != nil && exit.ExitCode != 0 && hasEnded(pod) {
			return c
		}
	}
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name == pod.Spec.Containers[0].Name {
			return c
		}
	}
	return corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name}
}

// nodeRuns reports whether the node's container runs. It may then have jobs, whatever becomes of a sidecar.
func nodeRuns(pod *corev1.Pod) bool { return mainStatus(pod).State.Running != nil }

func mainExit(pod *corev1.Pod) *corev1.ContainerStateTerminated {
	return mainStatus(pod).State.Terminated
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	text := lender.WithExitMeaning(fmt.Sprint("the setup exited with status ", exit.ExitCode))
	if exit.Reason == "OOMKilled" {
		text += ", out of memory"
	}
	if log := strings.Join(strings.Fields(exit.Message), " "); log != "" {
		text += "; its log ends: " + strings.ToValidUTF8(log[max(0, len(log)-logShown):], "")
	}
	return text
}

// startFault says what keeps a container from starting on any node, with the mend.
func startFault(pod *corev1.Pod) string {
	if nodeRuns(pod) {
		return ""
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(c.State.Waiting, new(corev1.ContainerStateWaiting)); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return fmt.Sprintf("the image %s cannot be pulled (%s: %s); correct --image, or give the pod template imagePullSecrets", c.Image, waiting.Reason, waiting.Message)
		case "CreateContainerConfigError":
			return waiting.Message + "; create what is missing, or correct the pod template"
		}
	}
	return ""
}

func schedulersRefusal(pod *corev1.Pod) *corev1.PodCondition {
	if c := condition(pod, corev1.PodScheduled, corev1.ConditionFalse); c != nil && c.Reason == corev1.PodReasonUnschedulable {
		return c
	}
	return nil
}
