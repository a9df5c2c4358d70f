package mesos

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// slowCall is how long a call may wait, in the queue and at the master, without an alert.
const slowCall = 5 * time.Second

func slowness(backlog framework.Backlog) error {
	if backlog.Wait < slowCall {
		return nil
	}
	return fmt.Errorf("the master has yet to answer %s; the oldest, %s, was made %s ago",
		units.Counted(backlog.Calls, "call"), backlog.Oldest, backlog.Wait.Round(time.Second))
}

// noteRemoval raises an alert only if the framework had tasks.
func (l *live) noteRemoval(ctx context.Context, frameworkID string) {
	l.Notice(grow.ReasonFrameworkRemoved, "its id was "+frameworkID)
	status, _ := l.Status(ctx) // It fails only while the controller stops.
	if lost := slices.DeleteFunc(status.Nodes, func(n grow.NodeStatus) bool { return n.TaskEnded }); len(lost) > 0 {
		l.SetAlert(grow.ReasonFrameworkRemoved, fmt.Errorf(
			"the master removed the framework %s, and so ended %s without a drain; check the jobs that ran there, then restart hpcpool to clear this",
			frameworkID, units.Counted(len(lost), "node")))
	}
}
