package replay

import (
	"slices"
	"strconv"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// column is one of a sweep's table, which is the same in the text and the report.
type column struct {
	heading string
	shown   bool
	cell    func(*Result) string
}

func (s *Study) columns() []column {
	keepWarm := func(r *Result) string {
		if r.Settings.KeepWarm == 0 {
			return "none"
		}
		return units.FormatDuration(r.Settings.KeepWarm)
	}
	return slices.DeleteFunc([]column{
		{"Idle timeout", true, func(r *Result) string { return units.FormatDuration(r.Settings.IdleTimeout) }},
		{"Keep warm", s.KeepsWarm(), keepWarm},
		{"Spares", true, func(r *Result) string { return strconv.Itoa(r.Settings.Spares) }},
		{"Mean wait", true, func(r *Result) string { return wait(r.MeanWait) }},
		{"95th percentile", true, func(r *Result) string { return wait(r.P95Wait) }},
		{"Node-hours", true, func(r *Result) string { return hours(r.HeldNodeHours) }},
		{"Over busy", true, overhead},
		{"Lacked", s.Scenario.Owner != nil, func(r *Result) string { return hours(r.Lacked()) }},
		{"Launches", true, func(r *Result) string { return whole(r.Launches) }},
	}, func(c column) bool { return !c.shown })
}

// Headings are those of a sweep's table.
func (s *Study) Headings() (headings []string) {
	for _, c := range s.columns() {
		headings = append(headings, c.heading)
	}
	return headings
}

// Cells are a result's row in that table.
func (s *Study) Cells(r *Result) (cells []string) {
	for _, c := range s.columns() {
		cells = append(cells, c.cell(r))
	}
	return cells
}
