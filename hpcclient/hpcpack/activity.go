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
// Offline nodes at all is not documented, so its silence on one means Busy only
// once it has shown that it does.
func (c *Client) fillActivity(ctx context.Context, nodes []hpcclient.Node) error {
	var mayHaveJobs []*hpcclient.Node
	for i := range nodes {
		switch node := &nodes[i]; node.Phase {
		case hpcclient.Starting, hpcclient.Online, hpcclient.Draining, hpcclient.Offline:
			mayHaveJobs = append(mayHaveJobs, node)
		case hpcclient.Unapproved, hpcclient.Preparing, hpcclient.Removing:
			node.Activity = hpcclient.Idle
		case hpcclient.Barred:
		}
	}
	for batch := range slices.Chunk(mayHaveJobs, batchSize) {
		if err := c.fillBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) fillBatch(ctx context.Context, nodes []*hpcclient.Node) error {
	idle, err := c.checkIdle(ctx, nodes)
	if err == nil {
		c.setActivity(nodes, idle, c.learnOffline(ctx, nodes, idle))
		return nil
	}
	if !slices.ContainsFunc(nodes, isOffline) || !wasRefused(err) {
		return err
	}
	// From a head that is known to answer for Offline nodes, a 500 is a fault
	// and no reason to call them idle.
	if c.answersForOffline.Load() && !slices.ContainsFunc(statusesOf(err), isRejection) {
		return err
	}
	if idle, err = c.checkIdle(ctx, slices.DeleteFunc(slices.Clone(nodes), isOffline)); err != nil {
		return err
	}
	c.setActivity(nodes, idle, false)
	return nil
}

func isOffline(node *hpcclient.Node) bool { return node.Phase == hpcclient.Offline }

func (c *Client) setActivity(nodes []*hpcclient.Node, idle idleSet, answeredForOffline bool) {
	for _, node := range nodes {
		switch {
		case idle.has(node):
			// Until the head's habit is confirmed, an Offline node may just have come online.
			node.Activity, node.Presumed = hpcclient.Idle, isOffline(node) && !c.answersForOffline.Load()
		case isOffline(node) && (!answeredForOffline || node.Health != hpcclient.Healthy):
			node.Activity, node.Presumed = hpcclient.Idle, !answeredForOffline && node.Health != hpcclient.Failed
		case node.Health != hpcclient.Failed:
			node.Activity = hpcclient.Busy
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
	return read(ctx, c.heads, post(string(IdleRoute), names), decodeIdle)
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
