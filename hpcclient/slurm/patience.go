package slurm

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// leastProgress is how much of a reply must come within each time-out.
	leastProgress = 1 << 20
	// slowFactor is the most time-outs for which a server that is alive may stay silent.
	slowFactor = 30
)

// patience ends a request that makes too little progress. A limit
// on the whole request would make a long queue unreadable.
type patience struct {
	io.ReadCloser
	timeout time.Duration
	timer   *time.Timer
	cancel  context.CancelCauseFunc
	arrived int
}

func limitWaiting(ctx context.Context, timeout time.Duration) (context.Context, *patience) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &patience{timeout: timeout, cancel: cancel, timer: time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("less than %d MiB came in %v: %w", leastProgress>>20, timeout, context.DeadlineExceeded))
	})}
}

// extendWhile renews the time-out while the server shows that it is alive, until stop is called.
func (p *patience) extendWhile(ctx context.Context, isAlive func(context.Context) bool) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	asking.Go(func() {
		for range 2 * (slowFactor - 1) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(p.timeout / 2):
			}
			if isAlive(ctx) {
				p.timer.Reset(p.timeout)
			}
		}
	})
	return func() { cancel(); asking.Wait() }
}

// watch returns the body, whose progress then renews the time-out.
func (p *patience) watch(body io.ReadCloser) io.ReadCloser {
	p.ReadCloser = body
	return p
}

func (p *patience) Read(buffer []byte) (int, error) {
	n, err := p.ReadCloser.Read(buffer)
	if p.arrived += n; p.arrived >= leastProgress {
		p.arrived -= leastProgress
		p.timer.Reset(p.timeout)
	}
	return n, err
}

func (p *patience) end() {
	p.timer.Stop()
	p.cancel(nil)
}
