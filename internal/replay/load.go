package replay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Load is how many machines the lender's owner needs over time. It repeats for ever.
type Load struct {
	// name is its trace's, and is outside text.
	name string
	// levels start at 0, and each differs from the one before.
	levels    []level
	period    time.Duration
	meanShare float64
}

// level holds from a time until the next one's.
type level struct {
	from   time.Duration
	amount int64
}

// NewLoad scales the processors in use in a trace so that their peak needs all the machines.
// It lasts from the first job's start to the last one's end.
func NewLoad(name string, history *trace.Trace, machines int) *Load {
	used := processorsInUse(history.Jobs)
	peak := slices.MaxFunc(used, func(a, b level) int { return cmp.Compare(a.amount, b.amount) }).amount
	first, last := used[0].from, len(used)-1
	l := &Load{name: name, period: used[last].from - first}
	for i, u := range used[:last] {
		// A machine that is partly needed is not free. The division goes by floats, since the product may not fit.
		need := int64(math.Ceil(float64(u.amount) * float64(machines) / float64(peak)))
		need = min(need, int64(machines))
		if i == 0 || need != l.levels[len(l.levels)-1].amount {
			l.levels = append(l.levels, level{u.from - first, need})
		}
		l.meanShare += float64(float64(need) / float64(machines) * (used[i+1].from - u.from).Seconds() / l.period.Seconds())
	}
	return l
}

// processorsInUse has one level for each time at which jobs start or end. The last is 0.
func processorsInUse(jobs []trace.Job) []level {
	changes := make([]level, 0, 2*len(jobs))
	for _, job := range jobs {
		start := job.Submit + job.Wait
		changes = append(changes, level{start, int64(job.Cores)}, level{start + job.Run, -int64(job.Cores)})
	}
	slices.SortFunc(changes, func(a, b level) int { return cmp.Compare(a.from, b.from) })
	used := changes[:1]
	for _, change := range changes[1:] {
		if last := &used[len(used)-1]; change.from == last.from {
			last.amount += change.amount
		} else {
			used = append(used, level{change.from, last.amount + change.amount})
		}
	}
	return used
}

// at returns the machines needed at a time, and when that may change. A nil load needs none.
func (l *Load) at(now time.Duration) (machines int, until time.Duration) {
	switch {
	case l == nil:
		return 0, never
	case len(l.levels) == 1:
		return int(l.levels[0].amount), never
	}
	into := now % l.period
	next, _ := slices.BinarySearchFunc(l.levels, into+1, func(v level, at time.Duration) int { return cmp.Compare(v.from, at) })
	if until = l.period; next < len(l.levels) {
		until = l.levels[next].from
	}
	return int(l.levels[next-1].amount), now - into + until
}

// checkRepeats refuses a load so brief that following it would take hours, as one in the wrong unit is.
func (l *Load) checkRepeats(jobs []trace.Job) error {
	const mostChanges = 50_000_000
	var span time.Duration
	for _, job := range jobs {
		span = max(span, job.Submit+job.Run)
	}
	if repeats := max(span, units.Day) / l.period; len(l.levels) > 1 && int64(repeats) > mostChanges/int64(len(l.levels)) {
		return fmt.Errorf("--lender-trace covers only %s, and repeating it would pass the limit of %s changes: give a longer trace",
			units.FormatDuration(l.period), whole(mostChanges))
	}
	return nil
}
