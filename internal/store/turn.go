package store

import "context"

// Turns lets calls that cannot be interrupted run one at a time. Make it with room for one.
type Turns chan struct{}

// Take is [Abandonable], but holds the turn until work returns. So an abandoned write cannot overtake the next.
func (t Turns) Take(ctx context.Context, work func() error) error {
	select {
	case t <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return Abandonable(ctx, func() error {
		defer func() { <-t }()
		return work()
	})
}

// Abandonable leaves work behind when ctx ends, since neither a dead disk nor ZooKeeper's library heeds a context.
func Abandonable(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
