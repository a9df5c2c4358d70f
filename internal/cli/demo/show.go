package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lab"
)

const (
	// showLimit is for a show that hangs. One on a busy machine is only slow.
	showLimit = 80 * time.Second
	// jobTime is how long both jobs run together.
	jobTime = 1500 * time.Millisecond
)

type part struct {
	pool, asks string
	job        lab.Job
	// machines is how many the job is meant to borrow.
	machines int
}

var parts = []part{
	{"general", "it needs 9 cores", lab.Job{Cores: 9}, 2},
	{"render", "it needs 1 node with a GPU", lab.Job{Nodes: 1, Group: "Render"}, 1},
}

// show takes each step once the last has been told. So the story is always the
// same, and the first job, which may run anywhere, cannot take the second's node.
type show struct {
	cluster *lab.Lab
	story   *narrator
}

func (s *show) play(ctx context.Context) (outcome string, err error) {
	ctx, cancel := context.WithTimeout(ctx, showLimit)
	defer cancel()
	if err := s.runJobs(ctx); err != nil {
		return "", fmt.Errorf("the pools did not run their jobs and shrink within %s: %w", showLimit, err)
	}
	seen := s.cluster.Snapshot()
	if len(seen.Violations) > 0 {
		return "", fmt.Errorf("the simulated cluster caught a fault: %v", seen.Violations)
	}
	return fmt.Sprintf("Borrowed %d machines and returned %d. The simulated cluster is back to %d nodes.",
		seen.Launches, seen.Launches-len(seen.LiveTasks()), len(seen.Entries)), nil
}

func (s *show) runJobs(ctx context.Context) error {
	s.story.row("TIME", "POOL", "WHO", "WHAT", "WHY")
	ids := make([]int, len(parts))
	for i, p := range parts {
		s.story.sayOfJob(p.pool, i+1, "queued", p.asks)
		ids[i] = s.cluster.Submit(p.job)
		if err := s.story.tellUntil(ctx, p.machines, heartbeat.Running); err != nil {
			return err
		}
		seen, err := s.cluster.WaitFor(ctx, func(now lab.Snapshot) bool { return now.Job(ids[i]).State == lab.JobRunning })
		if err != nil {
			return err
		}
		s.story.sayOfJob(p.pool, i+1, "runs", "on "+strings.Join(slices.Sorted(slices.Values(seen.Job(ids[i]).Nodes)), " and "))
	}

	together, cancel := context.WithTimeout(ctx, jobTime)
	defer cancel()
	s.story.tell(together)
	for i, p := range parts {
		s.story.sayOfJob(p.pool, i+1, "ends", "")
		s.cluster.Finish(ids[i])
		if err := s.story.tellUntil(ctx, p.machines, heartbeat.Closed); err != nil {
			return err
		}
	}
	return nil
}
