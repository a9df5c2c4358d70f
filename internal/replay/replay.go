// Package replay runs a job trace through the real decision core in virtual
// time, against a simulated head node and a lender that always has machines.
package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// maxNodes is how many machines the lender has.
const maxNodes = 100_000

// UndatedStart is when a trace without dates starts: on a Monday, at midnight.
var UndatedStart = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// Setup is a pool's policy, and what its machines and its queue are like.
type Setup struct {
	Pool         grow.Pool
	CoresPerNode int
	// BootTime is from a launch until the node can take a job.
	BootTime time.Duration
	Backfill bool
}

// Scenario is a trace and a setup that fit together. Any goroutine may run it.
type Scenario struct {
	Setup
	// Skipped adds the jobs that are too large to the rows that the trace skipped.
	Skipped trace.Skips

	columns []string
	jobs    []trace.Job
	start   time.Time
	dated   bool
	// mostCores is the size of the largest job that the pool is known to allow.
	mostCores int
}

// New checks the setup, and leaves out the jobs that the pool could never run.
func New(history *trace.Trace, setup Setup) (*Scenario, error) {
	if err := setup.Check(); err != nil {
		return nil, err
	}
	s := &Scenario{Setup: setup, Skipped: slices.Clone(history.Skipped), columns: history.Columns, start: history.Start, dated: !history.Start.IsZero()}
	if !s.dated {
		s.start = UndatedStart
	}
	s.mostCores = s.reach(history.Jobs)

	s.jobs = make([]trace.Job, 0, len(history.Jobs))
	for _, job := range history.Jobs {
		if s.shapeOf(job).cores > s.mostCores {
			s.Skipped.Add(trace.TooLarge, int(job.Line))
		} else {
			s.jobs = append(s.jobs, job)
		}
	}
	if len(s.jobs) == 0 {
		return nil, fmt.Errorf("every job needs more than the %s or %s that the pool may hold: raise --max-nodes, --max-cores or --cores-per-node",
			counted(s.mostCores, "core"), counted(s.mostCores/s.CoresPerNode, "node"))
	}
	return s, nil
}

// lostWork lists the skipped rows that may stand for work. No budget is met without them.
func (s *Scenario) lostWork() trace.Skips {
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(skip trace.Skip) bool { return !skip.Cause.LosesWork })
}

// Check finds the faults that show without a trace.
func (s Setup) Check() error {
	const mostCoresPerNode = 10_000
	switch {
	case s.CoresPerNode < 1 || s.CoresPerNode > mostCoresPerNode:
		return fmt.Errorf("--cores-per-node must be from 1 to %d", mostCoresPerNode)
	case s.CoresPerNode < s.Pool.MinCores:
		return fmt.Errorf("the pool takes only machines of %d cores or more: raise --cores-per-node", s.Pool.MinCores)
	case s.BootTime >= s.Pool.ProvisionTimeout:
		return fmt.Errorf("every node would be given up after %s, before it has booted: make --provision-timeout longer than --boot-time",
			units.FormatDuration(s.Pool.ProvisionTimeout))
	case max(s.BootTime, s.Pool.IdleTimeout, s.Pool.SettleTime) > year:
		return errors.New("a replay takes no --boot-time, --idle-timeout or --settle-time of more than 365d: shorten it")
	}
	return nil
}

const year = 365 * units.Day

// nodesWithin is how many machines the limits allow.
func (s Setup) nodesWithin(limits grow.Limits) int {
	return min(limits.MaxNodes, limits.MaxCores/s.CoresPerNode, maxNodes)
}

// reach returns the most cores that the limits allow. It follows a schedule until
// the largest job fits, or for a year after the last submission.
func (s *Scenario) reach(jobs []trace.Job) int {
	if s.Pool.Schedule == nil {
		return s.nodesWithin(s.Pool.Limits) * s.CoresPerNode
	}
	largest := slices.MaxFunc(jobs, func(a, b trace.Job) int { return cmp.Compare(s.shapeOf(a).cores, s.shapeOf(b).cores) })
	most, end := 0, s.start.Add(jobs[len(jobs)-1].Submit+year)
	for at := s.start; !at.IsZero() && at.Before(end) && most < s.shapeOf(largest).cores; {
		var limits grow.Limits
		limits, _, at = s.Pool.Schedule.At(at, s.Pool.Limits)
		most = max(most, s.nodesWithin(limits)*s.CoresPerNode)
	}
	return most
}

// Settings are the two that a sweep varies.
type Settings struct {
	IdleTimeout time.Duration
	Spares      int
}

// Flags returns the settings as arguments of run.
func (s Settings) Flags() string {
	return fmt.Sprintf("--idle-timeout %s --spare-nodes %d", units.FormatDuration(s.IdleTimeout), s.Spares)
}

// Given returns the pool's own settings.
func (s Setup) Given() Settings { return Settings{s.Pool.IdleTimeout, s.Pool.Limits.Spares} }
