package kube

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	firstRefusalWait, longestRefusalWait = 5 * time.Second, 2 * time.Minute
	refusalMemory                        = 10 * time.Minute
)

// refusals has the pools whose pods do not start on any node. Such a pool tries one pod at a time, at growing waits.
type refusals map[string]*refusal

type refusal struct {
	cause error
	retry grow.Backoff
	// reoffered is set once the nodes have been offered again for the next try.
	reoffered bool
	// neededAt is when the pool last wanted a node.
	neededAt time.Time
}

func (all refusals) mayTry(pool string, now time.Time) bool {
	return all[pool] == nil || !now.Before(all[pool].retry.Next)
}

func (all refusals) tried(pool string, now time.Time) {
	if r := all[pool]; r != nil {
		r.retry.Tried(now, firstRefusalWait, longestRefusalWait)
		r.reoffered = false
	}
}

// retryRefused offers the nodes again when a pool may try, since the core has declined them for longer.
func (s *session) retryRefused(now time.Time) {
	for _, r := range s.refusals {
		if now.Before(r.retry.Next) {
			s.wakeAt(r.retry.Next)
		} else if !r.reoffered {
			r.reoffered = true
			s.offers.askAfresh()
		}
	}
}

func (all refusals) summary() error {
	var causes []string
	for _, pool := range slices.Sorted(maps.Keys(all)) {
		causes = append(causes, fmt.Sprintf("pool %s: %v", pool, all[pool].cause))
	}
	if causes == nil {
		return nil
	}
	return errors.New(strings.Join(causes, "; "))
}

func (s *session) refuse(t *task, cause error) {
	if s.refusals[t.pool()] == nil {
		s.refusals[t.pool()] = &refusal{neededAt: time.Now()}
		s.refusals.tried(t.pool(), time.Now())
	}
	r := s.refusals[t.pool()]
	r.cause = cause
	// The cause may lie with this node after all, so the next try goes to another, if there is one.
	if s.offers.misses[t.MachineID]++; t.pod != nil {
		s.offers.rest(t.MachineID, r.retry.Next.Add(firstRefusalWait))
	}
}

// expireRefusals forgets those of pools that have wanted nothing for a while, since nothing would show them mended.
func (s *session) expireRefusals(now time.Time) {
	for pool, r := range s.refusals {
		if slices.ContainsFunc(s.offers.wanted, func(w grow.Want) bool { return w.Pool == pool }) {
			r.neededAt = now
		} else if end := r.neededAt.Add(refusalMemory); now.Before(end) {
			s.wakeAt(end)
		} else {
			delete(s.refusals, pool)
		}
	}
}

// accept is for a pool's pod that has started.
func (s *session) accept(t *task) {
	if s.refusals[t.pool()] != nil {
		delete(s.refusals, t.pool())
		s.offers.askAfresh()
	}
}

func withMend(err error) error {
	if mend := mendFor(err); mend != "" {
		return fmt.Errorf("%w; %s", err, mend)
	}
	return err
}

// mendFor goes by the text, since Kubernetes answers Forbidden to most of these.
func mendFor(err error) string {
	switch text := err.Error(); {
	case apierrors.IsUnauthorized(err):
		return "renew the login in the kubeconfig"
	case strings.Contains(text, "exceeded quota") || strings.Contains(text, "failed quota"):
		return "raise the namespace's ResourceQuota, or lower --max-nodes to fit it"
	case strings.Contains(text, "violates PodSecurity"):
		return "relax the namespace's pod-security.kubernetes.io/enforce label, or take that privilege out of the pod"
	case strings.Contains(text, "no PriorityClass"):
		return "create that class, or take it out of the pod template"
	case strings.Contains(text, "usage per") || strings.Contains(text, "limit to request ratio"):
		return "a borrowed node's pod is as large as the node, so remove the namespace's LimitRange"
	case apierrors.IsForbidden(err) && strings.Contains(text, " cannot "):
		return "grant the rights that 'hpcpool doctor' lists"
	case apierrors.IsNotFound(err) && strings.Contains(text, "namespaces"):
		return "create it, or correct --namespace"
	case apierrors.IsInvalid(err):
		return "correct the pod template"
	}
	return ""
}
