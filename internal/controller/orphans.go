package controller

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/lender"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// adoptionTime lets the lender tell of our tasks before their nodes are taken for orphans.
	adoptionTime = time.Second
	// auditPolls is how many poll intervals pass between two audits. Once the lender has
	// ruled orphans out, quietAuditPolls do, since its list can be long.
	auditPolls      = 6
	quietAuditPolls = 120
)

// watchOrphans keeps alerts up for machines that an earlier controller left behind.
// They take jobs, and nobody drains them.
func (l *loop) watchOrphans(ctx context.Context) {
	var next <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.connected:
			next = time.After(adoptionTime)
		case <-next:
			poll := l.controller.Settings().Policy.PollInterval
			wait := auditPolls * poll
			if l.controller.audit(ctx, l.lender) {
				wait = quietAuditPolls * poll
			}
			next = time.After(wait)
		}
	}
}

// audit leaves the alert as it is if the read behind it fails.
func (c *Controller) audit(ctx context.Context, from lender.Lender) (ruledOut bool) {
	settings := c.Settings()
	ctx, cancel := context.WithTimeout(ctx, callLimit(settings))
	defer cancel()
	if from.Audit(ctx) {
		c.SetAlert(grow.ReasonOrphanNodes, nil)
		return true
	}
	members, err := settings.Head.Members(ctx, settings.Policy.OwnerGroup)
	if err != nil {
		return false
	}
	if held, err := c.NodeNames(ctx); err == nil {
		c.SetAlert(grow.ReasonOrphanNodes, orphansAmong(members, settings, held))
	}
	return false
}

// auditTeardown ends a teardown, which must not claim more than it knows.
func (c *Controller) auditTeardown(ctx context.Context, from lender.Lender, held []string) error {
	if ruledOut, err := from.AuditTeardown(ctx); ruledOut || err != nil {
		return err
	}
	settings := c.Settings()
	members, err := settings.Head.Members(ctx, settings.Policy.OwnerGroup)
	if err != nil {
		return fmt.Errorf("nodes from a lost state cannot be ruled out, since the head does not list its nodes: %w", err)
	}
	return orphansAmong(members, settings, held)
}

// orphansAmong returns an error that names the live members of the owner group that are not held.
func orphansAmong(members []hpcclient.Node, settings *config.Settings, held []string) error {
	accounted := make(map[string]bool, len(held))
	for _, name := range held {
		accounted[name] = true
	}
	orphans := namesOf(unaccounted(members, settings, accounted), isLive)
	if orphans == nil {
		return nil
	}
	return fmt.Errorf("the head lists live borrowed nodes that this state does not hold: %s. "+
		"If an earlier run borrowed them, use its --state-dir, or an empty one and the --framework-id, or --namespace and --kube-name, that its heartbeat log shows. "+
		"If another controller holds them, give each controller a --node-group of its own", units.Some(orphans))
}

// unaccounted returns the members of the owner group that may be ours. The map has each row's name, and whether that accounts for its member.
func unaccounted(members []hpcclient.Node, settings *config.Settings, accounted map[string]bool) []hpcclient.Node {
	return slices.DeleteFunc(slices.Clone(members), func(node hpcclient.Node) bool {
		isAccounted, isHeld := accounted[heartbeat.Name(node.Name, settings.Policy.NameLength)]
		return isAccounted || !isHeld && !fitsAPool(node, settings)
	})
}

// namesOf lists the chosen nodes in order, each once.
func namesOf(nodes []hpcclient.Node, chosen func(hpcclient.Node) bool) (names []string) {
	for _, node := range nodes {
		if chosen(node) {
			names = append(names, node.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func isLive(node hpcclient.Node) bool {
	return node.Health == hpcclient.Healthy && node.Phase != hpcclient.Rejected && node.Phase != hpcclient.Removing
}

// fitsAPool leaves out the nodes of controllers that serve other groups on the same head.
func fitsAPool(node hpcclient.Node, settings *config.Settings) bool {
	return slices.ContainsFunc(settings.Policy.Pools, func(pool grow.Pool) bool {
		if pool.NodeGroup != "" {
			return node.InGroups(pool.NodeGroup)
		}
		setup := settings.Setups[pool.Name]
		if setup.Partition != "" {
			return node.InGroups(setup.Partition)
		}
		return !slices.ContainsFunc(node.Groups, func(group string) bool {
			return !strings.EqualFold(group, settings.Policy.OwnerGroup) && !diagnosis.ContainsFold(setup.Features, group)
		})
	})
}
