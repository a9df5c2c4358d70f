package slurm

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// remove is safe to repeat. A dead node is set down first, which requeues its jobs. A live node that has a job is refused.
func (c *Client) remove(ctx context.Context, names []string) error {
	used, err := c.findAPI(ctx)
	if err != nil {
		return err
	}
	readQueue := sync.OnceValue(func() queueView { return c.queueIfCheap(ctx) })
	readDeadlines := sync.OnceValues(func() (map[string][]string, error) { return c.readDeadlines(ctx) })
	return c.alter(ctx, names, []change{}, func(n nodeRecord) ([]change, error) {
		// Slurm keeps a deleted node's reservation, and deletes no node whose reservation has begun.
		deadlines, err := readDeadlines()
		if err != nil {
			return nil, fmt.Errorf("may have a reservation: %w", err)
		}
		if err := c.lift(ctx, deadlines[n.Name]); err != nil {
			return nil, err
		}
		first, err := beforeDeletion(n, readQueue())
		switch {
		case err != nil:
			return nil, err
		case !used.version.survivesAnyDeletion() && c.mayBeInAMultiNodeJob(n, readQueue()):
			return first, errors.New("is removed once a job on several nodes has ended on all of them")
		}
		return append(first, deletion), nil
	})
}

// beforeDeletion returns the changes that must come first, or why the node has to stay.
func beforeDeletion(n nodeRecord, queue queueView) ([]change, error) {
	use, err := queue.use()
	_, byAdministrator := n.othersReasons()
	switch idle := n.activity() == hpcclient.Idle; {
	case err != nil:
		return nil, fmt.Errorf("may be named by a job: %w", err)
	case !queue.shows(n.changedAt()):
		return nil, errors.New("may be named by a job: it is removed once the queue has been read again")
	case byAdministrator != "" && !n.failed() || use.named[n.Name]:
		return nil, errors.New("stays on record, since an administrator has drained it or a job names it")
	case n.allocatedToNothing() && n.drained() && !use.held[n.Name]:
		// Slurm refuses to delete it until it is down.
		return []change{setDown}, nil
	case n.is("DOWN", "NOT_RESPONDING") && (!idle || !n.is("DOWN")):
		// Even one that looks idle may have a suspended job.
		return []change{setDown}, nil
	case !idle || use.held[n.Name] && !n.is("DOWN"):
		// Slurm itself would delete a node whose jobs are suspended.
		return nil, errors.New("may have a job: it is removed once it is idle or dead")
	}
	return nil, nil
}

// mayBeInAMultiNodeJob has to suspect every completing job of the served partitions, since one does not list the nodes that it has left.
func (c *Client) mayBeInAMultiNodeJob(n nodeRecord, queue queueView) bool {
	use, _ := queue.use() // Its failure has stopped the removal already.
	for partition := range c.config.Partitions {
		if use.wideEndingIn[partition] {
			return true
		}
	}
	return use.wide[n.Name]
}
