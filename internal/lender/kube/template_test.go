package kube

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func templateFrom(t *testing.T, text string) (*corev1.Pod, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return readTemplate(path)
}

func TestATemplateIsAPodOrAPodTemplate(t *testing.T) {
	const spec = "spec: {containers: [{name: node, image: img}]}"
	for _, text := range []string{spec, "kind: Pod\n" + spec, "kind: PodTemplate\ntemplate: {" + spec + "}", "\ufeff# A note.\r\n---\r\n" + spec + "\r\n---\r\n"} {
		if pod, err := templateFrom(t, text); err != nil || pod.Spec.Containers[0].Image != "img" {
			t.Errorf("%q gave %v, %v", text, pod, err)
		}
	}
	for text, want := range map[string]string{
		"": "is empty", "kind: Pod": "is empty", "spec: {volume: []}": `unknown field "volume"`, spec + "\n---\n" + spec: "several documents",
	} {
		if _, err := templateFrom(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave the error %v, want %q", text, err, want)
		}
	}
}

func TestOurTolerationsOfADeadKubeletComeBeforeATemplatesOwn(t *testing.T) {
	template, err := templateFrom(t, "spec: {containers: [{name: node}], tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}]}")
	if err != nil {
		t.Fatal(err)
	}
	pod := newPod(template, "test", "task", &node{name: "n1", facts: &facts{Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}}})
	taint := &corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}
	first := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(taint) })
	if seconds := pod.Spec.Tolerations[first].TolerationSeconds; seconds != nil {
		t.Errorf("the pod is evicted after %d s", *seconds)
	}
}

func TestASidecarsFaultCondemnsOnlyAPodWhoseNodeHasNotStarted(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "node"}}}}
	pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
	if status, _ := outcome(pod, false); status == "" {
		t.Error("a pod that cannot start is kept")
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "node", State: corev1.ContainerState{Running: new(corev1.ContainerStateRunning)}}}
	if status, message := outcome(pod, false); status != "" {
		t.Errorf("a pod at work is %s: %s", status, message)
	}
}

func TestAPodThatIsAboutToLandTakesItsNode(t *testing.T) {
	c, pod := newCluster(), new(corev1.Pod)
	pod.UID, pod.Status.NominatedNodeName = "preemptor", "n1"
	if changed := c.observePod(pod, false, false); !slices.Equal(changed, []string{"n1"}) || c.nodes["n1"].guests != 1 {
		t.Errorf("its nomination changed %v", changed)
	}
	pod.Spec.NodeName = "n2"
	if changed := c.observePod(pod, false, false); !slices.Equal(changed, []string{"n1", "n2"}) || c.nodes["n1"] != nil {
		t.Errorf("its binding elsewhere changed %v", changed)
	}
}
