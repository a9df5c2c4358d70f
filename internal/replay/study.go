package replay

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
