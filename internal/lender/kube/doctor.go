package kube

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// exam is Kubernetes's part of doctor. It writes nothing but dry runs and access reviews, which are not stored.
type exam struct {
	Config
	lender.Site
	*client
}

// Checks implements [lender.Config].
func (c Config) Checks(site lender.Site) diagnosis.Suite {
	api, err := newClient(c.REST, c.Namespace)
	if err != nil {
		return diagnosis.Suite{Reminders: []diagnosis.Finding{diagnosis.About("kube-api", c.REST.Host).Fail("%v", err).WithMend("correct the kubeconfig")}}
	}
	return diagnosis.Suite{Checks: []diagnosis.Check{exam{c, site, api}.check}, Reminders: []diagnosis.Finding{
		diagnosis.About("node-setup", "").Unchecked("whether the image can be pulled, and whether its Secrets exist and its setup works").
			WithMend("run with --min-nodes 1, and look for launch-refused or setup-failed"),
	}}
}

// Machines implements [lender.Config].
func (c Config) Machines(ctx context.Context) ([]grow.Offer, error) {
	api, err := newClient(c.REST, c.Namespace)
	if err != nil {
		return nil, err
	}
	nodes, err := api.survey(ctx)
	machines := make([]grow.Offer, len(nodes))
	for i, n := range nodes {
		machines[i] = n.emptied().describe(c.Templates)
	}
	return machines, err
}

// survey returns the nodes by name.
func (c *client) survey(ctx context.Context) ([]*node, error) {
	all := newCluster()
	_, err := c.list(ctx, "nodes", func(object runtime.Object) { all.observeNode(object.(*corev1.Node), false) })
	if err == nil {
		_, err = c.list(ctx, "pods", func(object runtime.Object) { all.observePod(object.(*corev1.Pod), false, false) })
	}
	nodes := slices.SortedFunc(maps.Values(all.nodes), func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	return slices.DeleteFunc(nodes, func(n *node) bool { return n.facts == nil }), err
}

func (e exam) check(ctx context.Context) []diagnosis.Finding {
	about := diagnosis.About("kube-api", e.REST.Host)
	lacking, err := e.lackingRights(ctx)
	if err != nil {
		return []diagnosis.Finding{about.Fail("%v", withMend(err)).WithMend("check --kubeconfig and --kube-context, as with: kubectl get nodes")}
	}
	found := []diagnosis.Finding{about.OK("it accepts the login"), e.judgeRights(lacking)}
	if state, err := e.PeekState(ctx); err == nil {
		if _, err := e.nameFor(state); err != nil {
			found = append(found, diagnosis.About("kube-state", "").Fail("%v", err).WithMend("take one of those ways out"))
		}
	}
	nodes, err := e.survey(ctx)
	if err != nil {
		return append(found, diagnosis.About("kube-nodes", "").Fail("they cannot be listed: %v", err).WithMend("mend the findings above"))
	}
	hosts := make([]string, len(nodes))
	for i, n := range nodes {
		hosts[i] = n.name
	}
	taken, nameFindings := e.CheckNames(ctx, hosts)
	for _, pool := range e.Policy.Pools {
		suitable, matching := e.matchNodes(&pool, nodes, taken)
		found = append(found, matching...)
		if len(suitable) > 0 {
			found = append(found, e.checkAdmission(ctx, pool.Name, suitable[0]), e.checkQuota(ctx, &pool, suitable))
		}
	}
	return append(found, nameFindings...)
}
