package slurm

import (
	"context"
	"slices"
	"time"
)

type reservationRecord struct {
	Name  string `json:"name"`
	Nodes string `json:"node_list"`
	Flags words  `json:"flags"`
	Start number `json:"start_time"`
	End   number `json:"end_time"`
}

func (r reservationRecord) admit() (bool, error) { return r.Name != "", nil }

func (r reservationRecord) isActiveAt(now time.Time) bool {
	return int64(r.Start) <= now.Unix() && now.Unix() < int64(r.End)
}

// takesNewNodes is true of one that is on a whole partition or cluster, and so was not made for any node of ours.
func (r reservationRecord) takesNewNodes() bool { return r.Flags.has("PART_NODES", "ALL_NODES") }

// allowsAnyNodeAt is about its jobs. ANY_NODES is also how LICENSE_ONLY shows, and FLEX binds them to no time either.
func (r reservationRecord) allowsAnyNodeAt(now time.Time) bool {
	return r.Flags.has("FLEX") || r.isActiveAt(now) && (r.takesNewNodes() || r.Flags.has("ANY_NODES"))
}

// keepsNodesAt leaves out maintenance that has yet to begin, which has no use for them.
func (r reservationRecord) keepsNodesAt(now time.Time) bool {
	return !r.takesNewNodes() && (r.isActiveAt(now) || now.Unix() < int64(r.Start) && !r.Flags.has("MAINT"))
}

func (c *Client) renewReservations(ctx context.Context) ([]reservationRecord, error) {
	list, err := c.reservations.readWhole(ctx, c)
	if err == nil {
		c.lastReservations.Store(&list)
	}
	return list, err
}

// readReservations gives the last good list if the read fails, so that no node loses its place to that.
func (c *Client) readReservations(ctx context.Context) []reservationRecord {
	_, _ = c.renewReservations(ctx)
	if last := c.lastReservations.Load(); last != nil {
		return *last
	}
	return nil
}

// booking is what the reservations say of one node.
type booking struct {
	// keptFor names a reservation that keeps the node. That and underWay leave out its deadline's.
	keptFor  string
	underWay bool
	deadline time.Time
}

// bookingsOf returns them by node, if any of the records is the caller's.
func (c *Client) bookingsOf(ctx context.Context, records []nodeRecord) map[string]booking {
	bookings := map[string]booking{}
	if !slices.ContainsFunc(records, c.owns) {
		return bookings
	}
	for _, r := range c.readReservations(ctx) {
		if node, at := r.deadline(); node != "" {
			// A node has two if a change broke off, and then the earlier one is in force.
			if b := bookings[node]; b.deadline.IsZero() || at.Before(b.deadline) {
				b.deadline = at
				bookings[node] = b
			}
			continue
		}
		now, _ := c.headTime(ctx)
		keeps, active := r.keepsNodesAt(now), r.isActiveAt(now)
		if !keeps && !active {
			continue
		}
		hosts, _ := expandHosts(r.Nodes)
		for _, host := range hosts {
			b := bookings[host]
			if b.underWay = b.underWay || active; keeps {
				b.keptFor = quote(r.Name)
			}
			bookings[host] = b
		}
	}
	return bookings
}
