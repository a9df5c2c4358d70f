package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/lender/output"
)

const (
	firstRetry, longestRetry = 500 * time.Millisecond, 5 * time.Second
	// releaseLimit keeps an API server that is away from holding up the end of a run.
	releaseLimit = 3 * time.Second
)

// live is the [lender.Lender]. It makes one session after another.
type live struct {
	lender.Options
	*lender.Plans
	*client
	lease  *lease
	name   string
	dryRun bool

	templates atomic.Pointer[map[string]*corev1.Pod]
	// pools change before templates do, so a session that sees new templates has their pools.
	pools atomic.Pointer[[]grow.Pool]
	// refusals and outputs belong to Run's goroutine, and outlast sessions.
	refusals refusals
	outputs  *output.Reader
	// alone is set while no other controller is seen to have pods in the cluster.
	alone atomic.Bool
}

// Open implements [lender.Config].
func (c Config) Open(options lender.Options) (lender.Lender, error) {
	name, err := c.nameFor(options.State)
	if err != nil {
		return nil, err
	}
	if name != c.Name {
		options.Notice(grow.ReasonConfigWarning, fmt.Sprintf("the name %s is kept in place of %s, because the saved state holds nodes under it", name, c.Name))
	}
	api, err := newClient(c.REST, c.Namespace)
	if err != nil {
		return nil, err
	}
	l := &live{Options: options, Plans: lender.NewPlans(), client: api, name: name, dryRun: c.Policy.DryRun, refusals: refusals{}}
	l.pools.Store(&c.Policy.Pools)
	l.templates.Store(&c.Templates)
	return l, nil
}

// nameFor never abandons the nodes of a saved state.
func (c Config) nameFor(state grow.State) (string, error) {
	if c.Policy.DryRun || !lender.HoldsMachines(state) {
		return c.Name, nil
	}
	name, found := strings.CutPrefix(state.LenderID, c.Namespace+"/")
	if !found {
		return "", fmt.Errorf("the saved state holds nodes of %s, which is not in the Kubernetes namespace %s: "+
			"go back to the old settings and run 'hpcpool teardown' first, or give another --state-dir", state.LenderID, c.Namespace)
	}
	return name, nil
}

// ID is never empty, since the pods' names tell what is borrowed even if the state is lost.
func (l *live) ID() string { return l.namespace + "/" + l.name }

func (l *live) Reload(_ context.Context, next lender.Config) error {
	if err := l.login.set(next.(Config).REST); err != nil {
		return fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	// A pool that is removed keeps its template, for a launch that is already decided.
	templates := maps.Clone(*l.templates.Load())
	maps.Copy(templates, next.(Config).Templates)
	l.pools.Store(new(next.(Config).Policy.Pools))
	l.templates.Store(&templates)
	return nil
}

func (l *live) Run(ctx context.Context, report func(grow.LenderEvent)) error {
	ctx, stop := context.WithCancel(ctx)
	l.outputs = output.NewReader(ctx, report)
	defer l.outputs.Wait()
	defer stop()
	report = l.outputs.Report
	report(grow.Disconnected{Standby: true})
	var retry grow.Backoff
	defer l.release(ctx)
	for {
		s := newSession(l, report)
		err := s.run(ctx)
		if err == nil || ctx.Err() != nil {
			return nil
		}
		if s.leaving {
			return fmt.Errorf("every machine is returned, but the disruption budget %s is left: %w", l.name, err)
		}
		_, isTaken := errors.AsType[takenError](err)
		report(grow.Disconnected{Cause: withMend(err), Standby: true, AnotherIsActive: isTaken})
		if time.Since(s.connectedAt) > time.Minute && !s.connectedAt.IsZero() {
			retry = grow.Backoff{}
		}
		retry.Tried(time.Now(), firstRetry, longestRetry)
		if !s.connectedAt.IsZero() {
			// A large cluster's list is costly to the server, so a watch that keeps failing must not repeat it back to back.
			retry.Next = retry.Next.Add(time.Duration(min(retry.Tries-1, 10)) * s.connectedAt.Sub(s.listedAt))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Until(retry.Next)):
		}
	}
}

func (l *live) elect(ctx context.Context) error {
	if l.lease == nil {
		// The state's own mark lets a restart take the lease back at once, and the host's name tells a copy of the state apart.
		identity := lender.IdentityIn(l.State)
		if identity.ID != l.ID() || identity.Principal == "" {
			identity = lender.Identity{ID: l.ID(), Principal: strings.ToLower(rand.Text()[:10]), Accepted: true}
		}
		if err := <-l.Save(ctx, identity); err != nil {
			return fmt.Errorf("the state must be saved before anything is borrowed: %w", err)
		}
		host, _ := os.Hostname()
		l.lease = &lease{client: l.client, name: l.name, holder: host + "_" + identity.Principal}
	}
	return l.lease.claim(ctx)
}

func (l *live) release(ctx context.Context) {
	if l.lease != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseLimit)
		defer cancel()
		// If this fails, it runs out.
		_ = l.lease.release(ctx)
	}
}

func (l *live) Audit(context.Context) (ruledOut bool) { return l.alone.Load() }

func (l *live) AuditTeardown(ctx context.Context) (ruledOut bool, err error) {
	var list corev1.PodList
	if err := do(ctx, l.pods(http.MethodGet).Param("labelSelector", ownLabels(l.name).String()), &list); err != nil {
		return false, fmt.Errorf("pods of %s cannot be ruled out: %w", l.ID(), withMend(err))
	}
	for _, pod := range list.Items {
		// Under a dead kubelet a deleted pod stays listed.
		if pod.DeletionTimestamp == nil {
			return false, fmt.Errorf("the pod %s/%s is left: run the teardown again", l.namespace, pod.Name)
		}
	}
	return l.alone.Load(), nil
}
