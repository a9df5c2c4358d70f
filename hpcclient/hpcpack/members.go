package hpcpack

import (
	"context"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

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
