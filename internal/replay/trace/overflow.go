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

// refit returns the row's fields by column, or nil if there is no way to fit them.
func (t *table) refit(r longRow) ([]string, error) {
	// Every row may end with a separator that the header lacks.
	if !t.anyFit && !t.isUnquoted() && !slices.ContainsFunc(r.fields[len(t.names):], filled) {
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
	first, last := pieces[0], pieces[len(pieces)-1]
	switch fits := t.formOf(column, held); {
	case fits != nil:
		return len(pieces) == 1 && (isBlank(first) || fits(first))
	case len(pieces) == 1:
		return true
	case t.separator == "," && (isFigure(first) && t.isValue(column-1) || isFigure(last) && t.isValue(column+1)):
		// The figure may be the rest of the number beside it.
		return false
	}
	return slices.ContainsFunc(pieces, func(piece string) bool { return !isFigure(piece) })
}

// formOf returns a test of the column's cells, or nil if they may be any text.
func (t *table) formOf(column int, held content) func(cell string) bool {
	isAmount := func(cell string) bool { return isFigure(strings.TrimSuffix(cell, "K")) }
	isLength := func(cell string) bool { return hasDigit(cell) && !isDate(cell) }
	switch r := role(slices.Index(t.at[:], column)); {
	case t.names[column] == "" && column == len(t.names)-1:
		return isBlank
	case r == idColumn:
		return filled
	case r == limitColumn:
		return func(cell string) bool { return isLength(cell) || slices.Contains(noLimit, strings.ToLower(cell)) }
	case held.figures && !held.text:
		return func(cell string) bool { return isAmount(cell) && isDate(cell) == held.dates }
	case r == coresColumn, r == nodesColumn && t.isNamed(r, "NNodes", "AllocNodes", "ReqNodes"):
		return func(cell string) bool { return isAmount(cell) && !strings.ContainsAny(cell, ":-/") }
	case r == runColumn:
		return isLength
	case r >= 0 && r < nodesColumn:
		// sacct writes times as dates, or as Unix times.
		return func(cell string) bool { return hasDigit(cell) && (!t.sacct || len(cell) >= len("1772438400")) }
	}
	return nil
}

// noLimit has sacct's words for a time limit that is no length.
var noLimit = []string{"unlimited", "partition_limit", "invalid"}

func (t *table) isValue(column int) bool {
	return column >= 0 && slices.Contains(t.at[:idColumn], column)
}
