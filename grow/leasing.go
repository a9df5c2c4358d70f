package grow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// endedLeaseMemory is how long a lease that has run out can still be looked at.
const endedLeaseMemory = 24 * time.Hour

// leasing gives each lease its nodes, from those that its pool holds. What is still lacking, the sizer borrows.
type leasing struct {
	*round
	policy    *policy
	saver     *saver
	lifecycle *lifecycle
}

// leased is what leasing knows about a pool: how many nodes the leases that have begun ask for at once, and lack.
type leased struct {
	leasedNodes, leasesLack int
	// free are the nodes that are left for leases in this pass, once hasFree is set.
	free    []*node
	hasFree bool
}

type lease struct {
	Lease
	members nodeSet
	// changedAt is when the lease last began or asked for something else, and lackingSince when it began to lack a machine.
	changedAt, lackingSince time.Time
	isShort                 bool
}

func newLease(record Lease) *lease { return &lease{Lease: record, members: nodeSet{slot: leasedSlot}} }

func leaseGroup(n *node) string {
	if n.Notes.lease == nil {
		return ""
	}
	return n.Notes.lease.Group
}

// count returns how many of the members serve or are on their way, and how many are ready for the lease's work.
func (l *lease) count() (serving, ready int) {
	for n := range l.members.all() {
		serving += n.Notes.counted.serving
		if isReadyForLease(n) {
			ready++
		}
	}
	return serving, ready
}

func isReadyForLease(n *node) bool {
	return n.Notes.counted.ready > 0 && (leaseGroup(n) == "" || n.Entry().InGroups(leaseGroup(n)))
}

func (ls *leasing) restore() {
	for _, l := range ls.policy.leases {
		l.changedAt = ls.now
	}
	for n := range ls.lifecycle.table.All() {
		if n.Lease != "" {
			ls.lifecycle.setLease(n, ls.policy.findLease(n.Lease))
		}
	}
}

func (ls *leasing) change(l *lease, to Lease) {
	l.Lease, l.changedAt, ls.saver.dirty = to, ls.now, true
	ls.emit(Noticed, ReasonLeaseChanged, l.subject(), l.String())
	for n := range l.members.all() {
		ls.lifecycle.wake(n)
	}
}

func (ls *leasing) end(l *lease, detail string) {
	l.Begun, l.isShort, ls.saver.dirty = false, false, true
	ls.emit(Noticed, ReasonLeaseEnded, l.subject(), l.Name+": "+detail)
	for n := range l.members.all() {
		ls.dismiss(n)
	}
}

func (ls *leasing) review() {
	for _, p := range ls.policy.pools {
		p.leased = leased{}
	}
	if len(ls.policy.leases) == 0 {
		return
	}
	for _, l := range ls.policy.leases {
		p := ls.policy.findPool(l.Pool)
		ls.followTimes(l, p)
		for n := range l.members.all() {
			if !l.Begun || n.Notes.pool != p || n.Notes.counted.staying == 0 {
				ls.dismiss(n)
			}
		}
		l.members.compact()
		if l.isShort = false; l.Begun {
			ls.staff(l, p)
		} else if most := min(ls.policy.ceilingAt(l.Pool, l.From), ls.policy.ceilingAt("", l.From)); l.Nodes > most && !l.hasEndedAt(ls.now) {
			ls.raise(ReasonLeaseShort, l.subject(), fmt.Sprintf("a reclaim will leave %s room for %d of its %s", l.Name, most, units.Counted(l.Nodes, "node")))
		}
	}
	ls.countAhead()
	room := 2*maxLeases - len(ls.policy.leases)
	ls.policy.leases = slices.DeleteFunc(ls.policy.leases, func(l *lease) bool {
		isPast := l.hasEndedAt(ls.now.Add(-endedLeaseMemory)) || room < 0 && l.hasEndedAt(ls.now)
		ls.saver.dirty = ls.saver.dirty || isPast
		return isPast
	})
}

// countAhead allows for the leases that have begun but not started. Each takes over the nodes of those that end before it.
func (ls *leasing) countAhead() {
	for _, l := range ls.policy.leases {
		if !l.Begun || ls.reached(l.From) {
			continue
		}
		nodes := 0
		for _, other := range ls.policy.leases {
			nodes += other.Nodes * one(other.Begun && other.holdsAt(l.From) && strings.EqualFold(other.Pool, l.Pool))
		}
		if p := ls.policy.findPool(l.Pool); p != nil {
			p.leasedNodes = max(p.leasedNodes, nodes)
		}
	}
}

// beginsAt is when borrowing must start for the nodes to be ready in time. The pool is nil if it has been removed.
func (l *lease) beginsAt(p *pool) time.Time {
	if p == nil {
		return l.From
	}
	return l.From.Add(-p.leadTime(l.Nodes))
}

