package controller

import (
	"context"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// AwaitSave returns once every change made so far would survive a crash, or with why it would not.
func (c *Controller) AwaitSave(ctx context.Context) error {
	return c.ask(ctx, func(l *loop, _ time.Time, answer chan<- error) { l.saves.next = append(l.saves.next, answer) })
}

// saveWatch tells each waiter the outcome of the write that holds its changes.
type saveWatch struct {
	// present wait for the write under way. next came after it began.
	present, next []chan<- error
	busy          bool
	lastErr       error
}

// roundEnded is told of the write that begins, if one does.
func (w *saveWatch) roundEnded(write *grow.Changes) {
	switch {
	case write != nil && write.IsPartial:
		w.busy = true
	case write != nil:
		w.present, w.next, w.busy = w.next, nil, true
	case !w.busy:
		// Nothing is left to write, or the core rests after a failure.
		w.present, w.next = w.next, nil
		w.ended(w.lastErr)
	}
}

func (w *saveWatch) ended(err error) {
	for _, waiter := range w.present {
		waiter <- err
	}
	w.present, w.busy, w.lastErr = nil, false, err
}
