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
	if s.Sweep == nil || len(s.Scenario.Skipped.LostWork()) > 0 {
		return nil
	}
	return s.Sweep.Recommend(s.Budget)
}

// OverBudget reports whether there is a budget that no setting meets.
func (s *Study) OverBudget() bool { return s.Budget.IsSet() && s.Recommended() == nil }

// KeepsWarm reports whether any setting that was tried does.
func (s *Study) KeepsWarm() bool {
	keeps := func(r *Result) bool { return r.Settings.KeepWarm > 0 }
	return keeps(s.Given) || s.Sweep != nil && slices.ContainsFunc(s.Sweep.Results, keeps)
}

// Criteria names what the frontier goes by.
func (s *Study) Criteria() string {
	if s.Sweep.harmsOwner() {
		return "both mean wait and node-hours lacked"
	}
	return "both mean wait and node-hours held"
}

// Trial is one setting of a sweep, as the JSON and the report list it.
type Trial struct {
	IdleTimeout float64 `json:"idle_timeout_seconds"`
	Spares      int     `json:"spare_nodes"`
	KeepWarm    float64 `json:"keep_warm_seconds"`
	Flags       string  `json:"flags"`
	Unbeaten    bool    `json:"unbeaten"`
	*Result
	Cells              []string `json:"-"`
	Given, Recommended bool     `json:"-"`
}

// Trial places a result in the sweep.
func (s *Study) Trial(r *Result) Trial {
	return Trial{
		IdleTimeout: r.Settings.IdleTimeout.Seconds(), Spares: r.Settings.Spares, KeepWarm: r.Settings.KeepWarm.Seconds(),
		Flags: r.Settings.Flags(), Result: r, Cells: s.Cells(r),
		Unbeaten: slices.Contains(s.Sweep.Frontier, r), Given: r == s.Given, Recommended: r == s.Recommended(),
	}
}
