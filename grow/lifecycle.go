package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// longestBlink is the longest time without a read that still leaves the clocks running.
const longestBlink = 30 * time.Second

// lifecycle owns the node table, and is the only part that changes a node.
// A node is looked at when something about it changes, when the time of its next
// step comes, or when a gate that it waits for opens.
type lifecycle struct {
	*round
	policy     *policy
	saver      *saver
	quarantine *quarantine
	head       *headView
	lender     *lenderView

	table    *heartbeat.Table[notes]
	changed  nodeSet
	timers   timers
	alerting nodeSet
	orders   orders
	watch    watch
	// moved is set by a change of state, after which the pools must be sized again.
	moved bool
	// returned are the nodes whose machines have gone back since the reclaims last counted them.
	returned []*node
}

func newLifecycle(r *round, p *policy, s *saver, q *quarantine, head *headView, lender *lenderView) *lifecycle {
	return &lifecycle{
		round: r, policy: p, saver: s, quarantine: q, head: head, lender: lender,
		table: heartbeat.NewTable[notes](p.NameLength), changed: nodeSet{slot: changedSlot}, alerting: nodeSet{slot: alertingSlot},
		orders: orders{queued: nodeSet{slot: orderedSlot}, sent: map[int][]*node{}}, watch: watch{nodes: nodeSet{slot: watchedSlot}},
	}
}

func (l *lifecycle) restore(records []heartbeat.Record) error {
	for _, record := range records {
		if !record.State.Valid() {
			return fmt.Errorf("saved node %q is in the unknown state %q", record.Name, record.State)
		}
		if name := l.table.Name(record.Host); name != record.Name {
			return fmt.Errorf("saved node %q would be %q on this kind of head", record.Name, name)
		}
		// A clock that was set back, or another machine's, must not put off every deadline.
		if record.Since.After(l.now) {
			record.Since, record.BorrowedAt = l.now, l.now
		}
		n, err := l.add(record)
		if err != nil {
			return err
		}
		n.Notes.order.mayBeDrained, n.Notes.restoredAt = !isStaying(n), l.now
		n.RestartClocks(l.now)
	}
	// What was just read needs no writing.
	l.table.MarkSaved()
	l.followSettings()
	return nil
}

// followSettings is for after the pools were configured.
func (l *lifecycle) followSettings() {
	for _, p := range l.policy.pools {
		if p.maxAge != p.MaxAge {
			p.maxAge, p.maxAgeSince = p.MaxAge, l.now
		}
	}
	for n := range l.table.All() {
		n.Update(func(r *heartbeat.Record) {
			r.Pool = n.Notes.pool.Name
			if r.State == heartbeat.Draining {
				r.Departure = withDrainTimeout(n, r.Departure)
			}
		})
		l.wake(n)
	}
}

// add makes a row, in place of an earlier life of the host.
func (l *lifecycle) add(record heartbeat.Record) (*node, error) {
	p, earlier := l.policy.poolNamed(record.Pool), l.table.Get(record.Host)
	record.Pool = p.Name
	n, err := l.table.Add(record)
	if err != nil {
		return nil, fmt.Errorf("cannot track %s: %w", record.Host, err)
	}
	if earlier != nil {
		l.unlist(earlier)
	}
	n.Notes.pool = p
	l.wake(n)
	return n, nil
}

// unlist takes a row that has left the table out of every count and set.
func (l *lifecycle) unlist(n *node) {
	p := n.Notes.pool
	p.recount(n, poolCounts{})
	l.timers.set(n, never)
	for _, set := range []*nodeSet{&l.changed, &l.alerting, &l.orders.queued, &l.head.awaited, &l.watch.nodes, &p.heldUp} {
		set.put(n, false)
	}
}

// wake must follow every change to a node. It counts the node afresh, and has its next step worked out.
func (l *lifecycle) wake(n *node) {
	if l.table.Holds(n) {
		n.Notes.pool.recount(n, tally(n, l.now))
		l.changed.put(n, true)
		l.updateWatch(n)
		// Its turn may come only in a later round, and the order may be wrong by now.
		l.orders.queued.put(n, false)
	}
}

// allowForGap gives every node a fresh grace period if the gap was long enough
// for a deadline to have been missed unfairly. A zero start is no gap.
func (l *lifecycle) allowForGap(start time.Time, what string) {
	blink := longestBlink
	for _, p := range l.policy.pools {
		blink = min(blink, p.HeartbeatTimeout, p.IdleTimeout)
	}
	if start.IsZero() || l.now.Sub(start) < max(blink, l.policy.PollInterval) || l.table.Len() == 0 {
		return
	}
	for n := range l.table.All() {
		n.RestartClocks(l.now)
		l.wake(n)
	}
	l.emit(Noticed, ReasonFreshGrace, Event{}, what+" for "+span(l.now.Sub(start)))
}

// mayRelease reports whether the pool may start to give a node back. A drain
// that could not be saved, or could not end in a kill, would only waste the node.
func (l *lifecycle) mayRelease(p *pool) bool {
	return l.lender.connected && l.saver.err == nil && (!p.record.HoldsStill() || l.policy.isClosing(p))
}

