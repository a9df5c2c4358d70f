package trace

import (
	"strings"
	"unicode"
)

// splitFields cuts a row at its separators, and reports whether it ends inside
// quotes. encoding/csv has no bound on a row whose quote is never closed.
func splitFields(row string, separator Separator) (fields []string, open bool) {
	if separator == spaces {
		return strings.Fields(row), false
	}
	for more := true; more; {
		var quoted, field string
		if rest, isQuoted := strings.CutPrefix(strings.TrimLeft(row, " "), `"`); isQuoted {
			if end := closingQuote(rest); end >= 0 {
				quoted, row = rest[:end], rest[end+1:]
			} else {
				open = true
			}
		}
		field, row, more = strings.Cut(row, string(separator))
		fields = append(fields, trim(quoted+field))
	}
	return fields, open
}

// closingQuote passes over doubled quotes. It returns -1 if there is none.
func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if strings.HasPrefix(text[i:], `""`) {
			i++
		} else if text[i] == '"' {
			return i
		}
	}
	return -1
}

// trim also drops the invisible marks that Windows puts around dates.
func trim(field string) string {
	return strings.TrimFunc(field, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
}

// ruler has the ends of a fixed-width table's columns, from the dashes under its header.
type ruler []int

func readRuler(line string) ruler {
	if strings.Trim(line, "- ") != "" {
		return nil
	}
	var ends ruler
	for i := range len(line) {
		if line[i] == '-' && (i+1 == len(line) || line[i+1] == ' ') {
			ends = append(ends, i+1)
		}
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
		fields[i], start = trim(text(row[start:end])), end
	}
	return fields
}
