package slurm

import (
	"context"

	"github.com/hpcpool/hpcpool/hpcclient"
)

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
