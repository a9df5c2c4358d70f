package grow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A lease is checked at each time at which a limit or another lease changes, for a year or this many changes.
const mostChangesChecked = 5000

// checkLease says why the lease cannot be made, in place of the present one if there is one.
func (pl *policy) checkLease(next *Lease, present *lease, now time.Time) error {
	all := []*Lease{next}
	for _, other := range pl.leases {
		if other != present && !other.hasEndedAt(now) {
			all = append(all, &other.Lease)
		}
	}
	if len(all) > maxLeases {
		return conflictError(fmt.Sprintf("there are %d leases, which is the most: delete one first", maxLeases))
	}
	if err := pl.checkLeaseGroup(next); err != nil {
		return err
	}
	from := later(next.From, now)
	if present != nil && present.Pool == next.Pool && next.Nodes <= present.Nodes && present.holdsAt(from) &&
		earlier(next.Until, present.Until).Equal(next.Until) {
		// To ask for less is allowed even after the limits have been lowered.
		return nil
	}

	end := earlier(next.Until, from.AddDate(1, 0, 0))
	for at, checked := from, 0; !at.IsZero() && at.Before(end) && checked < mostChangesChecked; checked++ {
		var err error
		if at, err = pl.checkLeasesAt(at, next.Pool, all); err != nil {
			return err
		}
	}
	return nil
}

// checkLeaseGroup keeps out the groups that mean something else, since the nodes are taken out of it in the end.
func (pl *policy) checkLeaseGroup(l *Lease) error {
	is := func(group string) bool { return strings.EqualFold(group, l.Group) }
	switch {
	case l.Group == "":
		return nil
	case pl.OwnerGroup == "":
		return conflictError("this kind of head has no groups: leave out the group, and aim work at the lease's hosts")
	case is(pl.OwnerGroup) || slices.ContainsFunc(pl.DefaultGroups, is):
		return conflictError(fmt.Sprintf("every borrowed node is in the group %s: choose another name", l.Group))
	}
	for _, p := range pl.Pools {
		if is(p.NodeGroup) || slices.ContainsFunc(p.DemandKeys, is) {
			return conflictError(fmt.Sprintf("the pool %s serves %s: choose another name for the group", p.Name, l.Group))
		}
	}
	return nil
}

// checkLeasesAt also returns the next time at which its answer may change, or zero.
func (pl *policy) checkLeasesAt(at time.Time, poolName string, all []*Lease) (next time.Time, err error) {
	for _, l := range all {
		if l.From.After(at) {
			next = earlier(next, l.From)
		}
	}
	total := 0
	for _, p := range pl.Pools {
		limits := p.scheduledAt(at)
		window := limits.window
		if next = earlier(next, limits.until); len(limits.notices) > 0 {
			window = limits.notices[0].Window
		}
		nodes, names := leasedAt(at, p.Name, all)
		total += max(nodes, min(limits.MinNodes, limits.MaxNodes))
		if p.Name != poolName {
			continue
		}

		most, setBy := min(limits.MaxNodes, limits.MaxCores/max(p.MinCores, 1)), "its maximum"
		if window != "" {
			setBy = fmt.Sprintf("the window %q", window)
		}
		if ceiling := pl.ceilingAt(p.Name, at); ceiling < most {
			most, setBy = ceiling, "a reclaim"
		}
		if nodes > most {
			return next, conflictError(fmt.Sprintf("at %s the leases of pool %s (%s) would need %s, and %s allows %d",
				timestamp(at), p.Name, units.Some(names), units.Counted(nodes, "node"), setBy, most))
		}
	}
	if most := min(pl.maxTotalAt(at), MostNodes); total > most {
		return next, conflictError(fmt.Sprintf("at %s the leases and minimums of all pools would need %s, and the cap on all pools allows %d",
			timestamp(at), units.Counted(total, "node"), most))
	}
	return next, nil
}

func leasedAt(at time.Time, poolName string, all []*Lease) (nodes int, names []string) {
	for _, l := range all {
		if strings.EqualFold(l.Pool, poolName) && l.holdsAt(at) {
			nodes, names = nodes+l.Nodes, append(names, l.Name)
		}
	}
	return nodes, names
}
