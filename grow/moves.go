package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// perform takes a step that is ready.
func (l *lifecycle) perform(n *node, s step) {
	var detail string
	if s.reason != "" {
		detail = describeMove(n, s.reason, l.now)
	}
	switch s.action {
	case join:
		l.quarantine.recordSuccess(n)
		n.Notes.pool.measureJoin(n, l.now)
		l.move(n, heartbeat.Running, s.reason, detail)
		l.logActivity(n)
	case failSetup:
		n.Update(func(r *heartbeat.Record) { r.SetupFailed = true })
		l.depart(n, heartbeat.Departure{}, s.reason, detail)
		l.quarantine.recordFailedSetup(n, detail)
	case startDrain:
		l.depart(n, heartbeat.Departure{Cancellable: s.cancellable, Due: s.dueBack}, s.reason, detail)
		if s.restsHost {
			l.quarantine.rest(n, "someone took its node out of service: "+describe(n.Entry()), true)
		}
	case reopen:
		l.startDrain(n, heartbeat.Departure{}, s.reason, detail)
	case release:
		l.judgeHost(n)
		l.move(n, heartbeat.Closing, s.reason, detail)
	case finish:
		if n.TaskEnded && !n.OwnsEntry {
			// An adopted node's service was only assumed. That must give the host's next life no right to an entry.
			n.RuleOutJobs()
		}
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = r.OwnsEntry && n.Entry().Phase != hpcclient.Missing })
		l.move(n, heartbeat.Closed, s.reason, detail)
	case forget:
		l.forget(n)
	case cancelLaunch:
		l.cancelLaunch(n)
	case forgetGroup:
		n.Update(func(r *heartbeat.Record) { r.AddedGroup = "" })
	case launch:
		l.launch(n)
	case kill:
		l.kill(n)
	case giveOrder:
		l.queueOrder(n, s.order)
	}
}

func (l *lifecycle) move(n *node, next heartbeat.State, why heartbeat.Reason, detail string) {
	event := about(n)
	event.From, event.To = n.State, next
	n.Move(next, why, l.now)
	n.Notes.task.kill = Backoff{}
	n.Notes.pool.sizes.learn(n, l.now)
	l.moved = true
	l.wake(n)
	l.emit(Transition, why, event, detail)
}

// announce logs a new row.
func (l *lifecycle) announce(n *node, detail string) {
	event := about(n)
	event.To = n.State
	l.emit(Transition, n.Reason, event, detail)
}

func (l *lifecycle) forget(n *node) {
	l.table.Forget(n)
	l.unlist(n)
	l.moved = true
}

// depart is how every node starts to leave. For one that is leaving already, the stricter terms hold.
func (l *lifecycle) depart(n *node, terms heartbeat.Departure, why heartbeat.Reason, detail string) {
	if l.policy.canOrder(hpcclient.SetDeadline) && (mayHaveJob(n) || !isStaying(n)) {
		terms.OpenUntil = lastJobEnd(terms.Due, l.now)
	}
	switch {
	case n.Notes.task.unsent:
		l.cancelLaunch(n)
	case isStaying(n):
		l.startDrain(n, terms, why, detail)
	case n.State == heartbeat.Draining:
		l.tighten(n, terms, why)
	case n.State == heartbeat.Closing && !n.TaskEnded && terms.IsImmediate() && !isForced(n):
		n.Update(func(r *heartbeat.Record) { r.Reason, r.Departure = ReasonForced, terms })
		l.wake(n)
	}
}

// lastJobEnd leaves time to return a machine between its last job and when it is due. It is zero if there is none.
func lastJobEnd(due, now time.Time) time.Time {
	if !due.After(now) {
		return time.Time{}
	}
	return due.Add(-min(time.Minute, due.Sub(now)/4)).Truncate(time.Second)
}

func (l *lifecycle) tighten(n *node, terms heartbeat.Departure, why heartbeat.Reason) {
	before, stricter := n.Departure, n.Departure.Stricter(terms)
	if isExemptFromTimeout(before) && !isExemptFromTimeout(stricter) {
		// The drain timeout counts from here.
		n.Update(func(r *heartbeat.Record) { r.Since = l.now })
	}
	stricter = withDrainTimeout(n, stricter)
	if terms.Excess && !before.Excess {
		// It leaves for a cause of its own, whatever becomes of the claim.
		why = n.Reason
	}
	if stricter == before && (why == n.Reason || !terms.Excess) {
		return
	}
	if before.Cancellable && !stricter.Cancellable && !terms.Force {
		l.emit(Noticed, why, about(n), "its drain can no longer be cancelled")
	}
	n.Update(func(r *heartbeat.Record) { r.Reason, r.Departure = why, stricter })
	l.wake(n)
}

