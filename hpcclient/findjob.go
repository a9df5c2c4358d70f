package hpcclient

import (
	"context"
	"errors"
)

// JobFinder is a [Head] that knows single jobs.
type JobFinder interface {
	// FindJob goes by the queue as Demand last read it, so that to ask costs the head nothing.
	FindJob(ctx context.Context, id string) (JobReport, error)
}

var (
	// ErrNoSuchJob is for an id that is neither waiting nor running.
	ErrNoSuchJob = errors.New("no such job")
	// ErrNoJobs is for a head that is no [JobFinder].
	ErrNoJobs = errors.New("the head does not tell of single jobs")
)

// JobReport is what the head says of a job. Parts of an array may run while others wait.
type JobReport struct {
	// RunsOn lists nodes as the head writes them.
	RunsOn []string
	// Reason is the head's own word for why it waits.
	Reason string
	// Demand is what [Head.Demand] would be if no other job waited.
	Demand map[string]Demand
}
