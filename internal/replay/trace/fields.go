package trace

import (
	"bufio"
	"encoding/csv"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

type splitter struct {
	separator Separator
	// buffer spares each row's csv.Reader one of its own.
	buffer bufio.Reader
}

// split cuts a row at its separators, and reports whether it ends inside
// quotes. It takes one row, since a csv.Reader would follow an open quote without bound.
func (s *splitter) split(row string) (fields []string, open bool) {
	if s.separator == spaces {
		return visible(strings.Fields(row)), false
	}
	if comma, size := utf8.DecodeRuneInString(string(s.separator)); size == len(s.separator) && strings.Contains(row, `"`) {
		s.buffer.Reset(strings.NewReader(row + "\n"))
		reader := csv.NewReader(&s.buffer)
		reader.Comma, reader.LazyQuotes, reader.TrimLeadingSpace = comma, true, comma != '\t'
		// A quote that takes in the line end is still open, or else part of a name such as "big" run.
		if quoted, err := reader.Read(); err == nil && !strings.HasSuffix(quoted[len(quoted)-1], "\n") {
			return visible(quoted), false
		}
		open = strings.Count(row, `"`)%2 == 1
	}
	return visible(strings.Split(row, string(s.separator))), open
}

// visible drops padding, and the marks that Windows puts in dates.
func visible(fields []string) []string {
	for i, field := range fields {
		fields[i] = plain.Visible(field)
	}
	return fields
}

// ruler has the ends of a fixed-width table's columns, from the dashes under its header.
type ruler []int

var dashes = regexp.MustCompile(`-+`)

func readRuler(line string) (ends ruler) {
	if strings.Trim(line, "- ") != "" {
		return nil
	}
	for _, span := range dashes.FindAllStringIndex(line, -1) {
		ends = append(ends, span[1])
	}
	return ends
}

// cut returns nil if the row does not line up. sacct pads by bytes, but text
// that was saved again in another encoding lines up by characters.
func (r ruler) cut(row string) []string {
	if fields := cutAt(r, []byte(row), func(b []byte) string { return string(b) }); fields != nil {
		return fields
	}
	return cutAt(r, []rune(row), func(r []rune) string { return string(r) })
}

func cutAt[Char byte | rune](ends ruler, row []Char, text func([]Char) string) []string {
	fields := make([]string, len(ends))
	start := 0
	for i, end := range ends {
		end = min(end, len(row))
		if end < len(row) && row[end] != ' ' {
			return nil
		}
		fields[i], start = text(row[start:end]), end
	}
	return visible(fields)
}
