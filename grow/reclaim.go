package grow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// maxReclaims bounds the saved header, and the work of a round.
const maxReclaims = 20

// Reclaim asks for machines back by a deadline, and keeps as many from being borrowed again until it ends.
type Reclaim struct {
	ID int `json:"id"`
	// Pool is empty for all pools.
	Pool  string `json:"pool,omitzero"`
	Nodes int    `json:"nodes"`
	// Named, if set, are the only nodes that count, in order. They are not borrowed until the reclaim ends.
	Named []string  `json:"named,omitzero"`
	Since time.Time `json:"since"`
	By    time.Time `json:"by"`
	// Until is zero for a reclaim that lasts until it is cancelled.
	Until time.Time `json:"until,omitzero"`
	Force bool      `json:"force,omitzero"`

	// Base is what the pool would have held at the start if no reclaim had taken any of it. With Named, it is its maximum.
	Base int `json:"base"`
	// Returned counts the machines that have gone back since.
	Returned int `json:"returned,omitzero"`
}

func (r *Reclaim) holdsAt(at time.Time) bool { return r.Until.IsZero() || at.Before(r.Until) }

// isWithin takes an empty name for all pools.
func (r *Reclaim) isWithin(poolName string) bool {
	return poolName == "" || strings.EqualFold(r.Pool, poolName)
}

func (r *Reclaim) names(name string) bool {
	_, found := slices.BinarySearch(r.Named, name)
	return found
}

func (r *Reclaim) covers(n *node) bool {
	if r.Named != nil {
		return r.names(n.Name)
	}
	return r.Pool == "" || strings.EqualFold(r.Pool, n.Pool)
}

func (r *Reclaim) String() string {
	return fmt.Sprintf("reclaim %d (%s by %s)", r.ID, units.Counted(r.Nodes, "machine"), timestamp(r.By))
}

// ceilingAt is what the reclaims leave of a pool or, without a name, of all pools.
func (pl *policy) ceilingAt(poolName string, at time.Time) int {
	base, taken := Unlimited, 0
	for i := range pl.reclaims {
		if r := &pl.reclaims[i]; r.holdsAt(at) && r.isWithin(poolName) {
			if taken += r.Nodes; strings.EqualFold(r.Pool, poolName) {
				base = min(base, pl.baseAt(r, at))
			}
		}
	}
	if base == Unlimited {
		return Unlimited
	}
	return max(0, base-taken)
}

// baseAt lets the maximum that named machines come off rise with a window or a reload.
func (pl *policy) baseAt(r *Reclaim, at time.Time) int {
	if r.Named == nil {
		return r.Base
	}
	if p := pl.findPool(r.Pool); p != nil {
		// A notice is left out, or the pool would shrink for it with no deadline.
		return max(r.Base, p.scheduledAt(at).inForce.MaxNodes)
	}
	return max(r.Base, pl.totalCap())
}

func (pl *policy) isReclaimed(name string) bool {
	return slices.ContainsFunc(pl.reclaims, func(r Reclaim) bool { return r.names(name) })
}

// PlanReclaim says what a reclaim would do. Of the request, it reads the pool, the number
// or the names, the deadline, the end and the force. A number is cut to what there is to return.
// A request that is repeated gives the reclaim that it made, or a retry could end twice the jobs.
func (c *Core) PlanReclaim(request Reclaim, now time.Time) (ReclaimStatus, error) {
	r, err := c.completeReclaim(request, now)
	if err != nil {
		return ReclaimStatus{}, err
	}
	with := *c.policy
	if r.ID > with.lastReclaimID {
		with.reclaims = append(slices.Clone(with.reclaims), r)
	}
	statuses := c.shrinker.reclaimStatuses(&with)
	return statuses[slices.IndexFunc(statuses, func(s ReclaimStatus) bool { return s.ID == r.ID })], nil
}

