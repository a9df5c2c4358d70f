package replay

import (
	"encoding/json"
	"io"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
)

type studyJSON struct {
	*Result
	SkippedRows int         `json:"skipped_rows"`
	Skipped     trace.Skips `json:"skipped"`
	Sweep       []Trial     `json:"sweep,omitempty"`
	BudgetMet   *bool       `json:"budget_met,omitempty"`
	Recommended *Trial      `json:"recommended,omitempty"`
}

// WriteJSON writes one object.
func (s *Study) WriteJSON(out io.Writer) error {
	skipped := s.Scenario.Skipped
	whole := studyJSON{Result: s.Given, SkippedRows: skipped.Rows(), Skipped: append(trace.Skips{}, skipped...)}
	if s.Sweep != nil {
		for _, r := range s.Sweep.Results {
			trial := s.Trial(r)
			if whole.Sweep = append(whole.Sweep, trial); trial.Recommended {
				whole.Recommended = &trial
			}
		}
	}
	if s.Budget.IsSet() {
		whole.BudgetMet = new(!s.OverBudget())
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(whole)
}
