package grow

import (
	"container/heap"
	"iter"
	"slices"
	"time"
)

// nodeSet keeps nodes in the order in which they were added. Each node holds its
// place in each kind of set, so adding and removing cost the same at any size.
type nodeSet struct {
	slot setSlot
	// nodes has nil where one was removed.
	nodes []*node
	size  int
	// total is what they could serve together, of each kind of need.
	total need
}

// setSlot names a kind of set. A node is in at most one set of each kind.
type setSlot int

const (
	awaitedSlot setSlot = iota
	watchedSlot
	changedSlot
	heldUpSlot
	alertingSlot
	orderedSlot
	arrivingSlot
	idleSlot
	recallableSlot
	excessSlot
	leasedSlot
	setSlots
)

func (s *nodeSet) has(n *node) bool { return n.Notes.places[s.slot] > 0 }

// put adds or removes a node. It is safe while the set is being walked.
func (s *nodeSet) put(n *node, member bool) {
	place := &n.Notes.places[s.slot]
	switch {
	case member && *place == 0:
		s.nodes = append(s.nodes, n)
		*place = int32(len(s.nodes))
		s.size, s.total = s.size+1, s.total.with(n, +1)
	case !member && *place > 0:
		s.nodes[*place-1], *place = nil, 0
		s.size, s.total = s.size-1, s.total.with(n, -1)
	}
}

func (s *nodeSet) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i := 0; i < len(s.nodes); i++ { //nolint:intrange // Nodes that are added meanwhile are yielded too.
			if n := s.nodes[i]; n != nil && !yield(n) {
				return
			}
		}
	}
}

// compact closes the gaps once they are half of the set. The set must not be being walked.
func (s *nodeSet) compact() {
	if len(s.nodes) > 2*s.size {
		s.nodes = slices.DeleteFunc(s.nodes, func(n *node) bool { return n == nil })
		for i, n := range s.nodes {
			n.Notes.places[s.slot] = int32(i + 1)
		}
	}
}

// timers is a heap of nodes by the time of their next step, for container/heap.
type timers []*node

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].Notes.wakeAt.Before(t[j].Notes.wakeAt) }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].Notes.timerPlace, t[j].Notes.timerPlace = i+1, j+1
}

func (t *timers) Push(item any) {
	*t = append(*t, item.(*node))
	item.(*node).Notes.timerPlace = len(*t)
}

func (t *timers) Pop() any {
	n := (*t)[len(*t)-1]
	(*t)[len(*t)-1], *t = nil, (*t)[:len(*t)-1]
	n.Notes.timerPlace = 0
	return n
}

// set has the node woken at that time, or never.
func (t *timers) set(n *node, at time.Time) {
	place := n.Notes.timerPlace
	switch n.Notes.wakeAt = at; {
	case at.Before(never) && place == 0:
		heap.Push(t, n)
	case at.Before(never):
		heap.Fix(t, place-1)
	case place > 0:
		heap.Remove(t, place-1)
	}
}

func (t timers) next() time.Time {
	if len(t) == 0 {
		return never
	}
	return t[0].Notes.wakeAt
}
