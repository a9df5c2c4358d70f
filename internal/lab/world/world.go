// Package world is what the simulated master and head node share: one lock,
// one queue of timers and one list of violations. With a single lock, a kill
// and the job that it hits are judged at the same instant.
package world

import (
	"sync"
	"time"
)

// World serialises every change to the lab. Do, View and Close take its lock;
// all other methods must be called from inside Do, View or a timer.
type World struct {
	mu         sync.Mutex
	closed     bool
	changed    chan struct{}
	timers     timers
	started    uint64
	alarm      *time.Timer
	violations []Violation
}

// Do makes a change, runs the timers that are due and wakes those who wait.
func (w *World) Do(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.runDue()
	if w.changed != nil {
		close(w.changed)
		w.changed = nil
	}
}

// View runs look under the lock. The channel is closed by the next change.
func (w *World) View(look func()) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	look()
	if w.changed == nil {
		w.changed = make(chan struct{})
	}
	return w.changed
}

// Close stops all timers for good.
func (w *World) Close() { w.Do(func() { w.closed = true }) }

func (w *World) runDue() {
	if w.alarm != nil {
		w.alarm.Stop()
	}
	for !w.closed && len(w.timers) > 0 {
		next := w.timers[0]
		if wait := time.Until(next.due); wait > 0 {
			w.alarm = time.AfterFunc(wait, func() { w.Do(func() {}) })
			return
		}
		next.Stop()
		next.fire()
	}
}
