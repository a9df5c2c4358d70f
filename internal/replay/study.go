package replay

import "slices"

// Study is all that one command found out, ready to be written.
type Study struct {
	// Name is the trace's. It is outside text.
	Name     string
	Scenario *Scenario
	// Given is the result of the pool's own settings.
	Given *Result
	// Sweep is nil if there was none.
	Sweep  *Sweep
	Budget Budget
	// OwnKeys are those that the pool sets in the file, where they win over flags.
	OwnKeys []string
}

// Recommended is nil without a budget, or if no setting meets it with all the work done.
func (s *Study) Recommended() *Result {
	if s.Sweep == nil || len(s.Scenario.lostWork()) > 0 {
		return nil
	}
	return s.Sweep.Recommend(s.Budget)
}

// OverBudget reports whether there is a budget that no setting meets.
func (s *Study) OverBudget() bool { return s.Budget.IsSet() && s.Recommended() == nil }

// Trial is one setting of a sweep, as the JSON and the report list it.
type Trial struct {
	IdleTimeout float64 `json:"idle_timeout_seconds"`
	Spares      int     `json:"spare_nodes"`
	Flags       string  `json:"flags"`
	Unbeaten    bool    `json:"unbeaten"`
	*Result
	Given, Recommended bool `json:"-"`
}

// Trial places a result in the sweep.
func (s *Study) Trial(r *Result) Trial {
	return Trial{
		IdleTimeout: r.Settings.IdleTimeout.Seconds(), Spares: r.Settings.Spares, Flags: r.Settings.Flags(), Result: r,
		Unbeaten: slices.Contains(s.Sweep.Frontier, r), Given: r == s.Given, Recommended: r == s.Recommended(),
	}
}
