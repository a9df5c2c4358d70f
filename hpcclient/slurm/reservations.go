package slurm

import (
	"context"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type reservationRecord struct {
	Name  string `json:"name"`
	Nodes string `json:"node_list"`
	Flags words  `json:"flags"`
	Start number `json:"start_time"`
	End   number `json:"end_time"`
}

func (r reservationRecord) admit() (bool, error) { return r.Nodes != "", nil }

func (r reservationRecord) isActiveAt(now time.Time) bool {
	return int64(r.Start) <= now.Unix() && now.Unix() < int64(r.End)
}

// takesNewNodes is true of one that is on a whole partition or cluster, and so was not made for any node of ours.
func (r reservationRecord) takesNewNodes() bool { return r.Flags.has("PART_NODES", "ALL_NODES") }

// keepsNodesAt leaves out maintenance that has yet to begin, which has no use for them.
func (r reservationRecord) keepsNodesAt(now time.Time) bool {
	return !r.takesNewNodes() && (r.isActiveAt(now) || now.Unix() < int64(r.Start) && !r.Flags.has("MAINT"))
}

// readReservations gives the last good list if the read fails, so that no node loses its place to that.
func (c *Client) readReservations(ctx context.Context) []reservationRecord {
	if list, err := c.reservations.readWhole(ctx, c); err == nil {
		c.lastReservations.Store(&list)
	}
	if last := c.lastReservations.Load(); last != nil {
		return *last
	}
	return nil
}

// reservationsOf names, by node, a reservation that keeps it. That matters only for a node with no job.
func (c *Client) reservationsOf(ctx context.Context, records []nodeRecord) map[string]string {
	names := map[string]string{}
	if !slices.ContainsFunc(records, func(n nodeRecord) bool { return c.owns(n) && n.activity() != hpcclient.Busy }) {
		return names
	}
	for _, r := range c.readReservations(ctx) {
		if now, _ := c.headTime(ctx); r.keepsNodesAt(now) {
			hosts, _ := expandHosts(r.Nodes)
			for _, host := range hosts {
				names[host] = quote(r.Name)
			}
		}
	}
	return names
}
