package slurm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A deadline is a maintenance reservation that begins then, since Slurm starts no job that would
// run into one. Each node has its own, named for the node and the deadline. So Slurm holds all
// that there is to remember, and no two orders, or controllers, ever change the same reservation.

var deadlineName = regexp.MustCompile(`^hpcpool-(.+)-(\d{1,11})$`)

// deadline returns the node and the time of a reservation that setDeadline made, and zeros for any other.
func (r reservationRecord) deadline() (node string, at time.Time) {
	parts := deadlineName.FindStringSubmatch(r.Name)
	// Slurm may drop a deleted node from the list.
	if parts == nil || r.Nodes != parts[1] && r.Nodes != "" {
		return "", time.Time{}
	}
	seconds, _ := strconv.ParseInt(parts[2], 10, 64) // It has eleven digits at most.
	return parts[1], time.Unix(seconds, 0)
}

// readDeadlines returns the names of their reservations, by node.
func (c *Client) readDeadlines(ctx context.Context) (map[string][]string, error) {
	reservations, err := c.renewReservations(ctx)
	return deadlinesAmong(reservations), err
}

func deadlinesAmong(reservations []reservationRecord) map[string][]string {
	names := map[string][]string{}
	for _, r := range reservations {
		if node, _ := r.deadline(); node != "" {
			names[node] = append(names[node], r.Name)
		}
	}
	return names
}

// setDeadline is safe to repeat.
func (c *Client) setDeadline(ctx context.Context, names []string, at time.Time) error {
	standing, err := c.readDeadlines(ctx)
	if err != nil {
		return err
	}
	var ifUnlisted []change
	if at.IsZero() {
		ifUnlisted = []change{}
	}
	return c.alter(ctx, names, ifUnlisted, func(n nodeRecord) ([]change, error) {
		old := standing[n.Name]
		if !at.IsZero() {
			// The new one comes first, so that no long job slips in between.
			name := fmt.Sprintf("hpcpool-%s-%d", n.Name, at.Unix())
			if i := slices.Index(old, name); i >= 0 {
				old = slices.Delete(old, i, i+1)
			} else if err := c.reserve(ctx, name, n.Name, at); err != nil {
				return nil, fmt.Errorf("cannot be given a deadline: %w", err)
			}
		}
		return nil, c.lift(ctx, old)
	})
}

// reserve runs scontrol, since no tested version of the API makes reservations.
func (c *Client) reserve(ctx context.Context, name, node string, at time.Time) error {
	if listed, _ := (reservationRecord{Name: name}).deadline(); listed != node {
		return fmt.Errorf("%s is out of range", at.Format(time.RFC3339))
	}
	// Slurm refuses a start that is long past.
	now, _ := c.headTime(ctx)
	start := max(at.Add(c.skew(ctx)).Unix(), now.Unix())
	_, err := c.scontrol(ctx, "create", "reservation", "ReservationName="+name, "Nodes="+node,
		fmt.Sprint("StartTime=uts", start), "Duration=infinite", "Users=root", "Flags=MAINT,IGNORE_JOBS")
	return err
}

// lift deletes a node's reservations. Its error completes "node n1 ...".
func (c *Client) lift(ctx context.Context, reservations []string) error {
	var first error
	for _, name := range reservations {
		// Slurm calls one invalid that is gone already.
		if _, err := c.scontrol(ctx, "delete", "ReservationName="+name); err != nil && !strings.Contains(err.Error(), "reservation is invalid") {
			first = cmp.Or(first, fmt.Errorf("keeps the reservation %s: %w", quote(name), err))
		}
	}
	return first
}

// liftStrayDeadlines deletes the reservations of nodes whose records someone else has deleted,
// and for which no order may ever come. What fails is tried again with the next order.
func (c *Client) liftStrayDeadlines(ctx context.Context) {
	// These are read first, so that a node which has just joined does not pass for a deleted one.
	stray, err := c.readDeadlines(ctx)
	if err != nil || len(stray) == 0 {
		return
	}
	records, err := c.nodes.readWhole(ctx, c)
	if err != nil {
		return
	}
	for _, record := range records {
		delete(stray, record.Name)
	}
	for _, reservations := range stray {
		if c.lift(ctx, reservations) != nil {
			return
		}
	}
}
