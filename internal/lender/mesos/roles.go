package mesos

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	// reviveGap bounds the rate of revives, each of which sets the allocator to work.
	reviveGap                           = 500 * time.Millisecond
	firstReviveRetry, longestReviveWait = 2 * time.Second, 30 * time.Second
	// quietRevive is for when offers did follow, so that filters mostly keep their effect.
	quietRevive = 5 * time.Minute
)

// role has offers flow to one Mesos role exactly while one of its pools wants them.
type role struct {
	name string
	// want is nil while no pool does.
	want    *grow.Want
	flowing bool
	// filtered is set when filters may hide machines that are wanted now.
	filtered bool
	// offered is set by an offer since the last revive or suppress.
	offered                 bool
	revivedAt, suppressedAt time.Time
	retry                   grow.Backoff
}

func (n *Negotiator) role(name string) *role {
	i, found := slices.BinarySearchFunc(n.roles, name, func(r *role, name string) int { return cmp.Compare(r.name, name) })
	if !found {
		n.roles = slices.Insert(n.roles, i, &role{name: name})
	}
	return n.roles[i]
}

func (n *Negotiator) want(wanted []grow.Want) {
	for _, r := range n.roles {
		r.want = nil
	}
	for _, want := range wanted {
		r := n.role(want.Role)
		r.want, r.filtered = &want, r.filtered || want.Afresh
	}
}

// nextCall is when the role must be revived or suppressed. Both are repeated, since the first may have been lost.
func (r *role) nextCall() (at time.Time, due bool) {
	switch {
	case r.want == nil && r.flowing:
		return time.Time{}, true
	case r.want == nil:
		return r.suppressedAt.Add(firstReviveRetry), r.offered
	case !r.flowing || r.filtered:
		return r.revivedAt.Add(reviveGap), true
	case r.offered:
		return r.revivedAt.Add(quietRevive), true
	}
	return r.retry.Next, true
}

func (n *Negotiator) steer(r *role) {
	switch at, due := r.nextCall(); {
	case !due || !n.reached(at):
	case r.want == nil:
		if r.flowing {
			n.report(grow.Event{Kind: grow.Acted, Action: "suppress", Reason: grow.ReasonNotNeeded, Detail: "role " + r.name})
		}
		r.flowing, r.offered, r.suppressedAt = false, false, n.now
		n.master.Suppress([]string{r.name})
	default:
		if !r.flowing || r.filtered {
			r.retry = grow.Backoff{}
			n.report(grow.Event{Kind: grow.Acted, Action: "revive", Reason: r.want.Reason, Pool: r.want.Pool, Detail: r.want.Shortfall})
		}
		r.flowing, r.filtered, r.offered, r.revivedAt = true, false, false, n.now
		r.retry.Tried(n.now, firstReviveRetry, longestReviveWait)
		n.master.Revive([]string{r.name})
	}
	if at, due := r.nextCall(); due {
		n.wakeAt(at)
	}
}
