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
	// firstJob is where this table's listings begin.
	firstJob int

	contents []content
	// anyFit is set once a row has had as many fields as the header.
	anyFit   bool
	longRows []longRow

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
	listing
	cells [idColumn]string
}

// readTable reads up to the end or to a different header, which it returns.
func (r *reader) readTable(h *header) (next *header, err error) {
	if err := h.checkDistinct(); err != nil {
		return nil, fmt.Errorf("line %d: %w", r.lines.number, err)
	}
	t := &table{
		reader: r, header: h, firstJob: len(r.listings), contents: make([]content, len(h.names)),
		sacct:     h.hasSacctID() && h.hasSacctCores(),
		dateOrder: newConvention("--date-order", string(r.options.DateOrder), "dmy", "mdy", "ymd"),
		decimal:   newConvention("--decimal", string(r.options.Decimal), "point", "comma"),
	}
	r.origin = 0
	for _, name := range h.used() {
		if !slices.Contains(r.trace.Columns, name) {
			r.trace.Columns = append(r.trace.Columns, name)
		}
	}
	t.chooseUnits()

	for next == nil && r.lines.next() {
		if next, err = t.readLine(); err != nil {
			return nil, err
		}
	}
	return next, t.finish()
}

// finish reads the rows that waited for the others.
func (t *table) finish() error {
	for _, long := range t.longRows {
		fields, err := t.refit(long)
		if err == nil {
			err = t.readRow(long.listing, fields)
		}
		if err != nil {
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

func (t *table) jobs() []listing { return t.listings[t.firstJob:] }

func (t *table) chooseUnits() {
	t.units[submitColumn] = cmp.Or(t.options.SubmitUnit, t.units[submitColumn])
	for _, moment := range []role{startColumn, endColumn, eligibleColumn} {
		t.units[moment] = cmp.Or(t.units[moment], t.units[submitColumn])
	}
	t.units[runColumn] = cmp.Or(t.options.RunUnit, t.units[runColumn])
	if t.sacct {
		t.units[runColumn] = cmp.Or(t.units[runColumn], Unit(time.Second))
	}
	if t.isNamed(limitColumn, "TimelimitRaw") {
		t.units[limitColumn] = Unit(time.Minute)
	}
	t.units[limitColumn] = cmp.Or(t.units[limitColumn], t.units[runColumn])
}

// readLine returns the line as a header if it begins a different table.
func (t *table) readLine() (*header, error) {
	text, place := t.lines.text, listing{Job: Job{Line: int32(t.lines.number)}, export: t.export}
	if ruler := readRuler(text); t.separator == spaces && len(ruler) == len(t.names) {
		t.ruler = ruler
		return nil, nil
	}
	switch h, err := t.headerIn(text); {
	case err != nil:
		return nil, err
	case h != nil:
		if t.export++; h.separator == t.separator && slices.Equal(h.names, t.names) {
			return nil, nil
		}
		return h, nil
	}
	fields, err := t.fields()
	if err != nil || fields != nil && !slices.ContainsFunc(fields, filled) {
		return nil, err
	}
	if err := t.countRow(); err != nil {
		return nil, err
	}
	switch {
	case len(fields) > len(t.names):
		t.longRows = append(t.longRows, longRow{place, fields})
		return nil, nil
	case len(fields) == len(t.names):
		t.noteContents(fields)
	}
	return nil, t.readRow(place, fields)
}

// readRow takes nil for a row that does not fit the columns.
func (t *table) readRow(place listing, fields []string) error {
	next, line := row{place, t.cells(fields)}, int(place.Line)
	// An id that sacct cut short may be that of many jobs.
	if id := t.cell(fields, idColumn); !isBlank(id) && !strings.HasSuffix(id, "+") {
		next.id, next.unique = fingerprint(id, t.cell(fields, clusterColumn)), t.sacct
	}

	switch {
	case fields == nil:
		t.trace.Skipped.Add(badFields, line)
	case t.isStep(fields):
		t.trace.Skipped.Add(jobStep, line)
	case t.isSummary(fields):
		t.trace.Skipped.Add(summaryRow, line)
	case t.readUnits(next):
	default:
		err := t.take(next)
		if !errors.As(err, new(undecidedError)) {
			return err
		}
		t.postpone(next)
	}
	return nil
}

func (t *table) cells(fields []string) (cells [idColumn]string) {
	for r := range cells {
		cells[r] = t.cell(fields, role(r))
	}
	if t.has(dayColumn) && onlyTimeOfDay.MatchString(cells[submitColumn]) {
		cells[submitColumn] = t.cell(fields, dayColumn) + " " + cells[submitColumn]
	}
	return cells
}

// postpone copies the cells, which would otherwise keep their whole line in memory.
func (t *table) postpone(r row) {
	for i, cell := range r.cells {
		r.cells[i] = strings.Clone(cell)
	}
	t.undecided = append(t.undecided, r)
}

// fields reads the row that starts at the present line. It returns nil for one that cannot fit the columns.
func (t *table) fields() ([]string, error) {
	text, first := t.lines.text, t.lines.number
	if fields := t.ruler.cut(text); len(fields) > 0 {
		return fields, nil
	}
	fields, open := t.split(text)
	switch {
	case t.separator == spaces && len(fields) != len(t.names):
		return nil, nil
	case t.isUnquoted() && t.sacct && t.isShort(fields):
		return t.joinBrokenRow(), nil
	}
	// sacct quotes nothing, so a quote in its output is part of a name.
	for open && !t.isUnquoted() {
		if len(text) > maxLineLength || t.lines.number-first >= maxRowLines || !t.lines.next() {
			return nil, fmt.Errorf("line %d: a quote is never closed: close or remove it", first)
		}
		text += "\n" + t.lines.text
		fields, open = t.split(text)
	}
	return fields, nil
}

// isShort is false of a line with no separator, such as a title.
func (t *table) isShort(fields []string) bool {
	return len(fields) > 1 && len(fields) < len(t.names) && slices.ContainsFunc(t.names[len(fields):], filled)
}

// joinBrokenRow reads on where a comment or a command of sacct's holds line ends.
func (t *table) joinBrokenRow() []string {
	first, fields := t.lines.number, strings.Split(t.lines.text, string(t.separator))
	for t.isShort(fields) {
		if t.lines.number-first >= maxRowLines || !t.lines.next() {
			return nil
		}
		more := strings.Split(t.lines.text, string(t.separator))
		// A whole row follows one that was cut off.
		if t.lines.again = len(more) >= len(t.names); t.lines.again {
			return nil
		}
		fields[len(fields)-1] += "\n" + more[0]
		fields = append(fields, more[1:]...)
	}
	return visible(fields)
}

func (t *table) cell(fields []string, r role) string {
	if i := t.at[r]; i >= 0 && i < len(fields) {
		return fields[i]
	}
	return ""
}
