package slurm

import (
	"context"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Some jobs are confined to certain nodes, by name or by a reservation. Machines
// can start them only if those nodes are borrowed ones, whose records are kept for that.

func (c *Client) borrowedNames(ctx context.Context) (map[string]bool, error) {
	records, err := c.nodes.read(ctx, c)
	names := map[string]bool{}
	for _, n := range records {
		names[n.Name] = c.owns(n)
	}
	return names, err
}

// confine returns the job's shape as one part, or as two if it names only some of its nodes.
func (s site) confine(job *jobRecord, shape hpcclient.Job) ([]hpcclient.Job, cause) {
	if job.Reservation != "" {
		names, anywhere := s.reservedNodes(commaList(job.Reservation))
		if shape.Required = strings.Join(names, ","); shape.Required == "" && !anywhere {
			return nil, reserved
		}
	}
	if job.RequiredNodes == "" {
		return []hpcclient.Job{shape}, ""
	}

	names := plainList(job.RequiredNodes)
	if names == nil || slices.ContainsFunc(names, s.isForeign) {
		return nil, namesNodes
	}
	named := onNodes(shape, len(names))
	named.Required = strings.Join(names, ",")
	if shape.Nodes <= len(names) {
		return []hpcclient.Job{named}, ""
	}
	rest := onNodes(shape, shape.Nodes-len(names))
	rest.Excluded, rest.Licenses = strings.Trim(shape.Excluded+","+job.RequiredNodes, ","), ""
	return []hpcclient.Job{named, rest}, ""
}

func (s site) isForeign(name string) bool { return !s.borrowed[name] }

// reservedNodes returns the borrowed nodes on which a job of any of the reservations could start now, unless any node would do.
func (s site) reservedNodes(reservations []string) (names []string, anywhere bool) {
	for _, r := range s.reservations {
		switch {
		case !slices.Contains(reservations, r.Name):
		case r.allowsAnyNodeAt(s.now):
			return nil, true
		case r.isActiveAt(s.now):
			names = append(names, slices.DeleteFunc(plainList(r.Nodes), s.isForeign)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), false
}

// onNodes returns the job's share of exactly that many nodes.
func onNodes(shape hpcclient.Job, nodes int) hpcclient.Job {
	all := max(shape.Nodes, nodes)
	shape.Cores, shape.GPUs = max(product(shape.Cores, nodes)/all, nodes), product(shape.GPUs, nodes)/all
	shape.Nodes, shape.MaxNodes = nodes, nodes
	return shape
}

// plainList spells out a list of nodes, and is empty for one that is too long to plan with.
func plainList(list string) []string {
	const most = 1000
	if names, err := expandHosts(list); err == nil && len(names) <= most {
		return names
	}
	return nil
}
