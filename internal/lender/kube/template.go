package kube

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/textfile"
)

const (
	largestTemplate = 1 << 20
	mainContainer   = "node"
)

// buildTemplate folds a pool's settings into its pod template, and reports their faults.
func buildTemplate(p *config.Pool) *corev1.Pod {
	pod := new(corev1.Pod)
	if p.PodTemplate != "" {
		var err error
		if pod, err = readTemplate(p.PodTemplate); err != nil {
			p.FailToRead("pod-template", err)
			return new(corev1.Pod)
		}
		p.LenderSetup = templateLines(pod)
	}
	spec := &pod.Spec
	if len(spec.Containers) == 0 {
		spec.Containers = make([]corev1.Container, 1)
	}
	if spec.NodeName != "" || spec.Affinity != nil {
		p.Fail("pod-template", "hpcpool chooses the node, and keeps others off it: remove nodeName and affinity, and use --constraint")
	}
	setUpContainer(p, spec)
	for _, text := range p.Tolerations {
		toleration, err := parseToleration(text)
		if err != nil {
			p.Fail("tolerate", "%v", err)
		}
		spec.Tolerations = append(spec.Tolerations, toleration)
	}

	spec.RestartPolicy = corev1.RestartPolicyNever
	spec.AutomountServiceAccountToken = cmp.Or(spec.AutomountServiceAccountToken, new(spec.ServiceAccountName != ""))
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(false))
	if spec.TerminationGracePeriodSeconds == nil || p.Given("kill-grace") {
		spec.TerminationGracePeriodSeconds = new(int64(p.KillGrace / time.Second))
	}
	if p.IsWindows() {
		spec.OS, spec.HostNetwork = &corev1.PodOS{Name: corev1.Windows}, true
		spec.SecurityContext = cmp.Or(spec.SecurityContext, new(corev1.PodSecurityContext))
		spec.SecurityContext.WindowsOptions = cmp.Or(spec.SecurityContext.WindowsOptions,
			&corev1.WindowsSecurityContextOptions{HostProcess: new(true), RunAsUserName: new(`NT AUTHORITY\SYSTEM`)})
	}
	return pod
}

// readTemplate takes a Pod, a PodTemplate, or just their metadata and spec.
func readTemplate(path string) (*corev1.Pod, error) {
	text, err := textfile.Read(path, largestTemplate)
	if err != nil {
		return nil, err
	}
	var file struct {
		corev1.Pod `json:",inline"`
		Template   *corev1.PodTemplateSpec `json:"template"`
	}
	switch err := yaml.UnmarshalStrict(text, &file); {
	case err != nil:
		return nil, fmt.Errorf("%s is no Pod or PodTemplate: %w", path, err)
	case laterDocument.Match(text):
		return nil, fmt.Errorf("%s holds several documents: keep only the pod", path)
	case file.Template != nil:
		file.ObjectMeta, file.Spec = file.Template.ObjectMeta, file.Template.Spec
	}
	if equality.Semantic.DeepEqual(file.Pod, corev1.Pod{TypeMeta: file.TypeMeta}) {
		return nil, fmt.Errorf("%s is empty: give it a spec, or leave the setting out", path)
	}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: file.Labels, Annotations: file.Annotations}, Spec: file.Spec}, nil
}

// laterDocument finds content on both sides of a separator. The library would read only the first.
var laterDocument = regexp.MustCompile(`(?ms)^\s*[^#\s%-].*^---.*^\s*[^#\s.-]`)

func setUpContainer(p *config.Pool, spec *corev1.PodSpec) {
	c, command := &spec.Containers[0], p.Command
	c.Name, c.Image = cmp.Or(c.Name, mainContainer), cmp.Or(command.Image, c.Image)
	c.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	if c.Image == "" {
		p.Require("image", "the image that a node runs")
	}
	if len(command.URIs) > 0 && !p.Given("uri") {
		p.Fail("script-path", "Kubernetes fetches no script: put it in the image, or in a volume of the pod template")
	}

	var args []string
	for _, arg := range command.Args {
		args = append(args, literal(arg))
	}
	if !p.UsesEntrypoint {
		c.Command, c.Args = args, nil
	} else if c.Args == nil {
		c.Args = args
	}
	for _, v := range command.Env {
		c.Env = append(c.Env, corev1.EnvVar{Name: v.Name, Value: literal(v.Value)})
	}
	if !spec.HostPID && !p.IsWindows() {
		c.Env = append(c.Env, corev1.EnvVar{Name: "HPCPOOL_CONTAINED", Value: "1"})
	}
	for i, v := range command.Volumes {
		name := fmt.Sprint("hpcpool-", i)
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: v.HostPath}}})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: v.ContainerPath, ReadOnly: v.ReadOnly})
	}
	if command.User != "" && !p.IsWindows() {
		id, err := strconv.ParseUint(strings.Replace(command.User, "root", "0", 1), 10, 31)
		if err != nil {
			p.Fail("user", "Kubernetes knows accounts only by number: write %s's", command.User)
		}
		c.SecurityContext = cmp.Or(c.SecurityContext, new(corev1.SecurityContext))
		c.SecurityContext.RunAsUser = new(int64(id))
	}
}

// literal keeps Kubernetes from expanding $(NAME).
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func parseToleration(text string) (corev1.Toleration, error) {
	rest, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(rest, "=")
	t := corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffect(effect)}
	if hasValue {
		t.Operator, t.Value = corev1.TolerationOpEqual, value
	}
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	if len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0 || !slices.Contains(effects, t.Effect) {
		return t, fmt.Errorf("%q is no taint: write it as for kubectl taint, like dedicated=hpc:NoSchedule, or just its key", text)
	}
	return t, nil
}
