package grow

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// describeMove gives the facts behind a change of state, for the log.
func describeMove(n *node, why heartbeat.Reason, now time.Time) string {
	idleSince, idle := n.IdleClock()
	if !idle {
		idleSince = n.SteadyClock()
	}
	switch deadSince, _ := n.DeadClock(); {
	case why == ReasonJoined:
		return "after " + span(now.Sub(n.BorrowedAt))
	case why == ReasonReturned:
		return "held for " + span(now.Sub(n.BorrowedAt))
	case why == ReasonProvisionTimeout:
		return fmt.Sprintf("not ready after %s: %s", span(n.Notes.pool.ProvisionTimeout), describeSetup(n))
	case why == ReasonMaintenance && !n.Notes.recall.Window.Start.After(now):
		return "the lender wants the machine back now"
	case why == ReasonMaintenance:
		return "the window starts at " + timestamp(n.Notes.recall.Window.Start)
	case why == ReasonMaxAge:
		return "it was borrowed " + span(now.Sub(n.BorrowedAt)) + " ago"
	case why == ReasonIdle || why == ReasonLeftGroup:
		return "no job for " + span(now.Sub(idleSince))
	case why == ReasonTakenOffline && n.State == heartbeat.Provisioning:
		return "before it was ready; " + describe(n.Entry())
	case why == ReasonTakenOffline:
		return "no job for " + span(now.Sub(idleSince)) + "; " + describe(n.Entry())
	case why == ReasonUnhealthy && n.State == heartbeat.Running:
		return describe(n.Entry()) + " for " + span(now.Sub(deadSince))
	case why == ReasonForced || why == ReasonTaskUnreachable:
		return ""
	}
	return describe(n.Entry())
}

func describeSetup(n *node) string {
	entry := n.Entry()
	switch {
	case n.Notes.clash:
		return "another node has its name on the head"
	case entry.Phase == hpcclient.Missing && !n.Notes.task.started:
		return "its task has not started"
	case entry.Phase == hpcclient.Unapproved && n.Admits > 0:
		return "still unapproved after " + units.Counted(n.Admits, "template assignment")
	}
	return describe(entry)
}

func describe(entry *hpcclient.Node) string {
	if entry.Phase == hpcclient.Missing {
		return "the head does not list it"
	}
	text := "the head shows it " + string(entry.Phase)
	if entry.Health == hpcclient.Failed {
		text += " and in error"
	}
	if why := cmp.Or(entry.Fault, entry.DrainedFor); why != "" {
		text += ", for: " + why
	}
	return text
}

// describeJobs names those of a busy node's jobs that may not end by then.
func describeJobs(n *node, due time.Time) string {
	var late []string
	for _, job := range n.Entry().Jobs {
		if job.EndsBy.IsZero() {
			late = append(late, "job "+job.ID+" without a time limit")
		} else if !job.EndsBy.Add(n.Notes.pool.SettleTime).Before(due) {
			late = append(late, "job "+job.ID+" until "+timestamp(job.EndsBy))
		}
	}
	if late == nil {
		return "work whose end is not known"
	}
	return units.Some(late)
}

// nodeAlert is a condition of one node that needs an operator from a certain time on.
type nodeAlert struct {
	reason heartbeat.Reason
	at     time.Time
	// detail goes on from the description of the node's entry.
	detail string
}

func nextAlert(n *node) nodeAlert {
	switch {
	case n.State == heartbeat.Provisioning && n.Notes.clash:
		return nodeAlert{reason: ReasonNameCollision, detail: " as ours, but has someone else's node of this name; that one is left alone"}
	case n.State == heartbeat.Draining:
		return drainingAlert(n)
	case n.State == heartbeat.Closing:
		return closingAlert(n)
	case n.State == heartbeat.Closed:
		return closedAlert(n)
	}
	return nodeAlert{}
}
