package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxRowLines is how many lines a quoted field may span.
const maxRowLines = 100

// table reads the rows under a header.
type table struct {
	*reader
	*header
	ruler ruler
	sacct bool

	dateOrder convention
	decimal   convention
	// undecided rows wait for a later one to show how they are to be read.
	undecided []row
	// doubted counts, for each of submitDoubts, the jobs that give cause for it.
	doubted [len(submitDoubts)]int
	// spelledOut marks the columns in which a length was more than a bare number.
	spelledOut [idColumn]bool
}

// row has a line's fields by role. A column that the table lacks is empty.
type row struct {
	line  int
	cells [idColumn]string
}

func (r *reader) readTable(h *header) error {
	if err := h.checkDistinct(); err != nil {
		return fmt.Errorf("line %d: %w", r.lines.number, err)
	}
	t := &table{reader: r, header: h, dateOrder: newDateOrder(r.options.DateOrder), decimal: newDecimal(r.options.Decimal)}
	r.origin, r.trace.Columns = 0, h.used()
	t.sacct = h.hasSacctID() && h.hasSacctCores()
	t.chooseUnits()

	for r.lines.next() {
		if err := t.readRow(); err != nil {
			return err
		}
	}
	for _, waiting := range t.undecided {
		if err := t.take(waiting); err != nil {
			return err
		}
	}
	return t.checkDoubts()
}

func (t *table) chooseUnits() {
	t.units[submitColumn] = cmp.Or(t.options.SubmitUnit, t.units[submitColumn])
	t.units[startColumn] = cmp.Or(t.units[startColumn], t.units[submitColumn])
	t.units[endColumn] = cmp.Or(t.units[endColumn], t.units[submitColumn])
	t.units[runColumn] = cmp.Or(t.options.RunUnit, t.units[runColumn])
	if t.sacct {
		t.units[runColumn] = cmp.Or(t.units[runColumn], Unit(time.Second))
	}
	if t.isNamed(limitColumn, "TimelimitRaw") {
		t.units[limitColumn] = Unit(time.Minute)
	}
	t.units[limitColumn] = cmp.Or(t.units[limitColumn], t.units[runColumn])
}

func (t *table) readRow() error {
	if ruler := readRuler(t.lines.text); t.separator == spaces && len(ruler) == len(t.names) {
		t.ruler = ruler
		return nil
	}
	next := row{line: t.lines.number}
	fields, err := t.fields()
	filled := func(field string) bool { return field != "" }
	if err != nil || fields != nil && !slices.ContainsFunc(fields, filled) {
		return err
	}
	if err := t.countRow(); err != nil {
		return err
	}
	for r := range next.cells {
		next.cells[r] = t.cell(fields, role(r))
	}
	if t.has(dayColumn) && onlyTimeOfDay.MatchString(next.cells[submitColumn]) {
		next.cells[submitColumn] = t.cell(fields, dayColumn) + " " + next.cells[submitColumn]
	}

	switch {
	case fields == nil || slices.ContainsFunc(fields[min(len(fields), len(t.names)):], filled):
		t.trace.Skipped.Add(badFields, next.line)
	case t.isStep(fields):
		t.trace.Skipped.Add(jobStep, next.line)
	case t.isSummary(fields):
		t.trace.Skipped.Add(summaryRow, next.line)
	case t.rows == 1 && t.readUnits(next):
	default:
		if err = t.take(next); errors.As(err, new(undecidedError)) {
			t.postpone(next)
			return nil
		}
	}
	return err
}

// postpone copies the cells, which would otherwise keep their whole line in memory.
func (t *table) postpone(r row) {
	for i, cell := range r.cells {
		r.cells[i] = strings.Clone(cell)
	}
	t.undecided = append(t.undecided, r)
}

// fields returns nil for a row that does not fit the columns.
func (t *table) fields() ([]string, error) {
	text, first := t.lines.text, t.lines.number
	if fields := t.ruler.cut(text); len(fields) > 0 {
		return fields, nil
	}
	fields, open := splitFields(text, t.separator)
	if t.separator == spaces && len(fields) != len(t.names) {
		return nil, nil
	}
	// sacct quotes nothing, so a quote in its output is part of a name.
	for open && t.separator != "|" {
		if len(text) > maxLineLength || t.lines.number-first >= maxRowLines || !t.lines.next() {
			return nil, fmt.Errorf("line %d: a quote is never closed: close or remove it", first)
		}
		text += "\n" + t.lines.text
		fields, open = splitFields(text, t.separator)
	}
	return fields, nil
}

func (t *table) cell(fields []string, r role) string {
	if i := t.at[r]; i >= 0 && i < len(fields) {
		return fields[i]
	}
	return ""
}
