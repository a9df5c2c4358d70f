package ownership

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
)

// Orphans returns an error that names the live members of the owner group that
// one of our pools could have borrowed, and that are not held.
func Orphans(members []hpcclient.Node, settings *config.Settings, held []grow.NodeStatus) error {
	table := heartbeat.NewTable[struct{}](settings.Policy.NameLength)
	known := make(map[string]bool, len(held))
	for _, n := range held {
		known[n.Name] = true
	}
	var orphans []string
	for _, node := range members {
		if name := table.Name(node.Name); !known[name] && isLive(node) && fitsAPool(node, settings) {
			known[name] = true
			orphans = append(orphans, node.Name)
		}
	}
	if orphans == nil {
		return nil
	}
	slices.Sort(orphans)
	return fmt.Errorf("the head lists live borrowed nodes that this state does not hold: %s. "+
		"If an earlier run borrowed them, use its --state-dir, or an empty one and its --framework-id, which its heartbeat log and the master's page show. "+
		"If another controller holds them, give each controller a --node-group of its own", some(orphans))
}

func isLive(node hpcclient.Node) bool {
	return node.Health == hpcclient.Healthy && node.Phase != hpcclient.Rejected && node.Phase != hpcclient.Removing
}

// fitsAPool leaves out the nodes of controllers that serve other groups on the same head.
func fitsAPool(node hpcclient.Node, settings *config.Settings) bool {
	return slices.ContainsFunc(settings.Policy.Pools, func(pool grow.Pool) bool {
		if pool.NodeGroup != "" {
			return containsFold(node.Groups, pool.NodeGroup)
		}
		setup := settings.Setups[pool.Name]
		if setup.Partition != "" {
			return containsFold(node.Groups, setup.Partition)
		}
		return !slices.ContainsFunc(node.Groups, func(group string) bool {
			return !strings.EqualFold(group, settings.Policy.OwnerGroup) && !containsFold(setup.Features, group)
		})
	})
}

func containsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return strings.EqualFold(item, text) })
}
