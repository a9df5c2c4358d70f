package grow

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A recycle replaces a pool's nodes in batches. A batch is drained once as many new nodes are
// ready. If the pool can get none, it is drained first, and the room that it leaves serves the next.

const recycleBatches = 10

// Recycle has every node that the pool holds now replaced.
func (c *Core) Recycle(name string, now time.Time) error {
	c.round.advance(now)
	p, err := c.configuredPool(name)
	if err == nil {
		// Earlier failures say nothing of the new setup, and a full pool could never show that they are over.
		p.record.RecycleBefore, p.record.RecycleBatchFrom, p.record.Failures = c.round.now, c.round.now, 0
		c.round.emit(Noticed, ReasonRecycle, p.subject(), "it holds "+units.Counted(p.counts.held, "node"))
	}
	return err
}

// CancelRecycle leaves the old nodes that are not draining yet. It does nothing to a pool that is not being recycled.
func (c *Core) CancelRecycle(name string, now time.Time) error {
	c.round.advance(now)
	p, err := c.configuredPool(name)
	if err == nil && !p.record.RecycleBefore.IsZero() {
		c.sizer.endRecycle(p, "an operator cancelled it")
	}
	return err
}

func (s *sizer) endRecycle(p *pool, detail string) {
	p.record.RecycleBefore, p.record.RecycleBatchFrom = time.Time{}, time.Time{}
	s.emit(Noticed, ReasonRecycleEnded, p.subject(), detail)
}

func isToBeRecycled(n *node) bool {
	return holdsMachine(n) && n.BorrowedAt.Before(n.Notes.pool.record.RecycleBefore)
}

// recycling sorts the nodes of a pool that is being recycled.
type recycling struct {
	// old nodes are staying, and leaving counts the other old ones.
	old     []*node
	leaving int
	// borrowed counts the new nodes for the present batch, and ready those of them that are.
	borrowed, ready int
}

func (s *sizer) recyclingOf(p *pool) (r recycling) {
	from := p.record.RecycleBatchFrom
	for n := range s.lifecycle.table.All() {
		switch {
		case n.Notes.pool != p:
		case isToBeRecycled(n) && isStaying(n):
			r.old = append(r.old, n)
		case isToBeRecycled(n):
			r.leaving++
		case !from.IsZero() && !n.BorrowedAt.Before(from):
			r.borrowed, r.ready = r.borrowed+n.Notes.counted.serving, r.ready+n.Notes.counted.ready
		}
	}
	return r
}

// recycle adds the batch's replacements to the deficit, or returns the batch once it may go.
func (s *sizer) recycle(p *pool) (leaving []departure) {
	record := &p.record
	if record.RecycleBefore.IsZero() || p.counts.unread > 0 {
		return nil
	}
	r := s.recyclingOf(p)
	if len(r.old)+r.leaving == 0 {
		s.endRecycle(p, "no old node is left")
		return nil
	}
	batch := min(len(r.old), max(1, p.counts.held/recycleBatches)-r.leaving, p.MaxDraining)
	if batch <= 0 {
		if r.borrowed > 0 {
			// They stand in for the old nodes that leave for other reasons, and so for no more.
			record.RecycleBatchFrom = time.Time{}
		}
		return nil
	}
	if record.RecycleBatchFrom.IsZero() {
		record.RecycleBatchFrom = s.now
	}
	p.deficit.replacements = max(0, batch-r.borrowed-len(p.pretended))
	if record.Failures > 0 {
		s.raise(ReasonRecycleStopped, p.subject(), fmt.Sprintf("%s left; it goes on once a new node joins; the last failure was %s",
			units.Counted(len(r.old), "old node"), record.LastFailure))
		return nil
	}

	// Only the first batch goes for want of a machine, or whoever takes each one that is freed would empty the pool.
	isFirst := record.RecycleBatchFrom.Equal(record.RecycleBefore)
	findsNone := !p.deficit.hasRoom() || p.findsNoneFor(2*p.handOverTime(), s.now)
	getsNone := p.counts.provisioning == 0 && p.counts.held == p.counts.staying && (isFirst && findsNone || !p.hasRoomForAny(r.old))
	if !getsNone && findsNone && r.ready > 0 && r.ready == r.borrowed {
		// The rest may never come, and the new nodes would be drained as idle meanwhile.
		batch = min(batch, r.ready)
	}
	if r.ready < batch && !getsNone || !s.lifecycle.mayRelease(p) {
		return nil
	}
	slices.SortStableFunc(r.old, func(a, b *node) int { return rankOf(a, time.Time{}).compare(rankOf(b, time.Time{})) })
	for _, n := range r.old[:max(0, min(batch, p.MaxDraining-p.counts.draining))] {
		leaving = append(leaving, departure{n, heartbeat.Departure{}, ReasonRecycle, units.Counted(len(r.old), "old node") + " left"})
		record.RecycleBatchFrom, p.deficit.replacements = time.Time{}, 0
	}
	return leaving
}

// hasRoomForAny reports whether the pool's own maximum allows one more machine like one of these.
func (p *pool) hasRoomForAny(like []*node) bool {
	return p.counts.held < p.bound.MaxNodes && slices.ContainsFunc(like, func(n *node) bool { return n.Cores <= p.deficit.cores })
}
