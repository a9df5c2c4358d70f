package kube

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Two objects guard each side from the other: a disruption budget keeps evictions from
// our jobs, and a priority class keeps our pods from preempting the owner's.

const priorityClassName = "hpcpool"

// protect makes the budget, unless it is there. Only a number that is never reached blocks every eviction.
func (l *live) protect(ctx context.Context) error {
	if err := do(ctx, l.budgets(http.MethodGet).Name(l.name), nil); !apierrors.IsNotFound(err) {
		return err
	}
	return unlessExists(do(ctx, l.budgets(http.MethodPost).Body(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: l.name, Labels: ownLabels(l.name)},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(math.MaxInt32)), Selector: metav1.SetAsLabelSelector(ownLabels(l.name))},
	}), nil))
}

func unlessExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// priorities are a cluster's classes.
type priorities []schedulingv1.PriorityClass

func (c *client) priorities(ctx context.Context) (priorities, error) {
	var list schedulingv1.PriorityClassList
	err := do(ctx, c.scheduling.Get().Resource("priorityclasses"), &list)
	return list.Items, err
}

// named returns what a pod gets that names a class, or names none.
func (all priorities) named(name string) (class schedulingv1.PriorityClass, found bool) {
	for _, class := range all {
		if class.Name == name || name == "" && class.GlobalDefault {
			return class, true
		}
	}
	return class, false
}

// canPreempt reports whether a pod of that class could displace another. It would, if it lost a race for its node.
func (all priorities) canPreempt(name string) bool {
	class, _ := all.named(name)
	usual, _ := all.named("")
	isLower := func(other schedulingv1.PriorityClass) bool {
		return other.Value < class.Value && other.Name != priorityClassName
	}
	return *cmp.Or(class.PreemptionPolicy, new(corev1.PreemptLowerPriority)) != corev1.PreemptNever && (isLower(usual) || slices.ContainsFunc(all, isLower))
}

// classFor returns the class with which the pod displaces nobody. If that has yet to be made, it is returned too.
func (all priorities) classFor(pod *corev1.Pod) (name string, missing *schedulingv1.PriorityClass, err error) {
	if name = pod.Spec.PriorityClassName; name == "" && all.canPreempt("") {
		name = priorityClassName
		if _, found := all.named(name); !found {
			// Any lower, and the owner's ordinary pods would preempt jobs.
			usual, _ := all.named("")
			return name, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: usual.Value, PreemptionPolicy: new(corev1.PreemptNever)}, nil
		}
	}
	if all.canPreempt(name) {
		return "", nil, fmt.Errorf("the PriorityClass %s could displace the owner's pods: use one with preemptionPolicy: Never", name)
	}
	return name, nil, nil
}

// ownerName is that of a ConfigMap, which stands as the pods' controller. kubectl drain gives
// up on a pod that has none, where it should wait. A Node would make Karpenter take ours for static pods.
func ownerName(name string) string { return name + "-pods" }

// owner returns nothing if that cannot be had, which costs no job.
func (l *live) owner(ctx context.Context) []metav1.OwnerReference {
	owner := new(corev1.ConfigMap)
	read := func() error { return do(ctx, l.configMaps(http.MethodGet).Name(ownerName(l.name)), owner) }
	err := read()
	if apierrors.IsNotFound(err) {
		// It has no labels, so that no tool prunes it by them.
		owner.Name, owner.Data = ownerName(l.name), map[string]string{"warning": "To delete this ends every borrowed node, with its jobs. Use hpcpool teardown."}
		if err = do(ctx, l.configMaps(http.MethodPost).Body(owner), owner); err != nil {
			// Another pool's launch may have made it just now.
			err = read()
		}
	}
	if err != nil || owner.DeletionTimestamp != nil {
		return nil
	}
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID, Controller: new(true)}}
}

// prepare puts the guards in place, and ties a pool's new pods to them.
func (l *live) prepare(ctx context.Context, pods []*corev1.Pod) error {
	if err := l.protect(ctx); err != nil {
		return err
	}
	all, err := l.priorities(ctx)
	if err != nil {
		return err
	}
	class, missing, err := all.classFor(pods[0])
	if missing != nil {
		err = unlessExists(do(ctx, l.scheduling.Post().Resource("priorityclasses").Body(missing), nil))
	}
	owner := l.owner(ctx)
	for _, pod := range pods {
		pod.Spec.PriorityClassName, pod.OwnerReferences = class, owner
	}
	return err
}