func (ls *leasing) followTimes(l *lease, p *pool) {
	switch {
	case l.hasEndedAt(ls.now) && l.Begun:
		ls.end(l, "its time is over")
	case l.hasEndedAt(ls.now) || l.Begun:
	case ls.reached(l.beginsAt(p)):
		l.Begun, l.changedAt, ls.saver.dirty = true, ls.now, true
		if l.From.After(ls.now) {
			ls.emit(Noticed, ReasonLeaseChanged, l.subject(), fmt.Sprintf("%s starts in %s, so its nodes are borrowed now", l.Name, span(l.From.Sub(ls.now))))
		}
	default:
		ls.wakeAt(l.beginsAt(p))
	}
	ls.wakeAt(l.Until)
}

func (ls *leasing) staff(l *lease, p *pool) {
	if p == nil || p.removed {
		l.isShort = true
		ls.raise(ReasonLeaseShort, l.subject(), fmt.Sprintf("the pool of %s is no longer configured", l.Name))
		return
	}
	serving, _ := l.count()
	switch {
	case p.counts.unread > 0:
		// As just after a restart, when nothing tells one node from another.
	case serving > l.Nodes:
		// Its jobs are most likely on those that are busy.
		members := slices.SortedStableFunc(l.members.all(), func(a, b *node) int { return cmp.Compare(usefulness(a), usefulness(b)) })
		for _, n := range slices.DeleteFunc(members, func(n *node) bool { return n.Notes.counted.serving == 0 })[:serving-l.Nodes] {
			ls.dismiss(n)
		}
	case serving < l.Nodes:
		if !p.hasFree {
			p.free, p.hasFree = ls.unleased(p), true
		}
		taken := p.free[:min(len(p.free), l.Nodes-serving)]
		p.free = p.free[len(taken):]
		for _, n := range taken {
			// A launch that has yet to be logged will name the lease itself.
			if ls.lifecycle.setLease(n, l); !n.Notes.task.unsent {
				ls.emit(Noticed, ReasonLease, about(n), "it is now a node of "+l.Name)
			}
		}
	}

	serving, ready := l.count()
	p.leasesLack += max(0, l.Nodes-serving)
	if l.holdsAt(ls.now) {
		p.leasedNodes += l.Nodes
	}
	if serving >= l.Nodes || p.deficit.blocked == ReasonProvisioningLimit {
		l.lackingSince = time.Time{}
	} else {
		l.lackingSince = cmp.Or(l.lackingSince, ls.now)
	}
	if ready < l.Nodes && p.counts.unread == 0 {
		ls.judgeShortage(l, p, ready)
	}
}

// judgeShortage allows the nodes their time to join, but not a lease that finds no machines.
func (ls *leasing) judgeShortage(l *lease, p *pool, ready int) {
	at := later(l.From, l.changedAt.Add(p.leadTime(l.Nodes)))
	// A pool that is full may have room by then, as when one lease follows another.
	if !l.lackingSince.IsZero() && (p.deficit.hasRoom() || ls.reached(l.From)) {
		at = earlier(at, l.lackingSince.Add(2*p.SettleTime))
	}
	ls.wakeAt(at)
	if l.isShort = ls.reached(at); l.isShort {
		ls.raise(ReasonLeaseShort, l.subject(), fmt.Sprintf("%s has %d of its %s ready", l.Name, ready, units.Counted(l.Nodes, "node")))
	}
}

// unleased returns the nodes that a lease could have, the best first. One with a job is the last resort.
func (ls *leasing) unleased(p *pool) (free []*node) {
	takesBusy := p.getsNoMachine(ls.now)
	for n := range ls.lifecycle.table.All() {
		counted := n.Notes.counted
		isSound := counted.coming > 0 || counted.ready > 0 && n.Entry().Reservation == ""
		if n.Notes.pool == p && n.Lease == "" && isSound && (takesBusy || !mayHaveJob(n) || counted.coming > 0) {
			free = append(free, n)
		}
	}
	slices.SortStableFunc(free, func(a, b *node) int {
		return cmp.Or(cmp.Compare(b.Notes.counted.readyIdle, a.Notes.counted.readyIdle), cmp.Compare(b.Notes.counted.coming, a.Notes.counted.coming), freeAt(a).Compare(freeAt(b)))
	})
	return free
}

func (ls *leasing) dismiss(n *node) {
	if n.Notes.counted.staying > 0 && !n.Notes.task.unsent {
		ls.emit(Noticed, ReasonLeaseEnded, about(n), "it is an ordinary node again")
	}
	ls.lifecycle.setLease(n, nil)
}

func (l *lifecycle) setLease(n *node, to *lease) {
	if from := n.Notes.lease; from != nil {
		from.members.put(n, false)
	}
	name := ""
	if n.Notes.lease = to; to != nil {
		name = to.Name
		to.members.put(n, true)
	}
	if l.table.Holds(n) {
		n.Update(func(r *heartbeat.Record) { r.Lease = name })
		l.wake(n)
	}
}
