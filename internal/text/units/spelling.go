// Package units reads and writes durations and sizes, and writes counts, as people do.
package units

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// spellings lists, for each symbol that the parsers know, the other ways to write it.
var spellings = map[string][]string{
	"ms": {"msec", "millisecond", "milliseconds"},
	"s":  {"sec", "secs", "second", "seconds"},
	"m":  {"min", "mins", "minute", "minutes"},
	"h":  {"hr", "hrs", "hour", "hours"},
	"d":  {"day", "days"},
	"w":  {"wk", "week", "weeks"},
	"b":  {"byte", "bytes"},
	"kb": {"ki"}, "mb": {"mi"}, "gb": {"gi"}, "tb": {"ti"},
}

var (
	unitWord     = regexp.MustCompile(`[\s\pZ]*\pL+[\s\pZ]*`)
	bareNumber   = regexp.MustCompile(`^\.?\d[\d.]*$`)
	decimalComma = regexp.MustCompile(`\d,\d`)
)

// inSymbols rewrites "1 Hour 30 min" as "1h30m", and refuses what neither a
// duration nor a size may be. forms is the advice, and bareMend that for a bare number, #.
func inSymbols(text, forms, bareMend string) (string, error) {
	switch text = plain.Visible(text); {
	case text == "":
		return "", fmt.Errorf("the value is empty: %s", forms)
	case text[0] == '-':
		return "", fmt.Errorf("%q is negative: %s", text, forms)
	case decimalComma.MatchString(text):
		return "", fmt.Errorf("%q is ambiguous, since a comma may mark decimals or thousands: use a point, or leave the comma out", text)
	case bareNumber.MatchString(text) && strings.Trim(text, "0.") == "":
		return "0", nil
	case bareNumber.MatchString(text):
		return "", fmt.Errorf("%q is ambiguous, since it has no unit: %s", text, strings.ReplaceAll(bareMend, "#", text))
	}
	return unitWord.ReplaceAllStringFunc(text, symbolOf), nil
}

func symbolOf(word string) string {
	word = strings.ToLower(strings.TrimSpace(word))
	for symbol, others := range spellings {
		if slices.Contains(others, word) {
			return symbol
		}
	}
	return word
}
