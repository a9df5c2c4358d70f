package slurm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

func (c *Client) owns(n nodeRecord) bool {
	return n.is("DYNAMIC_NORM") && slices.Contains(n.Features, c.config.OwnerFeature)
}

// Nodes implements [hpcclient.Head]. A name matches in any case, but Slurm tells
// cases apart, so the host's own spelling wins.
func (c *Client) Nodes(ctx context.Context, hosts []string) ([]hpcclient.Node, error) {
	if len(hosts) == 0 {
		return nil, nil
	}
	nodes, outdated, err := c.readNodes(ctx, hosts)
	if outdated && err == nil {
		// Or the end of a node's last job would leave it busy, with no end in sight.
		nodes, _, err = c.readNodes(ctx, hosts)
	}
	return nodes, err
}

// readNodes also says if a later list of jobs has none for a node that it calls busy.
func (c *Client) readNodes(ctx context.Context, hosts []string) (nodes []hpcclient.Node, outdated bool, err error) {
	records, err := c.nodes.read(ctx, c)
	if err != nil {
		return nil, false, err
	}
	records = named(records, hosts)

	var queue queueView
	var use nodeUse
	// Of these the list of jobs decides. Slurm calls a node idle while its jobs are suspended.
	inDoubt := func(n nodeRecord) bool {
		return c.owns(n) && ((n.drained() || n.failed()) && n.activity() == hpcclient.Idle || n.allocatedToNothing())
	}
	if slices.ContainsFunc(records, inDoubt) {
		// This verdict ends a task, so it is never repeated from a copy.
		c.nodes.forget()
		queue = c.queueIfCheap(ctx)
		if use, err = queue.use(); err != nil {
			err = fmt.Errorf("%w: %w", hpcclient.ErrActivityUnknown, err)
		}
	}
	bookings := c.bookingsOf(ctx, records)
	nodes = make([]hpcclient.Node, len(records))
	var busy []nodeRecord
	for i, record := range records {
		activity := record.activity()
		switch {
		case use.held[record.Name]:
			activity = hpcclient.Busy
		case inDoubt(record) && (err != nil || !queue.shows(record.quietSince())):
			activity = ""
		case inDoubt(record):
			activity = hpcclient.Idle
		}
		nodes[i] = c.describe(record, activity)
		booked := bookings[record.Name]
		nodes[i].Reservation, nodes[i].Deadline = booked.keptFor, booked.deadline
		// A job that named the node while it was in service may be missing from an earlier copy.
		mayBeNamed := use.named[record.Name] || inDoubt(record) && err == nil && !queue.shows(record.changedAt())
		// Slurm deletes no node of a reservation that is under way, but a removal lifts a deadline's.
		nodes[i].Referenced = mayBeNamed || record.is("RESERVED", "MAINTENANCE") && (booked.deadline.IsZero() || booked.underWay)
		if activity == hpcclient.Busy && c.owns(record) {
			busy = append(busy, record)
		}
	}
	loads := c.runningJobs(ctx, busy)
	for i := range nodes {
		l, known := loads[nodes[i].Name]
		nodes[i].Jobs, outdated = l.jobs, outdated || known && l.jobs == nil
	}
	return append(nodes, c.unlistedAtWork(hosts, records)...), outdated, err
}

// Members implements [hpcclient.Head]. A group is a feature.
func (c *Client) Members(ctx context.Context, group string) ([]hpcclient.Node, error) {
	records, err := c.nodes.read(ctx, c)
	if err != nil {
		return nil, err
	}
	var members []hpcclient.Node
	for _, record := range records {
		if record.Features.has(group) {
			node := c.describe(record, record.activity())
			node.Activity = ""
			members = append(members, node)
		}
	}
	return members, nil
}

