package world

import (
	"cmp"
	"container/heap"
	"time"
)

// Timer is a change that is yet to happen.
type Timer struct {
	world *World // nil once fired or stopped
	due   time.Time
	order uint64
	place int
	fire  func()
}

// After runs fire under the lock once delay has passed. With no delay it runs
// before the current change ends. Timers due together run in starting order.
func (w *World) After(delay time.Duration, fire func()) *Timer {
	w.started++
	t := &Timer{world: w, due: time.Now().Add(delay), order: w.started, fire: fire}
	heap.Push(&w.timers, t)
	return t
}

// Pending reports whether the timer is yet to fire. A nil timer is not.
func (t *Timer) Pending() bool { return t != nil && t.world != nil }

// Stop cancels the timer if it is pending.
func (t *Timer) Stop() {
	if t.Pending() {
		heap.Remove(&t.world.timers, t.place)
		t.world = nil
	}
}

// timers is a heap for container/heap, with the next to fire first.
type timers []*Timer

func (h timers) Len() int { return len(h) }

func (h timers) Less(i, j int) bool {
	return cmp.Or(h[i].due.Compare(h[j].due), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h timers) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *timers) Push(timer any) {
	timer.(*Timer).place = len(*h)
	*h = append(*h, timer.(*Timer))
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
