package controller

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// lastLook comes before an unforced teardown leaves the lender. That kills every task, even
// one that the lender does not list because it cannot reach the machine. The head may still list its node.
// It holds only while the core goes on asking to leave.
type lastLook struct {
	passed  bool
	refusal error
}

func (l *loop) startLastLook(ctx context.Context) {
	if l.lastLook != nil {
		return
	}
	look := &lastLook{}
	l.lastLook = look
	settings, held := l.settings, l.core.Status().Nodes
	l.runAsync(ctx, func(call context.Context) func(time.Time) {
		err := ruleOutJobs(call, settings, held)
		if err != nil {
			err = fmt.Errorf("%w. The controller stays registered, since to leave could end any job on a machine "+
				"that the lender cannot reach. Run this again later, or with --force", err)
		}
		return func(time.Time) { look.passed, look.refusal = err == nil, err }
	})
}

// ruleOutJobs wants every borrowed node whose task was not seen to end to be dead, and to have no job.
func ruleOutJobs(ctx context.Context, settings *config.Settings, held []grow.NodeStatus) error {
	members, err := settings.Head.Members(ctx, settings.Policy.OwnerGroup)
	if err != nil {
		return fmt.Errorf("the head does not list its nodes: %w", err)
	}
	ended := make(map[string]bool, len(held))
	for _, n := range held {
		ended[n.Name] = n.TaskEnded
	}
	suspects := unaccounted(members, settings, ended)
	names := namesOf(suspects, func(hpcclient.Node) bool { return true })
	for _, n := range held {
		// A head without groups has no members, so only our own rows tell whom to ask about.
		if settings.Policy.OwnerGroup == "" && !n.TaskEnded {
			names = append(names, cmp.Or(n.Entry.Name, strings.Split(n.Host, ".")[0]))
		}
	}
	if names == nil {
		return nil
	}

	// Only this call tells of jobs.
	entries, err := settings.Head.Nodes(ctx, names)
	if err != nil {
		return fmt.Errorf("the head does not say whether there are jobs on %s: %w", units.Some(names), err)
	}
	atWork := namesOf(entries, func(node hpcclient.Node) bool {
		isGone := node.Health == hpcclient.Failed || node.Phase == hpcclient.Rejected || node.Phase == hpcclient.Removing
		return !isGone || node.Activity == hpcclient.Busy
	})
	if atWork == nil {
		return nil
	}
	return fmt.Errorf("the head lists borrowed nodes that may be at work, and that this state does not hold: %s. "+
		"If an earlier run borrowed them, use its --state-dir or, on Mesos, its --framework-id", units.Some(atWork))
}
