package grow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// maxLeases bounds the saved header. Leases that have ended do not count.
const maxLeases = 500

// ErrConflict is wrapped by the error for a request that cannot hold beside the settings and the other requests.
var ErrConflict = errors.New("conflict")

type conflictError string

func (e conflictError) Error() string { return string(e) }
func (conflictError) Unwrap() error   { return ErrConflict }

// Lease is a number of a pool's nodes that are held for a time, whatever the demand.
type Lease struct {
	// Name is the same in any case.
	Name  string `json:"name"`
	Pool  string `json:"pool"`
	Nodes int    `json:"nodes"`
	// Group, if set, is a group on the head that its nodes are put in.
	Group string    `json:"group,omitzero"`
	From  time.Time `json:"from"`
	// Until is zero for a lease that lasts until it is deleted.
	Until time.Time `json:"until,omitzero"`
	// Begun is set from when machines are borrowed for the lease until it ends.
	Begun bool `json:"begun,omitzero"`
}

func (l *Lease) hasEndedAt(at time.Time) bool { return !l.Until.IsZero() && !at.Before(l.Until) }
func (l *Lease) holdsAt(at time.Time) bool    { return !at.Before(l.From) && !l.hasEndedAt(at) }

func (l *Lease) subject() Event { return Event{Pool: l.Pool, Lease: l.Name} }

func (l *Lease) String() string {
	text := fmt.Sprintf("%s has %s from %s", l.Name, units.Counted(l.Nodes, "node"), timestamp(l.From))
	if !l.Until.IsZero() {
		text += " until " + timestamp(l.Until)
	}
	if l.Group != "" {
		text += ", in the group " + l.Group
	}
	return text
}

func (pl *policy) findLease(name string) *lease {
	if i := slices.IndexFunc(pl.leases, func(l *lease) bool { return strings.EqualFold(l.Name, name) }); i >= 0 {
		return pl.leases[i]
	}
	return nil
}

// PutLease makes a lease, or replaces the one of its name. A zero From is now, or the
// start of the lease that it replaces if that has started, so that a request can be repeated.
func (c *Core) PutLease(next Lease, now time.Time) error {
	c.round.advance(now)
	p, err := c.configuredPool(next.Pool)
	if err != nil {
		return err
	}
	present := c.policy.findLease(next.Name)
	if next.Pool = p.Name; present != nil {
		next.Name = present.Name
	}
	if next.From.IsZero() {
		if next.From = now.Truncate(time.Second); present != nil && present.holdsAt(now) {
			next.From = present.From
		}
	}
	next.From, next.Until = next.From.UTC(), next.Until.UTC()
	next.Begun = present != nil && present.Begun && !next.From.After(present.From)
	if present != nil && present.Lease == next {
		return nil
	}
	if err := c.policy.checkLease(&next, present, c.round.now); err != nil {
		return err
	}

	if present == nil {
		present = newLease(next)
		c.policy.leases = append(c.policy.leases, present)
	}
	c.leasing.change(present, next)
	return nil
}

// DeleteLease makes a lease's nodes ordinary ones again.
func (c *Core) DeleteLease(name string, now time.Time) error {
	c.round.advance(now)
	l := c.policy.findLease(name)
	if l == nil {
		return fmt.Errorf("lease %q: %w", name, ErrNotFound)
	}
	c.leasing.end(l, "an operator deleted it")
	c.policy.leases = slices.DeleteFunc(c.policy.leases, func(other *lease) bool { return other == l })
	return nil
}
