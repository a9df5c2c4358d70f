package kube

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheNodesContainerIsNeverRestarted(t *testing.T) {
	template, err := templateFrom(t, "spec: {containers: [{name: node, restartPolicy: Always, restartPolicyRules: [{action: Restart}]}]}")
	if err != nil {
		t.Fatal(err)
	}
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod := newPod(template, "test", "task", &node{name: "n1", facts: new(facts)})
	if c := pod.Spec.Containers[0]; c.RestartPolicy != nil || c.RestartPolicyRules != nil {
		t.Error("it can run again after the core has heard of its end, and nobody would then delete the pod")
	}
}
