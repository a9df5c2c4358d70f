package replay

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/hpcpool/hpcpool/internal/replay/trace"
)

type studyJSON struct {
	*Result
	SkippedRows int         `json:"skipped_rows"`
	Skipped     trace.Skips `json:"skipped"`
	Sweep       []trialJSON `json:"sweep,omitempty"`
	BudgetMet   *bool       `json:"budget_met,omitempty"`
	Recommended *trialJSON  `json:"recommended,omitempty"`
}

type trialJSON struct {
	IdleTimeout float64 `json:"idle_timeout_seconds"`
	Spares      int     `json:"spare_nodes"`
	Flags       string  `json:"flags"`
	Unbeaten    bool    `json:"unbeaten"`
	*Result
}

// WriteJSON writes one object.
func (s *Study) WriteJSON(out io.Writer) error {
	skipped := s.Scenario.Skipped
	whole := studyJSON{Result: s.Given, SkippedRows: skipped.Rows(), Skipped: append(trace.Skips{}, skipped...)}
	if s.Sweep != nil {
		recommended := s.Recommended()
		for _, r := range s.Sweep.Results {
			trial := trialJSON{r.Settings.IdleTimeout.Seconds(), r.Settings.Spares, r.Settings.Flags(), slices.Contains(s.Sweep.Frontier, r), r}
			if whole.Sweep = append(whole.Sweep, trial); r == recommended {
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
