package hpcpack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// idleSet holds the upper-case names of nodes that the head called idle.
type idleSet map[string]bool

func (s idleSet) has(node *hpcclient.Node) bool { return s[strings.ToUpper(node.Name)] }

// fillActivity sets each node's Activity, as far as it can be learnt.
//
// The head lists idle nodes and is silent on the rest. Whether it answers for
// nodes that are out of service is not documented, so its silence on an Offline
// node means Busy only once it has shown that it does.
func (c *Client) fillActivity(ctx context.Context, nodes []hpcclient.Node) error {
	var asked []*hpcclient.Node
	for i := range nodes {
		if nodes[i].Phase != hpcclient.Rejected {
			asked = append(asked, &nodes[i])
		}
	}
	return inParallel(asked, func(_ int, batch []*hpcclient.Node) error { return c.fillBatch(ctx, batch) })
}

func (c *Client) fillBatch(ctx context.Context, nodes []*hpcclient.Node) error {
	idle, err := c.checkIdle(ctx, nodes)
	if err == nil {
		c.setActivity(nodes, idle, c.learnOffline(ctx, nodes, idle))
		return nil
	}
	if !slices.ContainsFunc(nodes, isOutOfService) || !wasRefused(err) {
		return err
	}
	// A head that is known to answer for Offline nodes is asked about them again,
	// so that a 500 is a fault and no reason to call them idle.
	answers := c.answersForOffline.Load() && !anyAnswered(err, isRejection)
	rest := slices.DeleteFunc(slices.Clone(nodes), func(node *hpcclient.Node) bool {
		return isOutOfService(node) && (!answers || !isOffline(node))
	})
	if len(rest) == len(nodes) {
		return err
	}
	if idle, err = c.checkIdle(ctx, rest); err != nil {
		return err
	}
	c.setActivity(nodes, idle, answers)
	return nil
}

func isOffline(node *hpcclient.Node) bool { return node.Phase == hpcclient.Offline }

func isOutOfService(node *hpcclient.Node) bool { return !node.InService() }

func (c *Client) setActivity(nodes []*hpcclient.Node, idle idleSet, answeredForOffline bool) {
	for _, node := range nodes {
		switch {
		case idle.has(node):
			node.Activity = hpcclient.Idle
		case node.Health == hpcclient.Failed:
			// The head may leave out a node in error whether or not it has a job.
		case !isOutOfService(node), answeredForOffline && isOffline(node) && node.Health == hpcclient.Healthy:
			node.Activity = hpcclient.Busy
		default:
			node.Activity, node.Presumed = hpcclient.Idle, true
		}
	}
}

// learnOffline reports whether the head answers for Offline nodes.
//
// A node that came online between the status read and the idle check looks like
// proof. Believing that would leave every drained node Busy for good, so the
// first sign is confirmed by reading the status again.
func (c *Client) learnOffline(ctx context.Context, nodes []*hpcclient.Node, idle idleSet) bool {
	if c.answersForOffline.Load() {
		return true
	}
	var witnesses []string
	for _, node := range nodes {
		if isOffline(node) && idle.has(node) {
			witnesses = append(witnesses, node.Name)
		}
	}
	after, err := c.status(ctx, witnesses)
	if err != nil {
		return true // The reading that risks no job, for this call only.
	}
	if slices.ContainsFunc(after, func(node hpcclient.Node) bool { return isOffline(&node) }) {
		c.answersForOffline.Store(true)
	}
	return c.answersForOffline.Load()
}

func (c *Client) checkIdle(ctx context.Context, nodes []*hpcclient.Node) (idleSet, error) {
	if len(nodes) == 0 {
		return idleSet{}, nil
	}
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	slices.SortStableFunc(names, func(a, b string) int { return strings.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
	return read(ctx, c.heads, post(IdleRoute, slices.CompactFunc(names, strings.EqualFold)), decodeIdle)
}

func decodeIdle(reply []byte) (idleSet, error) {
	records, err := unmarshal[[]struct{ NodeName string }](reply)
	if err != nil {
		return nil, err
	}
	idle := make(idleSet, len(records))
	for i, record := range records {
		if record.NodeName == "" {
			return nil, fmt.Errorf("record %d has no NodeName", i+1)
		}
		idle[strings.ToUpper(record.NodeName)] = true
	}
	return idle, nil
}
