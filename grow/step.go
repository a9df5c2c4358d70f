package grow

import (
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// step is what happens next to a node if nothing changes. The round takes it, and the status shows it.
type step struct {
	action action
	reason heartbeat.Reason
	// order goes with giveOrder, and cancellable and dueBack with startDrain.
	order       hpcclient.Step
	cancellable bool
	dueBack     time.Time
	// restsHost quarantines the host, whose node leaves through no choice of ours.
	restsHost bool

	// The step waits for its time, for a read asked at or after readAfter if that
	// is set, and for its gates to be open.
	at, readAfter time.Time
	needs         gates
	// passedOver has the closed gates of steps that might otherwise have come first.
	passedOver gates
}

// action is zero for a node with nothing to do.
type action int

const (
	// These change the node's state.
	join action = iota + 1
	failSetup
	startDrain
	reopen
	release
	finish
	forget
	cancelLaunch
	forgetGroup

	// These act on the lender or the head, and so wait until the node's record is saved.
	launch
	kill
	giveOrder
)

// gates are conditions of a pool or of the site that a step can wait for.
type gates uint8

const (
	lenderConnected gates = 1 << iota
	savesWork
	// mustNotLaunch is open while saves fail, or more machines are held than a maximum allows.
	mustNotLaunch
	// mayShrink is closed by a pause, and by the shrink budget.
	mayShrink
	// hasSurplus is open while the demand is known, and the pool can spare an idle node.
	hasSurplus
	// healthTrusted is closed by the health brake, and until that has been checked.
	healthTrusted
)

// conditions are all that a node's next step depends on, beside the node and its pool's settings.
type conditions struct {
	now  time.Time
	poll time.Duration
	// A read asked at or after freshFrom counts as "now", however slow the head is.
	freshFrom time.Time
	open      gates
	// canUngroup is set if the head can take a node out of a group.
	canUngroup bool
}

// nextStep is the one place that decides what happens to a node. Each state's rules are in the file of its name.
func nextStep(n *node, c *conditions) step { return c.sooner(nextMove(n, c), nextCall(n, c)) }

// nextMove returns the node's next change of state.
func nextMove(n *node, c *conditions) (move step) {
	switch n.State {
	case heartbeat.Provisioning:
		move = provisioningMove(n)
	case heartbeat.Running:
		move = c.sooner(runningMove(n, c), ageMove(n))
	case heartbeat.Draining:
		move = drainingMove(n, c)
		if aged := ageMove(n); aged.action != 0 && n.Departure.OpenUntil.After(aged.dueBack) {
			move = c.sooner(move, aged)
		}
	case heartbeat.Closing:
		return closingMove(n)
	case heartbeat.Closed:
		return closedMove(n)
	}
	if n.Notes.recall != nil {
		return c.sooner(move, recallMove(n, c))
	}
	return move
}

// nextCall returns what the lender or the head must do to bring that change about.
func nextCall(n *node, c *conditions) step {
	switch n.State {
	case heartbeat.Provisioning:
		return provisioningCall(n, c)
	case heartbeat.Running:
		return runningCall(n, c)
	case heartbeat.Draining:
		return drainingCall(n, c)
	case heartbeat.Closing:
		return closingCall(n, c)
	default:
		return closedCall(n, c)
	}
}

// recallMove heeds neither pause nor budget: the lender's window comes regardless.
func recallMove(n *node, c *conditions) step {
	at := recalledAt(n, c.now)
	if !at.Before(never) {
		return step{}
	}
	s := step{action: startDrain, reason: ReasonMaintenance, at: at, needs: savesWork}
	// A drain timeout is set so that the machine is free before the window, and so counts from the notice.
	if start := n.Notes.recall.Window.Start; start.After(c.now) && n.Notes.pool.DrainTimeout == 0 {
		s.dueBack = start
	}
	if d := n.Departure; n.State == heartbeat.Draining && !d.Cancellable && !d.OpenUntil.After(later(s.dueBack, c.now)) {
		return step{}
	}
	return s
}

func (s step) due() time.Time {
	if s.action == 0 {
		return never
	}
	return later(s.at, s.readAfter)
}

func (c *conditions) closedFor(s step) gates { return s.needs &^ c.open }

// sooner returns the step that comes first. One that waits for a gate comes last.
func (c *conditions) sooner(a, b step) step {
	switch {
	case b.action == 0:
		return a
	case a.action == 0:
		return b
	}
	if aHeld, bHeld := c.closedFor(a) != 0, c.closedFor(b) != 0; aHeld && !bHeld || aHeld == bHeld && b.due().Before(a.due()) {
		a, b = b, a
	}
	a.passedOver |= b.passedOver | c.closedFor(b)
	return a
}

// afterRead makes a step rest on a read that is no older than that time, nor than the node's last move or order.
func (s step) afterRead(n *node, at time.Time) step {
	s.readAfter = later(later(s.readAfter, at), lastChange(n))
	return s
}
