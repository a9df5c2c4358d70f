package world

import (
	"container/heap"
	"time"
)

// Timer is a change that is yet to happen.
type Timer struct {
	heap  *timerHeap
	index int // in the heap; -1 once fired or stopped
	due   time.Time
	order uint64
	fire  func()
}

// Pending reports whether the timer is yet to fire. A nil timer is not.
func (t *Timer) Pending() bool { return t != nil && t.index >= 0 }

// Stop cancels the timer if it is pending.
func (t *Timer) Stop() {
	if t.Pending() {
		heap.Remove(t.heap, t.index)
	}
}

type timerHeap []*Timer

func (h *timerHeap) Len() int { return len(*h) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if a.due.Equal(b.due) {
		return a.order < b.order
	}
	return a.due.Before(b.due)
}

func (h *timerHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	s := *h
	t := s[len(s)-1]
	s[len(s)-1] = nil
	*h = s[:len(s)-1]
	t.index = -1
	return t
}
