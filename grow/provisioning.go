package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// A provisioning node is launched, admitted, put in its groups and brought online.

// maxAdmits allows for a template that fails at first and works minutes later, once the node's name resolves.
const maxAdmits = 5

func provisioningMove(n *node) step {
	p, entry := n.Notes.pool, n.Entry()
	switch {
	case n.Notes.task.unsent:
		return step{action: cancelLaunch, needs: mustNotLaunch}
	case entry.Ready() && isInPool(n):
		return step{action: join, reason: ReasonJoined}.afterRead(n, time.Time{})
	case entry.Fault != "":
		return step{action: failSetup, reason: ReasonFaulty, needs: savesWork}.afterRead(n, confirmedAt(n))
	case wasStoppedInSetup(n):
		return step{action: startDrain, reason: ReasonTakenOffline, restsHost: true}.afterRead(n, confirmedAt(n))
	}
	// A node gets some time after a gap, but restarts cannot put its deadline off for ever.
	deadline := later(n.Since.Add(p.ProvisionTimeout), n.StateClock().Add(p.ProvisionTimeout/5))
	return step{action: failSetup, reason: ReasonProvisionTimeout, at: deadline, needs: lenderConnected | savesWork}.afterRead(n, deadline)
}

// wasStoppedInSetup tells someone else's drain from the one with which a node joins.
func wasStoppedInSetup(n *node) bool {
	return hasOthersReason(n.Entry()) || n.WasInService && isTakenOffline(n)
}

func provisioningCall(n *node, c *conditions) step {
	entry := n.Entry()
	switch {
	case n.Notes.task.unsent:
		return step{action: launch, needs: savesWork}
	case wasStoppedInSetup(n):
	case entry.Phase == hpcclient.Unapproved:
		return admitCall(n, c)
	case !isInPool(n) && (entry.Phase == hpcclient.Offline || entry.Phase == hpcclient.Online):
		return order(n, hpcclient.Group)
	case entry.Phase == hpcclient.Offline && showsSilence(n):
		return order(n, hpcclient.Resume).afterRead(n, confirmedAt(n))
	case entry.Phase == hpcclient.Offline:
		return order(n, hpcclient.Resume)
	}
	return step{}
}

// admitCall gives the head time to show the last template, since a second one
// rebuilds the node. The waits triple from the settle time.
func admitCall(n *node, c *conditions) step {
	switch {
	case n.Notes.order.admitCounted:
		return order(n, hpcclient.Admit)
	case !n.Notes.task.started || n.Admits >= maxAdmits:
		return step{}
	}
	var wait time.Duration
	for range n.Admits {
		wait = max(3*wait, n.Notes.pool.SettleTime, 2*c.poll)
	}
	return order(n, hpcclient.Admit).afterRead(n, later(n.AdmittedAt, n.Notes.order.doneAt).Add(wait))
}

// showsSilence reports whether the head fails to call idle an offline node that
// cannot have had a job. Such a head does not answer for offline nodes.
func showsSilence(n *node) bool {
	// A restart forgets the resume, so it must forget the admission too.
	isNewEntry := !n.WasInService && !n.InheritsEntry || n.Notes.admitted && n.Notes.order.resumedAt.IsZero()
	return n.State == heartbeat.Provisioning && n.Entry().Presumed && isNewEntry
}
