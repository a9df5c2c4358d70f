package trace

import (
	"fmt"
	"slices"
	"strings"
)

// This file mends rows with more fields than the header. sacct quotes nothing,
// so a job's name, constraints, comment or command may hold the separator.

// content is what a column's cells have been, in the rows that fit the header.
type content struct{ figures, dates, text bool }

// longRow waits until the other rows have shown what each column holds.
type longRow struct {
	listing
	fields []string
}

// isFigure is true of numbers, lengths and ISO dates.
func isFigure(cell string) bool {
	return hasDigit(cell) && strings.Trim(cell, "0123456789+-:.,/ TZ") == ""
}

func isDate(figure string) bool { return strings.Count(figure, "-")+strings.Count(figure, "/") > 1 }

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

func isBlank(cell string) bool {
	return slices.ContainsFunc(blanks, func(blank string) bool { return strings.EqualFold(blank, cell) })
}

func filled(field string) bool { return field != "" }

func (t *table) noteContents(fields []string) {
	t.anyFit = true
	for i, field := range fields {
		switch c := &t.contents[i]; {
		case c.text:
		case isFigure(field):
			c.figures, c.dates = true, c.dates || isDate(field)
		case !isBlank(field):
			c.text = true
		}
	}
}

// isPadded reports whether the surplus is a separator that every row ends with, and the header does not.
func (t *table) isPadded(fields []string) bool {
	return !t.anyFit && !t.isUnquoted() && !slices.ContainsFunc(fields[len(t.names):], filled)
}

// refit returns the row's fields by column, or nil if there is no way to fit them.
func (t *table) refit(r longRow) ([]string, error) {
	if t.isPadded(r.fields) {
		return r.fields[:len(t.names)], nil
	}
	ways := t.fittings(r.fields, t.contents)
	if len(ways) == 0 {
		// A column of names may have held only numbers so far.
		contents := slices.Clone(t.contents)
		for column := range contents {
			contents[column].text = contents[column].text || !t.isValue(column)
		}
		ways = t.fittings(r.fields, contents)
	}
	switch len(ways) {
	case 0:
		return nil, nil
	case 1:
		return ways[0], nil
	}
	return nil, fmt.Errorf("line %d: a field holds the separator %q, and it is not clear which: quote that field, or run sacct with --delimiter='^|^'",
		r.Line, t.separator)
}

// fittings returns up to two ways to share the fields among the columns that
// give different jobs. Only a column of text can take several fields.
func (t *table) fittings(fields []string, contents []content) [][]string {
	const mostSurplus = 200
	surplus := len(fields) - len(t.names)
	if surplus > mostSurplus {
		return nil
	}
	// ways is indexed by how many surplus fields the columns so far have taken.
	ways := make([][][]string, surplus+1)
	ways[0] = [][]string{nil}
	for column := range t.names {
		next := make([][][]string, surplus+1)
		for before, starts := range ways {
			for after := before; after <= surplus && len(starts) > 0; after++ {
				pieces := fields[column+before : column+after+1]
				if !t.canHold(column, contents[column], pieces) {
					continue
				}
				for _, start := range starts {
					next[after] = t.addFitting(next[after], start, pieces)
				}
			}
		}
		ways = next
	}
	if !t.isUnquoted() {
		// Empty fields at the end may belong to no column.
		for taken := surplus - 1; taken >= 0 && fields[len(t.names)+taken] == ""; taken-- {
			for _, way := range ways[taken] {
				ways[surplus] = t.addFitting(ways[surplus], way[:len(way)-1], way[len(way)-1:])
			}
		}
	}
	return ways[surplus]
}

// addFitting extends a way by one column, and adds it unless a known one gives the same job.
func (t *table) addFitting(known [][]string, start, pieces []string) [][]string {
	if len(known) > 1 {
		return known
	}
	way := append(slices.Clip(start), strings.Join(pieces, string(t.separator)))
	if len(known) == 1 && t.cells(known[0]) == t.cells(way) {
		return known
	}
	return append(known, way)
}

func (t *table) canHold(column int, held content, pieces []string) bool {
	first := pieces[0]
	isAmount := isFigure(strings.TrimSuffix(first, "K"))
	switch r := role(slices.Index(t.at[:], column)); {
	case t.names[column] == "" && column == len(t.names)-1:
		return len(pieces) == 1 && first == ""
	case r == idColumn:
		return len(pieces) == 1
	case r == limitColumn && slices.Contains(noLimit, strings.ToLower(first)):
		return len(pieces) == 1
	case held.figures && !held.text:
		return len(pieces) == 1 && (isBlank(first) || isAmount && isDate(first) == held.dates)
	case r == coresColumn, r == nodesColumn && t.isNamed(r, "NNodes", "AllocNodes", "ReqNodes"):
		return len(pieces) == 1 && (isBlank(first) || isAmount && !isDate(first) && !strings.Contains(first, ":"))
	case r == runColumn, r == limitColumn:
		return len(pieces) == 1 && (isBlank(first) || hasDigit(first) && !isDate(first))
	case r >= 0 && r < nodesColumn:
		// sacct writes times as dates, or as Unix times.
		return len(pieces) == 1 && (isBlank(first) || hasDigit(first) && (!t.sacct || len(first) >= len("1772438400")))
	}
	// Between commas, a figure beside text may be the rest of the number before or after it.
	splitsNumber := t.separator == "," && (isFigure(first) && t.isValue(column-1) || isFigure(pieces[len(pieces)-1]) && t.isValue(column+1))
	return len(pieces) == 1 || !splitsNumber && slices.ContainsFunc(pieces, func(piece string) bool { return !isFigure(piece) })
}

// noLimit has sacct's words for a time limit that is no length.
var noLimit = []string{"unlimited", "partition_limit", "invalid"}

func (t *table) isValue(column int) bool {
	return column >= 0 && slices.Contains(t.at[:idColumn], column)
}
