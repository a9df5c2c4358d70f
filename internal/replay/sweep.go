package replay

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// mostSettings bounds a sweep.
const mostSettings = 1000

// Grid lists the values to try. An empty list stands for the default one.
type Grid struct {
	IdleTimeouts []time.Duration
	Spares       []int
	// KeepWarms has 0 for none.
	KeepWarms []time.Duration
}

// Check finds the faults that show without a trace.
func (g Grid) Check() error {
	switch {
	case slices.ContainsFunc(g.IdleTimeouts, func(d time.Duration) bool { return d < time.Second || d > year }):
		return fmt.Errorf("--sweep-idle-timeouts takes times from 1s to %dd", year/(24*time.Hour))
	case slices.ContainsFunc(g.Spares, func(spares int) bool { return spares < 0 || spares > maxNodes }):
		return fmt.Errorf("--sweep-spare-nodes takes numbers from 0 to %d", maxNodes)
	case slices.ContainsFunc(g.KeepWarms, func(d time.Duration) bool { return d > year }):
		return fmt.Errorf("--sweep-keep-warm takes none, and times up to %dd", year/(24*time.Hour))
	case len(g.settings(maxNodes)) > mostSettings:
		return fmt.Errorf("the sweep has more than the limit of %d settings: list fewer values", mostSettings)
	}
	return nil
}

// WithKeepWarm fills in the default times. Without an owner, keep-warm is only a longer idle timeout, and is not varied.
func (g Grid) WithKeepWarm(given time.Duration, hasOwner bool) Grid {
	switch {
	case len(g.KeepWarms) > 0:
	case hasOwner:
		g.KeepWarms = []time.Duration{0, cmp.Or(given, 4*time.Hour)}
	default:
		g.KeepWarms = []time.Duration{given}
	}
	return g
}

// settings scales the default spares to the pool's size.
func (g Grid) settings(peakNodes int) []Settings {
	if len(g.IdleTimeouts) == 0 {
		g.IdleTimeouts = []time.Duration{time.Minute, 3 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour}
	}
	if len(g.Spares) == 0 {
		g.Spares = []int{0, (peakNodes + 31) / 32, (peakNodes + 15) / 16, (peakNodes + 7) / 8, (peakNodes + 3) / 4}
	}
	if len(g.KeepWarms) == 0 {
		g.KeepWarms = []time.Duration{0}
	}
	var all []Settings
	for _, timeout := range g.IdleTimeouts {
		for _, spares := range g.Spares {
			for _, keepWarm := range g.KeepWarms {
				all = append(all, Settings{timeout, spares, keepWarm}.effective())
			}
		}
	}
	slices.SortFunc(all, bySettings)
	return slices.Compact(all)
}

func bySettings(a, b Settings) int {
	return cmp.Or(cmp.Compare(a.IdleTimeout, b.IdleTimeout), cmp.Compare(a.Spares, b.Spares), cmp.Compare(a.KeepWarm, b.KeepWarm))
}

// Sweep is the results of many settings.
type Sweep struct {
	// Results is in order of idle timeout, spares, then keep-warm.
	Results []*Result
	// Frontier has those that nothing beats on both mean wait and cost, the cheapest first.
	Frontier []*Result
}

// Sweep runs the grid on all cores, and adds the given result.
func (s *Scenario) Sweep(ctx context.Context, grid Grid, given *Result, progress func(done, of int)) (*Sweep, error) {
	todo := slices.DeleteFunc(grid.settings(given.PeakNodes), func(settings Settings) bool { return settings == given.Settings })
	results, failures := make([]*Result, len(todo)), make([]error, len(todo))
	progress(0, len(todo))

	cores, finished := make(chan struct{}, runtime.GOMAXPROCS(0)), make(chan struct{})
	for i, settings := range todo {
		go func() {
			cores <- struct{}{}
			results[i], failures[i] = s.Run(ctx, settings)
			<-cores
			finished <- struct{}{}
		}()
	}
	for done := range todo {
		<-finished
		progress(done+1, len(todo))
	}
	for i, err := range failures {
		if err != nil {
			return nil, fmt.Errorf("with %s: %w", todo[i].Flags(), err)
		}
	}

	results = append(results, given)
	slices.SortFunc(results, func(a, b *Result) int { return bySettings(a.Settings, b.Settings) })
	return newSweep(results), nil
}

// Beaten has the results that are not on the frontier.
func (s *Sweep) Beaten() []*Result {
	return slices.DeleteFunc(slices.Clone(s.Results), func(r *Result) bool { return slices.Contains(s.Frontier, r) })
}

// harmsOwner reports whether any setting does. Node-hours lacked then stand in for those held as the cost.
func (s *Sweep) harmsOwner() bool {
	return slices.ContainsFunc(s.Results, func(r *Result) bool { return r.Lacked() > 0 })
}

func newSweep(results []*Result) *Sweep {
	s := &Sweep{Results: results, Frontier: frontier(results, (*Result).held)}
	if s.harmsOwner() {
		s.Frontier = frontier(results, (*Result).Lacked)
	}
	return s
}

// frontier keeps the first of results that are equal. Killing a job saves time and nodes, so it has only those that kill the fewest.
func frontier(results []*Result, cost func(*Result) float64) []*Result {
	fewest := slices.MinFunc(results, func(a, b *Result) int { return cmp.Compare(a.KilledJobs, b.KilledJobs) }).KilledJobs
	var best []*Result
	for _, r := range slices.SortedStableFunc(slices.Values(results), by(cost, (*Result).meanWait, (*Result).held)) {
		if r.KilledJobs == fewest && (len(best) == 0 || r.MeanWait < best[len(best)-1].MeanWait) {
			best = append(best, r)
		}
	}
	return best
}

// by orders results by the first of the figures in which they differ.
func by(figures ...func(*Result) float64) func(a, b *Result) int {
	return func(a, b *Result) (order int) {
		for _, figure := range figures {
			order = cmp.Or(order, cmp.Compare(figure(a), figure(b)))
		}
		return order
	}
}

// Budget bounds the mean wait, the node-hours held, or both. Nil is no bound.
type Budget struct {
	Wait      *time.Duration
	NodeHours *float64
}

// IsSet reports whether there is any bound.
func (b Budget) IsSet() bool { return b.Wait != nil || b.NodeHours != nil }

// Recommend returns the cheapest result within a budget that bounds the wait, or else the
// quickest. What the owner lacks counts before what is held. It returns nil if none is
// within the budget and lets every job end.
func (s *Sweep) Recommend(budget Budget) *Result {
	within := slices.DeleteFunc(slices.Clone(s.Results), func(r *Result) bool {
		return r.KilledJobs > 0 || budget.Wait != nil && r.MeanWait > budget.Wait.Seconds() || budget.NodeHours != nil && r.HeldNodeHours > *budget.NodeHours
	})
	switch {
	case len(within) == 0 || !budget.IsSet():
		return nil
	case budget.Wait != nil:
		return slices.MinFunc(within, by((*Result).Lacked, (*Result).held, (*Result).meanWait))
	}
	return slices.MinFunc(within, by((*Result).meanWait, (*Result).Lacked, (*Result).held))
}
