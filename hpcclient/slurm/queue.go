package slurm

import (
	"context"
	"time"
)

// queueWait is how long a read of nodes waits for the first of the queue.
const queueWait = time.Second

// queueCopy is the list of jobs as it was at askedAt, or later.
type queueCopy struct {
	jobs    []jobRecord
	askedAt time.Time
}

// readQueue returns the jobs, and leaves them for recentQueue. Unlike the
// feed's copy, that one stays while a long queue is being transferred again.
func (c *Client) readQueue(ctx context.Context) ([]jobRecord, error) {
	askedAt, done := c.now(), make(chan struct{})
	c.queueRead.Store(&done)
	defer close(done)
	jobs, err := c.jobs.read(ctx, c)
	if err != nil {
		c.lastQueue.Store(nil)
		return nil, err
	}
	c.lastQueue.Store(&queueCopy{jobs, askedAt})
	return jobs, nil
}

// recentQueue asks for nothing, and is nil unless the last read succeeded. After a start, the queue
// and the nodes are read side by side, and no job's end would be known if it did not wait a little.
func (c *Client) recentQueue(ctx context.Context) *queueCopy {
	if done := c.queueRead.Load(); done != nil && c.lastQueue.Load() == nil {
		select {
		case <-*done:
		case <-time.After(queueWait):
		case <-ctx.Done():
		}
	}
	return c.lastQueue.Load()
}
