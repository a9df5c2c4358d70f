package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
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

	dateOrder convention
	decimal   convention
	// undecided rows wait for a later one to show how they are to be read.
	undecided []row
	// mayBeDays counts the submit times that could be a spreadsheet's day numbers.
	mayBeDays int
}

// row has a line's fields by role. A column that the table lacks is empty.
type row struct {
	line  int
	cells [idColumn]string
}

func (r *reader) readTable(h *header) error {
	t := &table{reader: r, header: h, dateOrder: newDateOrder(r.options.DateOrder), decimal: newDecimal(r.options.Decimal)}
	r.origin, r.trace.Format = 0, "csv"
	if h.isNamed(idColumn, "JobID", "JobIDRaw") && h.isNamed(coresColumn, "AllocCPUS", "NCPUS", "ReqCPUS") {
		r.trace.Format = "sacct"
	}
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
	if jobs := r.trace.Jobs; len(jobs) > 0 && t.mayBeDays >= len(jobs) {
		return fmt.Errorf("line %d: a submit time such as %g could be seconds, or a date as a spreadsheet counts them: give --submit-unit s or --submit-unit d",
			jobs[0].Line, jobs[0].Submit.Seconds())
	}
	return nil
}

func (t *table) chooseUnits() {
	t.units[submitColumn] = cmp.Or(t.options.SubmitUnit, t.units[submitColumn])
	t.units[startColumn] = cmp.Or(t.units[startColumn], t.units[submitColumn])
	t.units[endColumn] = cmp.Or(t.units[endColumn], t.units[submitColumn])
	t.units[runColumn] = cmp.Or(t.options.RunUnit, t.units[runColumn])
	if t.trace.Format == "sacct" {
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

	switch {
	case fields == nil || slices.ContainsFunc(fields[min(len(fields), len(t.names)):], filled):
		t.trace.Skipped.Add(BadFields, next.line)
	case t.isStep(fields):
		t.trace.Skipped.Add(JobStep, next.line)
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

// stepID matches 12.batch and 12_3.0, whole or cut short, but not PBS's 12.server.
var stepID = regexp.MustCompile(`^\d[\d_+]*\.(batch|extern|interactive|\d+|\w*\+)$`)

func (t *table) isStep(fields []string) bool {
	id, name := t.cell(fields, idColumn), t.cell(fields, nameColumn)
	switch {
	case t.isNamed(idColumn, "JobID", "JobIDRaw") && !strings.HasSuffix(id, "+"), strings.Contains(id, "."):
		return stepID.MatchString(id) && (t.trace.Format == "sacct" || !strings.HasSuffix(id, ".0"))
	case !t.isNamed(coresColumn, "AllocCPUS", "NCPUS", "ReqCPUS"):
		return false
	}
	// The id is missing, or was cut off before its point.
	return name == "batch" || name == "extern" || t.has(partitionColumn) && t.cell(fields, partitionColumn) == ""
}

// readUnits reports whether the row is a second line of the header, with units.
func (t *table) readUnits(r row) bool {
	unitIn := func(column role) Unit { return unitNamed(strings.ToLower(strings.Trim(r.cells[column], "()[]"))) }
	if unitIn(runColumn) == 0 {
		return false
	}
	t.units[submitColumn], t.units[runColumn] = cmp.Or(unitIn(submitColumn), t.units[submitColumn]), unitIn(runColumn)
	t.chooseUnits()
	return true
}

// take adds the row's job or skips it. Its error is about the whole table.
func (t *table) take(r row) error {
	job := Job{Line: int32(r.line)}
	submit, submitErr := t.moment(r, submitColumn)
	run, runErr := t.runTime(r)
	cores, coresErr := t.cores(r.cells[coresColumn])
	for _, err := range []error{submitErr, runErr, coresErr} {
		if err != nil && !errors.Is(err, errMissing) && !errors.Is(err, errUnreadable) {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	job.Submit, job.Run = submit, run
	// A limit only guides backfill, and sacct also writes words such as UNLIMITED.
	if limit, err := t.length(r, limitColumn); err == nil && limit > 0 {
		job.Limit = min(limit, maxSpan)
	}

	var cause Cause
	switch {
	case submitErr != nil:
		cause = causeOf(submitErr, r.cells[submitColumn], NoSubmitTime, BadSubmit)
	case runErr != nil:
		cause = causeOf(runErr, r.cells[runColumn], NoRunTime, BadRunTime)
	case run <= 0:
		cause = NoRunTime
	case run > maxSpan:
		cause = BadRunTime
	case coresErr != nil:
		cause = causeOf(coresErr, r.cells[coresColumn], NoCores, BadCores)
	default:
		cause = job.setCores(cores)
	}
	if cause == "" && t.units[submitColumn] == 0 && isSpreadsheetDay(submit.Seconds()) {
		t.mayBeDays++
	}
	t.add(job, cause)
	return nil
}

func causeOf(err error, cell string, missing, bad Cause) Cause {
	switch {
	case errors.Is(err, errMissing):
		return missing
	case strings.HasSuffix(cell, "+"):
		return CutShort
	}
	return bad
}

func (t *table) runTime(r row) (time.Duration, error) {
	if t.has(runColumn) {
		return t.length(r, runColumn)
	}
	start, startErr := t.moment(r, startColumn)
	end, endErr := t.moment(r, endColumn)
	return end - start, cmp.Or(startErr, endErr)
}
