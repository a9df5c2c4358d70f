package kube

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// matchNodes returns the nodes that the pool could borrow once they are free.
func (e exam) matchNodes(pool *grow.Pool, nodes []*node, nameTaken map[string]bool) (suitable []*node, found []diagnosis.Finding) {
	var free, busy []string
	never := map[heartbeat.Reason][]string{}
	for _, n := range nodes {
		switch why := pool.Objection(new(n.emptied().describe(e.Templates))); {
		case why != "":
			never[why] = append(never[why], n.name)
			continue
		case nameTaken[n.name]:
			never[grow.ReasonNameCollision] = append(never[grow.ReasonNameCollision], n.name)
			continue
		case n.guests > 0:
			busy = append(busy, n.name)
		default:
			free = append(free, n.name)
		}
		suitable = append(suitable, n)
	}

	about := diagnosis.About("kube-nodes", pool.Name)
	if len(suitable) == 0 {
		found = append(found, about.Fail("it could borrow none of the %s", units.Counted(len(nodes), "node")).
			WithMend("see why below, and change --os, --node-group, --constraint or --tolerate, or the nodes' labels"))
	} else {
		found = append(found, about.OK("it could borrow %s now", units.Counted(len(free), "node")).Naming(free))
	}
	if len(busy) > 0 {
		found = append(found, about.OK("%s more once other pods have left", units.Counted(len(busy), "node")).Naming(busy))
	}
	for _, reason := range grow.Reasons() {
		if hosts := never[reason.Reason]; hosts != nil {
			found = append(found, about.OK("%s, %s: %s", units.Counted(len(hosts), "node"), reason.Reason, reason.Meaning).Naming(hosts))
		}
	}
	return suitable, found
}

func (e exam) checkAdmission(ctx context.Context, pool string, n *node) diagnosis.Finding {
	about, pod := diagnosis.About("kube-admission", pool), newPod(e.Templates[pool], e.Name, "doctor", n)
	all, err := e.priorities(ctx)
	if err != nil {
		return about.Unchecked("which priority its pods get: %v", err).WithMend("mend the findings above")
	}
	class, missing, err := all.classFor(pod)
	if missing != nil {
		err = do(ctx, e.scheduling.Post().Resource("priorityclasses").Param("dryRun", metav1.DryRunAll).Body(missing), nil)
		class = ""
	}
	if err != nil {
		return about.Fail("%v", err).WithMend("create the PriorityClass %s with preemptionPolicy: Never, as packaging/kubernetes does, and name no other", priorityClassName)
	}
	pod.Spec.PriorityClassName = class
	if err := unlessExists(do(ctx, e.pods(http.MethodPost).Param("dryRun", metav1.DryRunAll).Body(pod), nil)); err != nil {
		return about.Fail("%v", err).WithMend("%s", cmp.Or(mendFor(err), "change the pod template, or the policy that refuses it"))
	}
	own, _ := all.named(class)
	if usual, _ := all.named(""); own.Value < usual.Value {
		return about.Warn("its class %s is below the default, so any ordinary pod can preempt its jobs", class).WithMend("give that class the value %d", usual.Value)
	}
	return about.OK("a dry run of its pod for %s is admitted", n.name)
}

// checkQuota leaves aside what is in use now, which comes and goes.
func (e exam) checkQuota(ctx context.Context, pool *grow.Pool, nodes []*node) diagnosis.Finding {
	about := diagnosis.About("kube-quota", pool.Name)
	var quotas corev1.ResourceQuotaList
	if err := do(ctx, e.core.Get().Namespace(e.Namespace).Resource("resourcequotas"), &quotas); err != nil {
		return about.Unchecked("%v", err).WithMend("let the login list resourcequotas; only doctor needs that")
	}
	wanted := nodes[:min(len(nodes), pool.Limits.MaxNodes)]
	total := corev1.ResourceList{}
	for i, n := range wanted {
		for name, amount := range quotaUse(newPod(e.Templates[pool.Name], e.Name, "doctor", n)) {
			amount.Add(total[name])
			total[name] = amount
		}
		for _, quota := range quotas.Items {
			for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
				if hard, used := quota.Spec.Hard[name], total[name]; used.Cmp(hard) > 0 {
					return about.Warn("%s of the quota %s allows %d of the %s that it may borrow", name, quota.Name, i, units.Counted(len(wanted), "node")).
						WithMend("raise it from %s, or lower --max-nodes", &hard)
				}
			}
		}
	}
	return about.OK("no quota keeps it from %s", units.Counted(len(wanted), "node"))
}

// quotaUse has a pod's amounts under each name that a quota can give them.
func quotaUse(pod *corev1.Pod) corev1.ResourceList {
	use := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1"), "count/pods": resource.MustParse("1")}
	for name, amount := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		use[name], use["requests."+name] = amount, amount.DeepCopy()
	}
	for name, amount := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		use["limits."+name] = amount
	}
	return use
}