func (l *lifecycle) openGates(p *pool) (open gates) {
	openIf := func(gate gates, holds bool) {
		if holds {
			open |= gate
		}
	}
	openIf(lenderConnected, l.lender.connected)
	openIf(savesWork, l.saver.err == nil)
	openIf(mustNotLaunch, l.saver.err != nil || p.exceeds(p.bound.Limits) || l.policy.held() > l.policy.maxTotalAt(l.now))
	openIf(mayShrink, l.mayRelease(p) && p.counts.draining < p.MaxDraining)
	openIf(hasSurplus, l.head.isDemandKnown() && p.surplus() > 0)
	openIf(healthTrusted, !p.braked && !l.head.sweepAwaited)
	return open
}

// clocks are the conditions that are the same for every node of a round.
func (l *lifecycle) clocks() conditions {
	poll := l.policy.PollInterval
	return conditions{now: l.now, poll: poll, canUngroup: l.policy.canOrder(hpcclient.Ungroup), freshFrom: l.now.Add(-poll - 2*l.head.readTook)}
}

func (l *lifecycle) conditions(p *pool) conditions {
	c := l.clocks()
	c.open = l.openGates(p)
	return c
}

func (l *lifecycle) hasWork() bool { return l.moved || l.changed.size > 0 }

func (l *lifecycle) stepDueNodes(most int) (stepped int) {
	for _, p := range l.policy.pools {
		l.followRoom(p)
		open := l.openGates(p)
		if open&^p.openGates != 0 {
			for n := range p.heldUp.all() {
				l.changed.put(n, true)
			}
		}
		p.openGates = open
	}
	for l.reached(l.timers.next()) {
		n := l.timers[0]
		l.timers.set(n, never)
		l.changed.put(n, true)
	}
	c := l.clocks()
	for n := range l.changed.all() {
		l.advance(n, &c)
		l.changed.put(n, false)
		if stepped++; stepped == most {
			break
		}
	}
	return stepped
}

// advance takes each of the node's steps that is ready, and leaves it waiting for the next.
func (l *lifecycle) advance(n *node, c *conditions) {
	p := n.Notes.pool
	l.orders.queued.put(n, false)
	if n.Notes.counted.draining > 0 && l.reached(overdueAt(n)) {
		p.recount(n, tally(n, l.now))
		l.moved = true
	}
	for l.table.Holds(n) {
		c.open = l.openGates(p)
		s := nextStep(n, c)
		if c.closedFor(s) != 0 || !l.isReady(n, s) {
			l.wait(n, s, c)
			return
		}
		l.perform(n, s)
	}
}

func (l *lifecycle) isReady(n *node, s step) bool {
	return l.reached(s.due()) && (s.readAfter.IsZero() || n.WasReadSince(s.readAfter)) && (s.action < launch || n.Saved())
}

// wait has the node woken by whatever its step lacks. An order wakes it by itself.
func (l *lifecycle) wait(n *node, s step, c *conditions) {
	p, closed, wakeAt := n.Notes.pool, c.closedFor(s), never
	consider := func(at time.Time) {
		if !l.reached(at) && at.Before(wakeAt) {
			wakeAt = at
		}
	}
	p.heldUp.put(n, closed|s.passedOver != 0)
	p.openGates &^= closed | s.passedOver
	n.Notes.awaitsSave = s.action >= launch && !n.Saved()
	consider(s.due())
	if closed == 0 && l.reached(s.due()) && !s.readAfter.IsZero() {
		l.head.awaitNode(n, s.readAfter)
	}

	// A step follows from the last read, so there must be one, and one after each order.
	switch o := &n.Notes.order; {
	case n.Notes.sighted:
		l.head.awaitNode(n, l.now)
	case !o.underWay && (n.State != heartbeat.Provisioning || !o.doneAt.IsZero()):
		l.head.awaitNode(n, o.doneAt)
	}

	alert := nextAlert(n)
	l.alerting.put(n, alert.reason != "" && l.reached(alert.at))
	if l.alerting.has(n) {
		alert.detail = describe(n.Entry()) + alert.detail
	}
	n.Notes.alert = alert
	consider(alert.at)
	if n.Notes.counted.draining > 0 {
		consider(overdueAt(n))
	}
	l.timers.set(n, wakeAt)
}

func (l *lifecycle) endRound() {
	for n := range l.alerting.all() {
		// The brake's own alert stands for all the nodes that look dead.
		if _, dead := n.DeadClock(); !dead || !n.Notes.pool.braked || n.State != heartbeat.Draining {
			l.raise(n.Notes.alert.reason, about(n), n.Notes.alert.detail)
		}
	}
	l.wakeAt(l.timers.next())
	if l.hasWork() {
		l.wakeAt(l.now)
	}
	for _, set := range []*nodeSet{&l.changed, &l.alerting, &l.orders.queued, &l.head.awaited, &l.watch.nodes} {
		set.compact()
	}
	for _, p := range l.policy.pools {
		for _, set := range []*nodeSet{&p.arriving, &p.idle, &p.recallable, &p.excess, &p.heldUp} {
			set.compact()
		}
	}
}
