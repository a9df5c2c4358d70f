package kube

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/hpcpool/hpcpool/internal/diagnosis"
)

// rights are all that a controller uses.
var rights = []struct {
	group, resource, verbs string
	clusterWide            bool
}{
	{"", "nodes", "list watch", true},
	{"", "pods", "list watch", true},
	{schedulingv1.GroupName, "priorityclasses", "list", true},
	{"", "pods", "create get delete", false},
	{"", "pods/log", "get", false},
	{"", "configmaps", "create get delete", false},
	{"", "events", "list", false},
	{policyv1.GroupName, "poddisruptionbudgets", "create get delete", false},
	{coordinationv1.GroupName, "leases", "create get update delete", false},
}

func (e exam) lackingRights(ctx context.Context) (lacking []string, err error) {
	for _, right := range rights {
		for verb := range strings.FieldsSeq(right.verbs) {
			resource, subresource, _ := strings.Cut(right.resource, "/")
			asked, place := &authorizationv1.ResourceAttributes{Group: right.group, Resource: resource, Subresource: subresource, Verb: verb}, "the cluster"
			if !right.clusterWide {
				asked.Namespace, place = e.Namespace, "namespace "+e.Namespace
			}
			if right.group != "" && !right.clusterWide && verb != "create" {
				asked.Name = e.Name
			}
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: asked}}
			if err := do(ctx, e.authorization.Post().Resource("selfsubjectaccessreviews").Body(review), review); err != nil {
				return nil, err
			}
			if !review.Status.Allowed {
				lacking = append(lacking, fmt.Sprintf("%s %s in %s", verb, right.resource, place))
			}
		}
	}
	return lacking, nil
}

func (e exam) judgeRights(lacking []string) diagnosis.Finding {
	about := diagnosis.About("kube-rights", e.Namespace)
	if len(lacking) > 0 {
		return about.Fail("the login may not: %s", strings.Join(lacking, ", ")).WithMend("grant these, as the roles in packaging/kubernetes do")
	}
	return about.OK("the login has every right that hpcpool uses")
}
