package slurm

import (
	"context"
	"fmt"
	"io"
	"time"
)

const (
	// leastProgress is how much of a reply must come within each time-out.
	leastProgress = 1 << 20
	// slowFactor allows for slurmrestd building a long list whole before it sends the first byte.
	slowFactor = 10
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

func limitWaiting(ctx context.Context, timeout time.Duration, slow bool) (context.Context, *patience) {
	ctx, cancel := context.WithCancelCause(ctx)
	if slow {
		timeout = max(timeout, timeout*slowFactor) // It may overflow.
	}
	return ctx, &patience{timeout: timeout, cancel: cancel, timer: time.AfterFunc(timeout, func() {
		cancel(fmt.Errorf("less than %d MiB came in %v: %w", leastProgress>>20, timeout, context.DeadlineExceeded))
	})}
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
