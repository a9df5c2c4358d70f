package trace

import (
	"cmp"
	"regexp"
	"strings"
)

// This file knows the rows of a table that look like jobs, and are not.

// stepID matches 12.batch and 12_3.0, whole or cut short, but not PBS's 12.server.
var stepID = regexp.MustCompile(`^\d[\d_+]*\.(batch|extern|interactive|\d+|\w*\+)$`)

func (t *table) isStep(fields []string) bool {
	id, name := t.cell(fields, idColumn), t.cell(fields, nameColumn)
	switch {
	case t.hasSacctID() && !strings.HasSuffix(id, "+"), strings.Contains(id, "."):
		return stepID.MatchString(id) && (t.sacct || !strings.HasSuffix(id, ".0"))
	case !t.hasSacctCores():
		return false
	}
	// The id is missing, or was cut off before its point.
	return name == "batch" || name == "extern" || t.has(partitionColumn) && t.cell(fields, partitionColumn) == ""
}

// readUnits reports whether the row is a second line of the header, with units.
func (t *table) readUnits(r row) bool {
	unitIn := func(column role) Unit { return unitNamed(strings.ToLower(strings.Trim(r.cells[column], "()[]"))) }
	if hasDigit(r.cells[submitColumn]) || unitIn(runColumn) == 0 {
		return false
	}
	t.units[submitColumn], t.units[runColumn] = cmp.Or(unitIn(submitColumn), t.units[submitColumn]), unitIn(runColumn)
	t.chooseUnits()
	return true
}

var summaryLabel = regexp.MustCompile(`(?i)^((grand|sub)[ -]?)?(totals?|sum|average|summe|gesamt|gesamtergebnis|ergebnis):?$`)

// isSummary knows a spreadsheet's totals by their label. A row with a date is a job of that name.
func (t *table) isSummary(fields []string) bool {
	if !summaryLabel.MatchString(cmp.Or(fields...)) {
		return false
	}
	submit, err := tidy(t.cell(fields, submitColumn))
	return err != nil || summaryLabel.MatchString(submit) || withPoint.MatchString(submit) || withComma.MatchString(submit)
}
