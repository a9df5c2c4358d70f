package slurm

import (
	"context"
	"sync"
	"time"
)

// Slurm gives its queue only whole, and slurmrestd takes 0.7 ms for each job. The caller spaces its reads
// of the demand by what they take, so nothing else reads a long queue: it goes by the copy that those leave.

const (
	// shortQueue is the most jobs that are read for anything but the demand.
	shortQueue = 200
	// queueWait is how long anything else waits for a read that is under way.
	queueWait = time.Second
)

// queueCopy is the outcome of one read of the queue. Before the first it is empty, and shows nothing.
type queueCopy struct {
	listCopy[jobRecord]
	// atWork has those of the records that hold nodes.
	atWork []jobRecord
	err    error
	// costly is set for a long queue, and for a slow failure, which may hide one.
	costly bool
	use    func() (nodeUse, error)
}

// queueView is a copy as one caller has it.
type queueView struct {
	*queueCopy
	// fresh is set if it was read for that caller.
	fresh bool
}

// shows reports whether the copy has all that happened to jobs up to a time on slurmctld's clock. Zero is an unknown time.
func (q queueView) shows(at number) bool { return q.fresh || at != 0 && int64(at) < q.since.Unix() }

// readQueue is for the demand.
func (c *Client) readQueue(ctx context.Context) (*queueCopy, error) {
	select {
	case c.queueTurn <- struct{}{}:
		defer func() { <-c.queueTurn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	queue := c.renewQueue(ctx)
	return queue, queue.err
}

// queueIfCheap reads a short queue, and otherwise returns the last copy.
func (c *Client) queueIfCheap(ctx context.Context) queueView {
	if !c.lastQueue.Load().costly {
		select {
		case c.queueTurn <- struct{}{}:
			defer func() { <-c.queueTurn }()
			// The read that was awaited may have found otherwise.
			if !c.lastQueue.Load().costly {
				queue := c.renewQueue(ctx)
				return queueView{queue, queue.err == nil}
			}
		case <-time.After(queueWait):
		case <-ctx.Done():
		}
	}
	return queueView{queueCopy: c.lastQueue.Load()}
}

// renewQueue needs the turn. Unlike the feed's copy, the last one stays during a transfer.
func (c *Client) renewQueue(ctx context.Context) *queueCopy {
	askedAt := c.now()
	list, err := c.jobs.readCopy(ctx, c)
	queue := newQueueCopy(list, err)
	if err != nil {
		queue.costly = c.lastQueue.Load().costly || c.now().Sub(askedAt) > queueWait
	}
	c.lastQueue.Store(queue)
	return queue
}

func newQueueCopy(list listCopy[jobRecord], err error) *queueCopy {
	var atWork []jobRecord
	for _, job := range list.records {
		if job.holdsNodes() {
			atWork = append(atWork, job)
		}
	}
	return &queueCopy{list, atWork, err, list.listed > shortQueue, sync.OnceValues(func() (nodeUse, error) {
		if err != nil {
			return nodeUse{}, err
		}
		return useOf(list.records)
	})}
}
