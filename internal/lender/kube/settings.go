// Package kube borrows whole nodes from Kubernetes. A borrowed node is one pod, which the scheduler places.
//
// One goroutine follows the cluster by watches. From that it makes offers of
// the free nodes, and tells the core what becomes of our pods.
package kube

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/security/permission"
)

// Type is for [config.RegisterLenderTypes].
var Type = config.LenderType{Name: "kubernetes", Title: lender.Kubernetes, RunsImages: true, NewSite: func(s *config.Site) config.LenderSite { return &site{Site: s} }}

// The library's own log would go round the console's rules. Every request reads
// the logger without a lock, so it must be set before the first and never again.
func init() { klog.SetLogger(logr.Discard()) }

// Config is the [lender.Config] of Kubernetes.
type Config struct {
	REST *rest.Config
	// Name marks the controller's pods, and is that of its Lease and its disruption budget.
	Namespace, Name string
	Policy          grow.Config
	// Templates has each pool's pod, by pool name, but for what depends on the node.
	Templates map[string]*corev1.Pod
}

type site struct {
	*config.Site
	kubeconfig, context, namespace, name string
}

func (s *site) Rows() []config.Row {
	return []config.Row{
		{Name: "kubeconfig", Target: config.File(&s.kubeconfig), Derived: "$KUBECONFIG, ~/.kube/config, or the pod's own account",
			Help: "file that says how to reach Kubernetes, as for kubectl"},
		{Name: "kube-context", Target: config.Word(&s.context), Derived: "the current one",
			Help: "the kubeconfig's context to use"},
		{Name: "namespace", Target: config.Name(&s.namespace, checkLabel), Derived: "the context's, or the pod's own",
			Help: "where the borrowed nodes' pods go"},
		{Name: "kube-name", Target: config.Name(&s.name, checkLabel), Derived: "hpcpool-CLUSTER, and -GROUP or -PARTITION if one is set",
			Help: "marks this controller's pods; controllers of one name and namespace elect one of themselves"},
	}
}

func checkLabel(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is no name for Kubernetes: use at most 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

var notInLabel = regexp.MustCompile(`[^a-z0-9-]`)

func (s *site) Build(clusterName string) lender.Config {
	if !s.Given("kube-name") {
		name := notInLabel.ReplaceAllString(strings.ToLower(s.DefaultName(clusterName)), "-")
		s.name = strings.Trim(name[:min(len(name), validation.DNS1123LabelMaxLength)], "-")
		s.Derive("kube-name", s.name)
	}
	c := Config{Name: s.name, Policy: s.Policy, Templates: map[string]*corev1.Pod{}}
	c.REST, c.Namespace = s.readKubeconfig()
	for _, p := range s.Pools {
		p.Refuse("kubernetes", "role", "uri", "leave-cpu")
		if c.Templates[p.Name] = buildTemplate(p); p.PodTemplate != "" {
			s.Guard("pod-template", p.PodTemplate, permission.Protected)
		}
	}
	return c
}

func (s *site) readKubeconfig() (access *rest.Config, namespace string) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = s.kubeconfig, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: s.context}
	overrides.Context.Namespace = s.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	access, err := loader.ClientConfig()
	if err == nil {
		namespace, _, err = loader.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err):
		s.Fail("kubeconfig", "no cluster is configured: give this file, set KUBECONFIG, or run hpcpool in a pod")
		return nil, ""
	case err != nil:
		s.Fail("kubeconfig", "%v", err)
		return nil, ""
	}
	// It can name a program to run, and may hold the login itself.
	level := permission.Protected
	if access.BearerToken != "" && access.BearerTokenFile == "" || access.Password != "" || len(access.KeyData) > 0 {
		level = permission.Secret
	}
	for _, path := range rules.GetLoadingPrecedence() {
		if _, err := os.Stat(path); err == nil {
			s.Guard("kubeconfig", path, level)
		}
	}
	if !s.Given("namespace") {
		s.Derive("namespace", namespace)
	}
	s.trackCredentials(access)
	s.Fix("kubeconfig", access.Host)
	s.Fix("namespace", namespace)
	return access, namespace
}
