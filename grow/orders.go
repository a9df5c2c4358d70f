package grow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	maxOrdersUnderWay = 8
	longestOrderWait  = 30 * time.Second
)

// batchSizes shrinks the batch with each failure in a row, since a head may
// refuse a whole batch over one node.
var batchSizes = [...]int{500, 25, 1}

// orders batches the changes to be made on the head.
type orders struct {
	lastID int
	queued nodeSet
	sent   map[int][]*node
}

// orderNotes follows the changes made to one node, of which one is under way at most.
type orderNotes struct {
	// next is the step for which the node is queued. A lease's group or a deadline may go with it.
	next     hpcclient.Step
	group    string
	deadline time.Time
	underWay bool
	// step, accepted and doneAt tell of the last order that was sent.
	step      hpcclient.Step
	accepted  bool
	doneAt    time.Time
	resumedAt time.Time

	// situation is how things stood at the last order. While it stays the same,
	// orders are having no effect, and are spaced ever further apart.
	situation situation
	retry     Backoff
	failures  int

	// admitCounted is set while a template is counted in the record and not yet sent.
	admitCounted bool
	// refusedDrains counts the refusals in a row of a drain that named the node alone. They
	// show that its entry is gone, unless it mayBeDrained, for which a head may refuse too.
	refusedDrains int
	mayBeDrained  bool
}

type situation struct {
	state  heartbeat.State
	phase  hpcclient.Phase
	groups int
	// The deadlines are the one that the head shows and the one that it should.
	deadline, openUntil int64
}

func situationOf(n *node) situation {
	return situation{n.State, n.Entry().Phase, len(n.Entry().Groups), n.Entry().Deadline.Unix(), n.Departure.OpenUntil.Unix()}
}

// order returns the step that gives an order, unless the node is queued for one.
func order(n *node, what hpcclient.Step) step {
	if n.Notes.places[orderedSlot] > 0 {
		return step{}
	}
	s := step{action: giveOrder, order: what}
	if o := &n.Notes.order; o.situation == situationOf(n) {
		s.at = o.retry.Next
	}
	return s.afterRead(n, time.Time{})
}

// queueOrder first records what a restart would have to know of the order, and waits until that is saved.
func (l *lifecycle) queueOrder(n *node, what hpcclient.Step) {
	o := &n.Notes.order
	o.group, o.deadline = "", time.Time{}
	switch {
	case what == hpcclient.Group && n.State == heartbeat.Running:
		o.group = leaseGroup(n)
		n.Update(func(r *heartbeat.Record) { r.AddedGroup = o.group })
	case what == hpcclient.Ungroup:
		o.group = n.AddedGroup
	case what == hpcclient.SetDeadline && n.State == heartbeat.Draining:
		o.deadline = n.Departure.OpenUntil
	case what == hpcclient.Admit && !o.admitCounted:
		// One that seems to fail may still rebuild the node.
		o.admitCounted = true
		n.Update(func(r *heartbeat.Record) { r.Admits, r.AdmittedAt = r.Admits+1, l.now })
		n.Notes.admitted = true
	case what == hpcclient.Resume:
		// From here on the node may get a job.
		needsAnswer := n.NeedsIdleAnswer && !showsSilence(n)
		n.Update(func(r *heartbeat.Record) { r.WasInService, r.Resuming, r.NeedsIdleAnswer = true, true, needsAnswer })
	case what == hpcclient.Remove:
		// The entry's absence will be our own doing.
		n.RuleOutJobs()
	}
	if o.situation != situationOf(n) {
		o.retry, o.failures = Backoff{}, 0
	}
	o.next = what
	l.orders.queued.put(n, n.Saved())
}

func batchSize(n *node) int {
	o := &n.Notes.order
	if o.next == hpcclient.Drain && hasLostItsEntry(n) && !o.mayBeDrained {
		// Only then is a refusal about this node.
		return 1
	}
	return batchSizes[min(o.failures, len(batchSizes)-1)]
}

// sendOrders batches what is queued. What does not fit stays queued.
func (l *lifecycle) sendOrders() {
	if l.orders.queued.size == 0 || l.lender.standby || len(l.orders.sent) >= maxOrdersUnderWay {
		return
	}
	compare := func(a, b *node) int {
		x, y := &a.Notes.order, &b.Notes.order
		return cmp.Or(cmp.Compare(batchSize(b), batchSize(a)), cmp.Compare(a.Pool, b.Pool),
			cmp.Compare(x.next, y.next), cmp.Compare(x.group, y.group), x.deadline.Compare(y.deadline))
	}
	queued := slices.SortedStableFunc(l.orders.queued.all(), compare)
	for len(queued) > 0 && len(l.orders.sent) < maxOrdersUnderWay {
		size := 1
		for size < min(len(queued), batchSize(queued[0])) && compare(queued[0], queued[size]) == 0 {
			size++
		}
		l.sendBatch(queued[:size])
		queued = queued[size:]
	}
}

func (l *lifecycle) sendBatch(batch []*node) {
	l.orders.lastID++
	first := &batch[0].Notes.order
	order := Order{ID: l.orders.lastID, Pool: batch[0].Pool, Order: hpcclient.Order{Step: first.next, Deadline: first.deadline}}
	if first.group != "" {
		order.Groups = []string{first.group}
	} else if order.Step == hpcclient.Group {
		order.Groups = batch[0].Notes.pool.groups
	}
	for _, n := range batch {
		o := &n.Notes.order
		o.underWay, o.step, o.situation, o.admitCounted = true, o.next, situationOf(n), false
		l.orders.queued.put(n, false)
		order.Names = append(order.Names, cmp.Or(n.Entry().Name, shortName(n.Host)))
		l.emitAction(string(o.step), n, o.retry.Tries)
	}
	l.orders.sent[order.ID] = batch
	l.plan.Orders = append(l.plan.Orders, order)
}

func (l *lifecycle) orderDone(id int, err error) {
	batch := l.orders.sent[id]
	delete(l.orders.sent, id)
	for _, n := range batch {
		o := &n.Notes.order
		o.underWay, o.doneAt, o.accepted = false, l.now, err == nil
		o.retry.Tried(l.now, l.policy.PollInterval, longestOrderWait)
		switch {
		case o.step == hpcclient.Resume:
			o.resumedAt = l.now
		case o.step == hpcclient.Drain && errors.Is(err, hpcclient.ErrRefused) && len(batch) == 1:
			o.refusedDrains++
			o.mayBeDrained = o.mayBeDrained && !errors.Is(err, hpcclient.ErrUnknownName)
		case o.step == hpcclient.Drain:
			o.refusedDrains, o.mayBeDrained = 0, true
		}
		if err != nil {
			o.failures++
		}
		l.wake(n)
	}
	if err != nil && len(batch) > 0 {
		subject := Event{Pool: batch[0].Pool}
		if len(batch) == 1 {
			subject = about(batch[0])
		}
		l.emit(Noticed, ReasonChangeFailed, subject, fmt.Sprintf("%s of %s: %v", batch[0].Notes.order.step, units.Counted(len(batch), "node"), err))
	}
}

// followEntry forgets refusals once the entry is seen again, and notes what a refusal would mean now.
func (o *orderNotes) followEntry(n *node) {
	if hasLostItsEntry(n) {
		return
	}
	o.refusedDrains = 0
	switch entry := n.Entry(); {
	case entry.Phase == hpcclient.Draining || entry.Phase == hpcclient.Offline:
		o.mayBeDrained = entry.Phase == hpcclient.Draining || entry.Activity != hpcclient.Idle
	case entry.Ready() && isStaying(n):
		o.mayBeDrained = false
	}
}
