package world

import (
	"cmp"
	"slices"
	"time"
)

// Timer is a change that is yet to happen.
type Timer struct {
	world *World // nil once fired or stopped
	due   time.Time
	order uint64
	fire  func()
}

// After runs fire under the lock once delay has passed. With no delay it runs
// before the current change ends. Timers due together run in starting order.
func (w *World) After(delay time.Duration, fire func()) *Timer {
	w.started++
	t := &Timer{world: w, due: time.Now().Add(delay), order: w.started, fire: fire}
	w.timers = slices.Insert(w.timers, t.place(), t)
	return t
}

// Pending reports whether the timer is yet to fire. A nil timer is not.
func (t *Timer) Pending() bool { return t != nil && t.world != nil }

// Stop cancels the timer if it is pending.
func (t *Timer) Stop() {
	if t.Pending() {
		place := t.place()
		t.world.timers = slices.Delete(t.world.timers, place, place+1)
		t.world = nil
	}
}

func (t *Timer) place() int {
	place, _ := slices.BinarySearchFunc(t.world.timers, t, func(a, b *Timer) int {
		return cmp.Or(b.due.Compare(a.due), cmp.Compare(b.order, a.order))
	})
	return place
}
