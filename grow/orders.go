package grow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

const (
	maxOrdersUnderWay = 8
	longestOrderWait  = 30 * time.Second
)

// batchSizes shrinks the batch with each failure in a row, since a head may
// refuse a whole batch over one node.
var batchSizes = [...]int{500, 25, 1}

type orders struct {
	lastID int
	queued []queuedOrder
	sent   map[int][]*node
}

type queuedOrder struct {
	node *node
	step hpcclient.Step
}

// orderNotes follows the changes made to one node, of which one is under way at most.
type orderNotes struct {
	busy     bool
	step     hpcclient.Step
	doneAt   time.Time
	failures int
	// situation is how things stood at the last order. While it stays the same,
	// orders are having no effect, and are spaced ever further apart.
	situation situation
	retry     backoff
	// accepted is the outcome of the last order.
	accepted bool
	// admitCounted is set while a template is counted in the record and not yet sent.
	admitCounted bool
	resumedAt    time.Time
	// refusedDrains counts the refusals in a row of a drain that named the node alone.
	// They show that its entry is gone, unless the head mayBeDrained it already.
	refusedDrains int
	mayBeDrained  bool
}

type situation struct {
	state  heartbeat.State
	phase  hpcclient.Phase
	groups int
}

func situationOf(n *node) situation {
	return situation{n.State, n.Entry().Phase, len(n.Entry().Groups)}
}

// current reports whether the node's entry was read after its last move and
// its last order, so that it can be acted on.
func (c *Core) current(n *node) bool {
	return !n.Notes.order.busy && c.lookedSince(n, later(n.Since, n.Notes.order.doneAt))
}

// order asks for a step, unless the same situation had one too recently.
func (c *Core) order(n *node, step hpcclient.Step) {
	o := &n.Notes.order
	if o.busy || !n.Saved() || !c.lookedSince(n, o.doneAt) {
		return
	}
	if o.situation != situationOf(n) {
		o.retry, o.failures = backoff{}, 0
	}
	if c.due(o.retry.next) {
		c.orders.queued = append(c.orders.queued, queuedOrder{n, step})
	}
}

// sendOrders batches what the round asked for. What does not fit is asked for again.
func (c *Core) sendOrders() {
	queued := c.orders.queued
	c.orders.queued = queued[:0]
	sizeOf := func(q queuedOrder) int {
		o := &q.node.Notes.order
		if q.step == hpcclient.Drain && hasLostItsEntry(q.node) && !o.mayBeDrained {
			return 1
		}
		return batchSizes[min(o.failures, len(batchSizes)-1)]
	}
	compare := func(a, b queuedOrder) int {
		return cmp.Or(cmp.Compare(sizeOf(b), sizeOf(a)), cmp.Compare(a.node.Pool, b.node.Pool), cmp.Compare(a.step, b.step))
	}
	slices.SortStableFunc(queued, compare)

	for len(queued) > 0 && len(c.orders.sent) < maxOrdersUnderWay {
		size := 1
		for size < min(len(queued), sizeOf(queued[0])) && compare(queued[0], queued[size]) == 0 {
			size++
		}
		c.sendBatch(queued[:size])
		queued = queued[size:]
	}
}

func (c *Core) sendBatch(batch []queuedOrder) {
	c.orders.lastID++
	order := Order{ID: c.orders.lastID, Pool: batch[0].node.Pool, Order: hpcclient.Order{Step: batch[0].step}}
	if order.Step == hpcclient.Group {
		order.Groups = batch[0].node.Notes.pool.groups
	}
	for _, q := range batch {
		n, o := q.node, &q.node.Notes.order
		o.busy, o.step, o.situation, o.admitCounted = true, q.step, situationOf(n), false
		order.Names = append(order.Names, cmp.Or(n.Entry().Name, shortName(n.Host)))
		c.orders.sent[order.ID] = append(c.orders.sent[order.ID], n)
		c.tellAction(string(q.step), n.Reason, about(n), attempt(o.retry.tries))
	}
	c.plan.Orders = append(c.plan.Orders, order)
}

func attempt(earlier int) string {
	if earlier == 0 {
		return ""
	}
	return fmt.Sprintf("attempt %d", earlier+1)
}

// OrderDone reports that the head has answered an [Order], or failed to.
func (c *Core) OrderDone(id int, err error, now time.Time) {
	c.tick(now)
	nodes := c.orders.sent[id]
	delete(c.orders.sent, id)
	for _, n := range nodes {
		o := &n.Notes.order
		o.busy, o.doneAt, o.accepted = false, c.now, err == nil
		o.retry.tried(c.now, c.config.PollInterval, longestOrderWait)
		switch {
		case o.step == hpcclient.Resume:
			o.resumedAt = c.now
		case o.step == hpcclient.Drain && errors.Is(err, hpcclient.ErrRefused) && len(nodes) == 1:
			o.refusedDrains++
		case o.step == hpcclient.Drain:
			o.refusedDrains, o.mayBeDrained = 0, true
		}
		if err != nil {
			o.failures++
		}
	}
	if err != nil && len(nodes) > 0 {
		subject := Event{Pool: nodes[0].Pool}
		if len(nodes) == 1 {
			subject = about(nodes[0])
		}
		c.tell(Noticed, changeFailed, subject, fmt.Sprintf("%s of %s: %v", nodes[0].Notes.order.step, counted(len(nodes), "node"), err))
	}
}
