package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
)

const (
	leaseTime = 15 * time.Second
	// A holder stops acting well before another may start.
	renewLimit = 10 * time.Second
	renewEvery = 3 * time.Second
)

// errLeaseOver is met after the process was frozen.
var errLeaseOver = errors.New("the Lease has run out")

// lease elects one of the controllers that have a name and a namespace in common.
// It goes by how long a record stays unchanged, so their clocks need not agree.
type lease struct {
	*client
	name, holder string

	seenVersion string
	seenAt      time.Time
	heldUntil   atomic.Pointer[time.Time]
}

func (l *lease) isHeld() bool { return time.Now().Before(*l.heldUntil.Load()) }

// claim takes or renews the lease. After a race with another controller it looks again, to learn who has won.
func (l *lease) claim(ctx context.Context) error {
	isRace := func(err error) bool { return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) }
	return retry.OnError(retry.DefaultRetry, isRace, func() error { return l.claimOnce(ctx) })
}

func (l *lease) claimOnce(ctx context.Context) error {
	now, record := time.Now(), new(coordinationv1.Lease)
	write := l.leases(http.MethodPut).Name(l.name)
	switch err := do(ctx, l.leases(http.MethodGet).Name(l.name), record); {
	case apierrors.IsNotFound(err):
		record.Name, write = l.name, l.leases(http.MethodPost)
	case err != nil:
		return err
	case record.ResourceVersion != l.seenVersion:
		l.seenVersion, l.seenAt = record.ResourceVersion, time.Now()
	}
	if holder := holderOf(record); holder != l.holder {
		if holder != "" && now.Sub(l.seenAt) < leaseTime {
			return takenError{fmt.Errorf("this controller stands by, since %s holds the Lease %s/%s", holder, l.namespace, l.name)}
		}
		record.Spec.AcquireTime = &metav1.MicroTime{Time: now}
	}
	record.Spec.HolderIdentity, record.Spec.LeaseDurationSeconds = &l.holder, new(int32(leaseTime/time.Second))
	record.Spec.RenewTime = &metav1.MicroTime{Time: now}
	err := do(ctx, write.Body(record), nil)
	if err == nil {
		l.heldUntil.Store(new(now.Add(renewLimit)))
	}
	return err
}

type takenError struct{ error }

func holderOf(record *coordinationv1.Lease) string {
	return *cmp.Or(record.Spec.HolderIdentity, new(""))
}

// keep renews the lease, and returns once we may no longer act.
func (l *lease) keep(ctx context.Context) error {
	fault := errors.New("hpcpool did not run, or the API server was slow")
	for {
		until := *l.heldUntil.Load()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(renewEvery, time.Until(until))):
		}
		if !l.isHeld() {
			return fmt.Errorf("the Lease was not renewed for %s: %w", renewLimit, fault)
		}
		attempt, cancel := context.WithDeadline(ctx, until)
		err := l.claim(attempt)
		cancel()
		if _, taken := errors.AsType[takenError](err); taken {
			return err
		}
		fault = cmp.Or(err, fault)
	}
}

// release lets the next controller start at once.
func (l *lease) release(ctx context.Context) error {
	record := new(coordinationv1.Lease)
	if err := do(ctx, l.leases(http.MethodGet).Name(l.name), record); err != nil || holderOf(record) != l.holder {
		return unlessNotFound(err)
	}
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &record.ResourceVersion}}
	return do(ctx, l.leases(http.MethodDelete).Name(l.name).Body(options), nil)
}
