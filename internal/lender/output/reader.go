// Package output is what lenders share in answering [grow.LenderPlan.ReadOutput].
package output

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

const (
	mostReads = 32
	readLimit = 20 * time.Second
	// answerLimit includes the wait for a turn, which is long when a whole rack is silent.
	answerLimit = 2 * time.Minute
)

var (
	errSilent = fmt.Errorf("no answer within %s", readLimit)
	errNoTurn = fmt.Errorf("too many other setups were being read for %s", answerLimit)
)

// Reader reads output off a lender's loop, for the length of a run.
type Reader struct {
	ctx     context.Context
	turns   chan struct{}
	reading sync.WaitGroup

	mu     sync.Mutex
	report func(grow.LenderEvent)
}

// NewReader takes the arguments of a lender's Run, which must from then on use [Reader.Report].
func NewReader(ctx context.Context, report func(grow.LenderEvent)) *Reader {
	return &Reader{ctx: ctx, turns: make(chan struct{}, mostReads), report: report}
}

// Report passes on one event at a time.
func (r *Reader) Report(event grow.LenderEvent) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report(event)
}

// Answer returns at once, and reports one [grow.TaskOutput] unless the run ends first.
// If no turn comes, read gets a context that has ended, so that its error still says where the output is.
func (r *Reader) Answer(task grow.Task, read func(context.Context) (string, error)) {
	r.reading.Go(func() {
		if text, err := r.inTurn(read); r.ctx.Err() == nil {
			r.Report(grow.TaskOutput{Task: task, Text: text, Err: err})
		}
	})
}

func (r *Reader) inTurn(read func(context.Context) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, answerLimit, errNoTurn)
	defer cancel()
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
	}
	ctx, cancel = context.WithTimeoutCause(ctx, readLimit, errSilent)
	defer cancel()
	return read(ctx)
}

// Wait returns once nothing is being read, which is soon after the run's context has ended.
func (r *Reader) Wait() { r.reading.Wait() }
