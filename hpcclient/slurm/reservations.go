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

// holdsAt leaves out maintenance that has yet to begin, which tends to name every node and has no use for them.
func (r reservationRecord) holdsAt(now time.Time) bool {
	return int64(r.End) > now.Unix() && (int64(r.Start) <= now.Unix() || !r.Flags.has("MAINT"))
}

// reservationsOf names, by node, a reservation that it is in. Only the list of
// reservations shows one that has yet to begin, and it matters only for a node with no job.
func (c *Client) reservationsOf(ctx context.Context, records []nodeRecord) map[string]string {
	names := map[string]string{}
	if !slices.ContainsFunc(records, func(n nodeRecord) bool { return c.owns(n) && n.activity() != hpcclient.Busy }) {
		return names
	}
	for _, n := range records {
		if n.is("RESERVED", "MAINTENANCE") {
			names[n.Name] = "that is under way"
		}
	}
	// Without the list, the flags above still keep the nodes that could not be deleted.
	reservations, _ := c.reservations.readWhole(ctx, c)
	for _, r := range reservations {
		if now, _ := c.headTime(ctx); r.holdsAt(now) {
			hosts, _ := expandHosts(r.Nodes)
			for _, host := range hosts {
				names[host] = quote(r.Name)
			}
		}
	}
	return names
}
