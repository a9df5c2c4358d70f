// Package replay runs a job trace through the real decision core in virtual
// time, against a simulated head node and a lender that never refuses a machine that it has.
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

// maxNodes is how many machines the lender has, unless it is given fewer.
const maxNodes = 100_000

// UndatedStart is when a trace without dates starts: on a Monday, at midnight.
var UndatedStart = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// Setup is a pool's policy, and what its machines and its queue are like.
type Setup struct {
	Pool grow.Pool
	// MaxTotalNodes is the site's limit, or nil.
	MaxTotalNodes *int
	// LenderSize is how many machines the lender has, or 0 if that is not given.
	LenderSize int
	// Owner is what the lender's owner needs of those, or nil.
	Owner *Load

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
		return nil, fmt.Errorf("every job needs more than the %s or %s that the pool may hold: raise %s",
			counted(s.mostCores, "core"), counted(s.mostCores/s.CoresPerNode, "node"), s.sizeFlags())
	}
	if s.Owner != nil {
		return s, s.Owner.checkRepeats(s.jobs)
	}
	return s, nil
}

// sizeFlags lists those that bound the size of a job.
func (s Setup) sizeFlags() string {
	flags := "--max-nodes, "
	if s.MaxTotalNodes != nil {
		flags += "--max-total-nodes, "
	}
	if s.LenderSize > 0 {
		flags += "--lender-size, "
	}
	return flags + "--max-cores or --cores-per-node"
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
	case s.Pool.MaxAge > 0 && s.Pool.MaxAge <= s.BootTime:
		return errors.New("every node would be given back before it has booted: make --max-node-age longer than --boot-time")
	case max(s.BootTime, s.Pool.IdleTimeout, s.Pool.KeepWarm, s.Pool.SettleTime) > year:
		return errors.New("a replay takes no --boot-time, --idle-timeout, --keep-warm or --settle-time of more than 365d: shorten it")
	}
	return nil
}

const year = 365 * units.Day

// nodesWithin is how many machines the limits allow.
func (s Setup) nodesWithin(limits grow.Limits) int {
	most := min(limits.MaxNodes, limits.MaxCores/s.CoresPerNode, s.machines())
	if s.MaxTotalNodes != nil {
		return min(most, *s.MaxTotalNodes)
	}
	return most
}

func (s Setup) machines() int { return cmp.Or(s.LenderSize, maxNodes) }

// CheckLenderSize is for a size that was given.
func CheckLenderSize(machines int) error {
	if machines < 1 || machines > maxNodes {
		return fmt.Errorf("--lender-size must be from 1 to %d", maxNodes)
	}
	return nil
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

// Settings are those that a sweep varies.
type Settings struct {
	IdleTimeout time.Duration
	Spares      int
	KeepWarm    time.Duration
}

// Flags returns the settings as arguments of run.
func (s Settings) Flags() string {
	flags := fmt.Sprintf("--idle-timeout %s --spare-nodes %d", units.FormatDuration(s.IdleTimeout), s.Spares)
	if s.KeepWarm > 0 {
		flags += " --keep-warm " + units.FormatDuration(s.KeepWarm)
	}
	return flags
}

// effective drops a keep-warm time that changes nothing.
func (s Settings) effective() Settings {
	if s.KeepWarm <= s.IdleTimeout {
		s.KeepWarm = 0
	}
	return s
}

// Given returns the pool's own settings.
func (s Setup) Given() Settings {
	return Settings{s.Pool.IdleTimeout, s.Pool.Limits.Spares, s.Pool.KeepWarm}.effective()
}
