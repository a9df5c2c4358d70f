package lender

import (
	"sync"

	"github.com/hpcpool/hpcpool/grow"
)

// Plans is a queue without a bound, which gives a [Lender] its Apply.
type Plans struct {
	// Added is ready when there may be plans to take.
	Added chan struct{}

	mu     sync.Mutex
	queued []grow.LenderPlan
}

// NewPlans returns an empty queue.
func NewPlans() *Plans { return &Plans{Added: make(chan struct{}, 1)} }

// Apply implements [Lender].
func (p *Plans) Apply(plan grow.LenderPlan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queued = append(p.queued, plan)
	select {
	case p.Added <- struct{}{}:
	default:
	}
}

// Take empties the queue.
func (p *Plans) Take() (plans []grow.LenderPlan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	plans, p.queued = p.queued, nil
	return plans
}