func (l *lifecycle) startDrain(n *node, terms heartbeat.Departure, why heartbeat.Reason, detail string) {
	l.move(n, heartbeat.Draining, why, detail)
	n.Update(func(r *heartbeat.Record) { r.Departure = withDrainTimeout(n, terms) })
	l.wake(n)
}

// judgeHost is for a node that is being released.
func (l *lifecycle) judgeHost(n *node) {
	_, dead := n.DeadClock()
	if dead {
		l.noteIfBusy(n)
	}
	switch {
	case n.SetupFailed || !n.WasInService:
	case dead || n.Entry().Fault != "":
		l.quarantine.rest(n, describe(n.Entry()), true)
	case n.Departure.Cancellable:
		l.quarantine.forgive(n.Host)
	}
}

func (l *lifecycle) noteIfBusy(n *node) {
	if n.DiedBusy() {
		l.emit(Noticed, ReasonDiedBusy, about(n), "it was last seen alive at "+timestamp(n.SeenAt()))
	}
}

// changes is what the sizer or the allocator wants done to one pool's nodes.
type changes struct {
	// kept, if resized is set, replaces the idle nodes that stay for the demand.
	resized bool
	kept    []*node
	// brakeReleased gives time to the nodes that have not recovered yet, since they come back one by one.
	brakeReleased bool

	cancelled  []cancellation
	departures []departure
	launches   []borrowing
	// leftovers are machines whose dead entry from an earlier life must be removed first.
	leftovers []*candidate
}

type cancellation struct {
	node   *node
	reason heartbeat.Reason
}

type departure struct {
	node   *node
	terms  heartbeat.Departure
	reason heartbeat.Reason
	detail string
}

type borrowing struct {
	*candidate
	reason heartbeat.Reason
	detail string
}

func (l *lifecycle) apply(p *pool, ch changes) {
	if ch.resized {
		l.keep(p, ch.kept)
	}
	if ch.brakeReleased {
		l.excuseStragglers(p)
	}
	for _, back := range ch.cancelled {
		l.cancelDrain(back.node, back.reason)
	}
	for _, d := range ch.departures {
		l.depart(d.node, d.terms, d.reason, d.detail)
	}
	for _, b := range ch.launches {
		l.borrow(p, b)
	}
	for _, c := range ch.leftovers {
		l.announce(l.mustAdd(heartbeat.Record{
			Host: c.Host, Pool: p.Name, MachineID: c.MachineID,
			State: heartbeat.Closing, Reason: ReasonLeftover, OwnsEntry: true, TaskEnded: true, NeedsIdleAnswer: true,
		}), "")
	}
}

func (l *lifecycle) cancelDrain(n *node, why heartbeat.Reason) {
	n.Update(func(r *heartbeat.Record) { r.Resuming, r.WasInService, r.Departure = true, true, heartbeat.Departure{} })
	l.move(n, heartbeat.Running, why, "the drain is cancelled")
}

func (l *lifecycle) keep(p *pool, kept []*node) {
	before := p.kept
	for _, n := range before {
		n.Notes.kept = false
	}
	for _, n := range kept {
		n.Notes.kept = true
	}
	p.kept = kept
	for _, n := range before {
		if !n.Notes.kept {
			n.Notes.keptUntil = l.now
			l.wake(n)
		}
	}
}

func (l *lifecycle) excuseStragglers(p *pool) {
	for n := range l.table.All() {
		if _, dead := n.DeadClock(); dead && n.Notes.pool == p && n.State != heartbeat.Provisioning {
			n.RestartClocks(l.now)
			l.wake(n)
		}
	}
}

// mustAdd is for a name that is known to be free.
func (l *lifecycle) mustAdd(record heartbeat.Record) *node {
	record.Since, record.BorrowedAt = l.now, l.now
	n, err := l.add(record)
	if err != nil {
		panic(fmt.Sprint("grow: ", err))
	}
	return n
}
