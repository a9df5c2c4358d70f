package hpcpack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// listAllPeriod is how long a head that lacks getExact is not asked for it.
const listAllPeriod = 10 * time.Minute

var (
	// phases leaves out Rejected, and Azure's NotDeployed and Stopping, among others.
	phases = map[string]hpcclient.Phase{
		"unknown": hpcclient.Unapproved, "provisioning": hpcclient.Preparing, "offline": hpcclient.Offline, "starting": hpcclient.Starting,
		"online": hpcclient.Online, "draining": hpcclient.Draining, "removing": hpcclient.Removing,
	}
	healths = map[string]hpcclient.Health{"ok": hpcclient.Healthy, "warning": hpcclient.Healthy, "error": hpcclient.Failed}
)

// nodeSelection is the body of the routes that take more than a bare list.
type nodeSelection struct {
	NodeNames    []string `json:"nodeNames"`
	TemplateName string   `json:"templateName,omitempty"`
}

// StatusRecord is a node as the status routes list it.
type StatusRecord struct {
	Name, NodeState, NodeHealth string
	// Groups is nil if the field is missing or null.
	Groups []string
}

// Nodes implements [hpcclient.Head]. A host whose name is longer than
// [NameLength] may be listed under that name, under its cut, or under both, and
// the head may list any name twice.
func (c *Client) Nodes(ctx context.Context, hosts []string) ([]hpcclient.Node, error) {
	nodes, err := c.status(ctx, nodeNames(hosts))
	if err != nil {
		return nil, err
	}
	if err := c.fillActivity(ctx, nodes); err != nil {
		return nodes, fmt.Errorf("%w: %w", hpcclient.ErrActivityUnknown, err)
	}
	return nodes, nil
}

// Members implements [hpcclient.Head]. It reads all nodes, since how a head
// answers for a group that it lacks is not known.
func (c *Client) Members(ctx context.Context, group string) ([]hpcclient.Node, error) {
	listed, err := c.listAll(ctx)
	if err != nil {
		return nil, err
	}
	var members []hpcclient.Node
	for _, node := range listed {
		if node.InGroups(group) {
			node.Groups = slices.DeleteFunc(node.Groups, func(g string) bool { return spelling(DefaultGroups, g) != "" })
			members = append(members, node)
		}
	}
	return members, nil
}

// nodeNames returns each name under which the head may list one of the hosts.
func nodeNames(hosts []string) []string {
	names := make([]string, 0, len(hosts))
	for _, host := range hosts {
		if host == "" {
			continue
		}
		name := strings.ToUpper(host)
		if names = append(names, name); utf8.RuneCountInString(name) > NameLength {
			names = append(names, string([]rune(name)[:NameLength]))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// status returns the entries of the named nodes, without Activity.
func (c *Client) status(ctx context.Context, names []string) ([]hpcclient.Node, error) {
	if len(names) == 0 {
		return nil, nil
	}
	listed, err := c.listAtLeast(ctx, names)
	if err != nil {
		return nil, err
	}
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[strings.ToUpper(name)] = true
	}
	return slices.DeleteFunc(listed, func(node hpcclient.Node) bool { return !wanted[strings.ToUpper(node.Name)] }), nil
}

// listAtLeast reads the named nodes, or all nodes from a head that has no route
// for that: getExact is known to exist only in HPC Pack 2016.
func (c *Client) listAtLeast(ctx context.Context, names []string) ([]hpcclient.Node, error) {
	if until := c.listAllUntil.Load(); until != nil && c.now().Before(*until) {
		return c.listAll(ctx)
	}
	nodes, err := c.listExact(ctx, names)
	// A head that is down has no say, or it would block the fallback for good.
	if !onlyAnswered(err, lacksRoute) {
		return nodes, err
	}
	// During a failover every route may be missing, so only success is remembered.
	if nodes, err = c.listAll(ctx); err == nil {
		c.listAllUntil.Store(new(c.now().Add(listAllPeriod)))
	}
	return nodes, err
}

func (c *Client) listAll(ctx context.Context) ([]hpcclient.Node, error) {
	return read(ctx, c.heads, get(AllNodesRoute), decodeNodes)
}

func (c *Client) listExact(ctx context.Context, names []string) ([]hpcclient.Node, error) {
	lists := make([][]hpcclient.Node, len(names)/batchSize+1)
	if err := inParallel(names, func(i int, batch []string) (err error) {
		lists[i], err = read(ctx, c.heads, post(NamedNodesRoute, nodeSelection{NodeNames: batch}), decodeNodes)
		return err
	}); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

func decodeNodes(reply []byte) ([]hpcclient.Node, error) {
	records, err := unmarshal[[]StatusRecord](reply)
	if err != nil {
		return nil, err
	}
	nodes := make([]hpcclient.Node, len(records))
	for i, record := range records {
		if record.Name == "" {
			return nil, fmt.Errorf("record %d has no Name", i+1)
		}
		if record.NodeState == "" {
			return nil, fmt.Errorf("record %d has no NodeState", i+1)
		}
		nodes[i] = hpcclient.Node{
			Name:   record.Name,
			Phase:  cmp.Or(phases[strings.ToLower(record.NodeState)], hpcclient.Rejected),
			Health: healths[strings.ToLower(record.NodeHealth)],
			Groups: record.Groups,
		}
	}
	return nodes, nil
}
