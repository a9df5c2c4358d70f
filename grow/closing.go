package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// A closing node has its task killed, and then its entry removed. While the task
// runs, the entry would only come back.

// isForced reports whether the node was closed whatever its jobs.
func isForced(n *node) bool { return n.Departure.Force && !n.Departure.By.After(n.Since) }

func closingMove(n *node) step {
	switch {
	case n.Notes.sighted:
	case !n.TaskEnded && !isForced(n) && !n.ReadAt().IsZero() && grounds(n) == "":
		// As when an administrator puts the node online between two kills.
		back := step{action: reopen, reason: ReasonBackInUse}
		if n.Entry().Silent() {
			// The kill waits meanwhile. A head that lists it only now and then must not toss it to and fro.
			back.at = n.SteadyClock().Add(n.Notes.pool.SettleTime)
		}
		return back
	case !n.TaskEnded && n.Notes.task.unreachable:
		return step{action: finish, reason: ReasonTaskUnreachable, at: overdueAt(n)}.afterRead(n, time.Time{})
	case n.TaskEnded && n.Entry().Phase == hpcclient.Missing:
		return step{action: finish, reason: ReasonReturned}.afterRead(n, time.Time{})
	case n.TaskEnded && n.Entry().IsPinned():
		return step{action: finish, reason: ReasonEntryKept}.afterRead(n, time.Time{})
	case n.TaskEnded:
		return step{action: finish, reason: ReasonEntryStuck, at: overdueAt(n)}.afterRead(n, time.Time{})
	}
	return step{}
}

func closingCall(n *node, c *conditions) step {
	if n.TaskEnded {
		return removalCall(n)
	}
	killing := step{action: kill, at: n.Notes.task.kill.Next, needs: lenderConnected | savesWork}
	var removal step
	if n.Notes.task.unreachable {
		removal = removalCall(n)
	}
	if isForced(n) {
		return c.sooner(killing, removal)
	}

	v := judge(n, c.poll)
	if v.reason == "" {
		return step{}
	}
	// After an outage the verdict may be days old. After a restart, or a read that differs, it must be reached afresh.
	from := c.freshFrom
	if !n.SteadyClock().Before(n.Since) {
		from = later(from, v.confirmAt)
	}
	killing.readAfter, killing.needs = from, killing.needs|v.needs
	removal.readAfter, removal.needs = later(removal.readAfter, from), v.needs
	return c.sooner(killing, removal)
}

// removalCall takes the next step towards an empty head. Services can outlive
// their task, so a node that still works is drained like any other.
func removalCall(n *node) step {
	entry := n.Entry()
	failed := entry.Health == hpcclient.Failed
	switch {
	case entry.Silent() || entry.Phase == hpcclient.Removing:
	case entry.Phase == hpcclient.Online && (!failed || n.Notes.order.step != hpcclient.Drain):
		// A head may refuse to remove an online node or to drain a dead one, so both are tried in turn.
		return order(n, hpcclient.Drain)
	case entry.IsPinned():
	case failed || entry.Activity == hpcclient.Idle || !entry.InService() && entry.Phase != hpcclient.Offline && entry.Activity != hpcclient.Busy:
		// Some heads call a node offline while its job runs on.
		return order(n, hpcclient.Remove).afterRead(n, confirmedAt(n))
	}
	return step{}
}

func closingAlert(n *node) nodeAlert {
	if n.TaskEnded || n.Notes.task.unreachable {
		return nodeAlert{}
	}
	return nodeAlert{ReasonKillUnconfirmed, overdueAt(n), "; the kill is repeated until the lender reports the end"}
}