// AddReclaim makes the reclaim that PlanReclaim describes.
func (c *Core) AddReclaim(request Reclaim, now time.Time) (ReclaimStatus, error) {
	c.round.advance(now)
	c.shrinker.countReturns()
	status, err := c.PlanReclaim(request, c.round.now)
	if err == nil && status.ID > c.policy.lastReclaimID {
		c.policy.reclaims, c.policy.lastReclaimID, c.saver.dirty = append(c.policy.reclaims, status.Reclaim), status.ID, true
		c.round.emit(Noticed, ReasonReclaim, Event{Pool: status.Pool}, status.String())
	}
	return status, err
}

func (c *Core) completeReclaim(r Reclaim, now time.Time) (Reclaim, error) {
	pools, err := c.poolsOf(&r)
	if err != nil {
		return r, err
	}
	if r.Pool = ""; len(pools) == 1 {
		r.Pool = pools[0].Name
	} else {
		pools = c.policy.pools
	}

	for _, other := range c.policy.reclaims {
		if other.Pool == r.Pool && other.By.Equal(r.By) && other.Until.Equal(r.Until) && other.Force == r.Force &&
			slices.Equal(other.Named, r.Named) && (r.Named != nil || other.Nodes == r.Nodes) {
			return other, nil
		}
	}
	if i := slices.IndexFunc(r.Named, c.policy.isReclaimed); i >= 0 {
		return r, conflictError("another reclaim names " + r.Named[i] + ": cancel that first")
	}
	if len(c.policy.reclaims) >= maxReclaims {
		return r, conflictError(fmt.Sprintf("there are %d reclaims, which is the most: cancel one first", maxReclaims))
	}

	r.ID, r.Base, r.Returned, r.Since = c.policy.lastReclaimID+1, 0, 0, now
	for _, p := range pools {
		r.Base += p.counts.held
	}
	left := r.Base
	for _, other := range c.policy.reclaims {
		if other.isWithin(r.Pool) {
			// Machines that were given up out of the lender's reach are neither held nor returned.
			wanted := min(other.Nodes-other.Returned, c.heldFor(&other))
			r.Base, left = r.Base+other.Nodes-wanted, left-wanted
		}
	}
	if r.Nodes = min(r.Nodes, max(left, 0)); r.Named != nil {
		// They cannot be borrowed straight back, so others may take their place up to the maximum.
		if r.Nodes, r.Base = len(r.Named), c.policy.totalCap(); r.Pool != "" {
			r.Base = pools[0].Limits.MaxNodes
		}
	}
	if r.Nodes == 0 {
		return r, conflictError("there is no machine to return: none is held, or other reclaims want them all; to keep more from being borrowed, pause the borrowing")
	}
	return r, nil
}

func (c *Core) heldFor(r *Reclaim) (machines int) {
	for n := range c.lifecycle.table.All() {
		machines += one(holdsMachine(n) && r.covers(n))
	}
	return machines
}

// poolsOf returns the pools that a request is about, and puts its names in the table's form.
func (c *Core) poolsOf(r *Reclaim) (pools []*pool, err error) {
	if r.Named == nil && r.Pool == "" {
		return c.policy.pools, nil
	}
	if r.Named == nil {
		p, err := c.configuredPool(r.Pool)
		return []*pool{p}, err
	}
	var names []string
	for _, name := range r.Named {
		n := c.lifecycle.table.Get(name)
		if n == nil || !holdsMachine(n) || r.Pool != "" && !strings.EqualFold(r.Pool, n.Pool) {
			return nil, fmt.Errorf("node %q: %w among those held", name, ErrNotFound)
		}
		if names = append(names, n.Name); !slices.Contains(pools, n.Notes.pool) {
			pools = append(pools, n.Notes.pool)
		}
	}
	r.Named = slices.Compact(slices.Sorted(slices.Values(names)))
	return pools, nil
}

// CancelReclaim lets the machines be borrowed again, and brings back those that are still draining.
func (c *Core) CancelReclaim(id int, now time.Time) error {
	c.round.advance(now)
	i := slices.IndexFunc(c.policy.reclaims, func(r Reclaim) bool { return r.ID == id })
	if i < 0 {
		return fmt.Errorf("reclaim %d: %w", id, ErrNotFound)
	}
	c.shrinker.endReclaim(i, "was cancelled")
	return nil
}
