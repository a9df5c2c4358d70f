package controller

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	frameworkRemoved heartbeat.Reason = "framework-removed"
	// slowCall is how long a call may wait, in the queue and at the master, without an alert.
	slowCall = 5 * time.Second
)

func mesosDelay(backlog framework.Backlog) error {
	if backlog.Wait < slowCall {
		return nil
	}
	return fmt.Errorf("the master has yet to answer %s; the oldest, %s, was made %s ago",
		units.Counted(backlog.Calls, "call"), backlog.Oldest, backlog.Wait.Round(time.Second))
}

// lossByRemoval is nil if the framework had no task.
func lossByRemoval(frameworkID string, nodes []grow.NodeStatus) error {
	lost := 0
	for _, n := range nodes {
		if !n.TaskEnded {
			lost++
		}
	}
	if lost == 0 {
		return nil
	}
	return fmt.Errorf("the master removed the framework %s, and so ended %s without a drain; check the jobs that ran there, then restart hpcpool to clear this",
		frameworkID, units.Counted(lost, "node"))
}