// unlistedAtWork returns the hosts that the list of nodes leaves out, as it does
// those of a hidden partition, although the last list of jobs has one on them.
func (c *Client) unlistedAtWork(hosts []string, records []nodeRecord) (nodes []hpcclient.Node) {
	if len(records) == len(hosts) {
		return nil
	}
	use, _ := c.lastQueue.Load().use()
	listed := make(map[string]bool, len(records))
	for _, record := range records {
		listed[record.Name] = true
	}
	for _, host := range hosts {
		if use.held[host] && !listed[host] {
			nodes = append(nodes, hpcclient.Node{Name: host, Phase: hpcclient.Rejected, Activity: hpcclient.Busy})
		}
	}
	return nodes
}

// named returns the records of the hosts. One that differs from its host only in
// case is left out if there is another that does not.
func named(records []nodeRecord, hosts []string) []nodeRecord {
	spelling := make(map[string]string, len(hosts))
	for _, host := range hosts {
		spelling[strings.ToLower(host)] = host
	}
	var found []nodeRecord
	exact := map[string]bool{}
	for _, record := range records {
		key := strings.ToLower(record.Name)
		if host, wanted := spelling[key]; wanted {
			found, exact[key] = append(found, record), exact[key] || record.Name == host
		}
	}
	return slices.DeleteFunc(found, func(record nodeRecord) bool {
		key := strings.ToLower(record.Name)
		return exact[key] && record.Name != spelling[key]
	})
}

func (c *Client) describe(n nodeRecord, activity hpcclient.Activity) hpcclient.Node {
	node := hpcclient.Node{Name: n.Name, Health: hpcclient.Healthy, Activity: activity, Groups: slices.Clone(n.Features), Size: n.size()}
	node.Fault, node.DrainedFor = n.othersReasons()
	if n.failed() {
		node.Health = hpcclient.Failed
	}
	switch {
	case !c.owns(n) && n.Features.has(c.config.OwnerFeature):
		// Its groups would pass it off as the caller's.
		node.Phase = hpcclient.Rejected
	case n.is("UNKNOWN"):
		// So is every node after slurmctld restarts, until it registers again.
		node.Phase, node.Health = hpcclient.Starting, ""
		if n.drained() {
			node.Phase = hpcclient.Draining
		}
	case n.activity() == "":
		node.Phase = hpcclient.Rejected
	case !n.drained():
		// Even if it is down: with ReturnToService it takes jobs as soon as it answers.
		node.Phase = hpcclient.Online
	case activity == hpcclient.Busy:
		node.Phase = hpcclient.Draining
	default:
		node.Phase = hpcclient.Offline
	}
	return node
}

// nodeUse has the nodes on which a job has started and not ended, and those that a job
// requires or waits to avoid. Slurm fails a job whose required node has no record at the next
// reconfigure, and passes the exclusion of a deleted node on to whichever joins next.
type nodeUse struct {
	held, named map[string]bool
	// wide has the nodes of the jobs on several, and wideEndingIn the partitions in which such a job is completing.
	wide, wideEndingIn map[string]bool
}

var severalNodes = regexp.MustCompile(`\bnode=([2-9]|\d\d)`)

func useOf(jobs []jobRecord) (nodeUse, error) {
	use, lists := nodeUse{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}, map[string]bool{}
	for i := range jobs {
		job := &jobs[i]
		isWide := severalNodes.MatchString(job.Allocated)
		if isWide && job.State.has("COMPLETING") {
			for _, partition := range commaList(strings.ToLower(string(job.Partitions))) {
				use.wideEndingIn[partition] = true
			}
		}
		if job.completing() {
			continue
		}
		lists[job.RequiredNodes] = true
		if !job.started() {
			lists[job.ExcludedNodes] = true
			continue
		}
		names, err := expandHosts(job.Nodes)
		if err != nil {
			return nodeUse{}, fmt.Errorf("the nodes of job %d: %w", job.ID, err)
		}
		for _, name := range names {
			use.held[name], use.wide[name] = true, use.wide[name] || isWide
		}
	}
	for list := range lists {
		// One user's list that cannot be read must not hold up every node.
		names, _ := expandHosts(list)
		for _, name := range names {
			use.named[name] = true
		}
	}
	return use, nil
}
