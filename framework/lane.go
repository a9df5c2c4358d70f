package framework

import (
	"context"
	"sync"
)

// laneWidth is how many calls of one lane may be on the wire at once.
const laneWidth = 4

// queue is a first-in, first-out list whose writers never wait.
type queue[T any] struct {
	ready chan struct{} // signalled after a push

	mu    sync.Mutex
	items []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: make(chan struct{}, 1)} }

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	q.items = append(q.items, item)
	q.mu.Unlock()
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

func (q *queue[T]) takeAll() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = nil
	return items
}

// job is a call that waits its turn.
type job struct {
	call callType
	send func()
}

// commutes reports whether neighbouring calls of this type may arrive in any order.
func (t callType) commutes() bool {
	return t == callAccept || t == callKill || t == callAcknowledge
}

// runLane sends jobs until ctx ends, and returns when none is in flight. Each
// waits for the answers to all before it, except within a run that commutes.
func runLane(ctx context.Context, jobs *queue[job]) {
	var senders, inFlight sync.WaitGroup
	ready := make(chan job)
	defer senders.Wait()
	defer close(ready)
	for range laneWidth {
		senders.Go(func() {
			for next := range ready {
				if ctx.Err() == nil {
					next.send()
				}
				inFlight.Done()
			}
		})
	}
	var previous callType
	for {
		select {
		case <-ctx.Done():
			return
		case <-jobs.ready:
		}
		for _, next := range jobs.takeAll() {
			if next.call != previous || !next.call.commutes() {
				inFlight.Wait()
			}
			previous = next.call
			inFlight.Add(1)
			ready <- next
		}
	}
}
