package explain

import (
	"cmp"
	"strings"

	"github.com/agnivade/levenshtein"
)

// suggestion asks after the known name that is fewest slips of the hand away, or else
// the first that begins so. With neither, it is empty.
func suggestion(name string, known []string) string {
	const longestName = 63
	typed, _, _ := strings.Cut(strings.ToLower(name), ".")
	if len(typed) > longestName {
		return ""
	}
	// Two swapped letters count as two slips.
	best, begun, fewest := "", "", min(len(typed), 3+len(typed)/12, 4)
	for _, candidate := range known {
		short, _, _ := strings.Cut(candidate, ".")
		if differInNumber(typed, short) {
			continue
		}
		short = strings.ToLower(short)
		if count := levenshtein.ComputeDistance(typed, short); count < fewest {
			best, fewest = candidate, count
		}
		if begun == "" && len(typed) >= 2 && strings.HasPrefix(short, typed) {
			begun = candidate
		}
	}
	if best = cmp.Or(best, begun); best == "" {
		return ""
	}
	return "did you mean " + best + "?"
}

// differInNumber tells cn06 from cn01, which is no slip but another machine, and must not be proposed for a drain.
func differInNumber(a, b string) bool {
	inA, a := nextNumber(a)
	inB, b := nextNumber(b)
	if inA == "" || inB == "" {
		return false
	}
	for inA == inB && inA != "" {
		inA, a = nextNumber(a)
		inB, b = nextNumber(b)
	}
	return inA != inB
}

// nextNumber leaves out leading zeros. The number is empty if there is none.
func nextNumber(text string) (number, rest string) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r < '1' || r > '9' })
	rest = strings.TrimLeftFunc(text, func(r rune) bool { return '0' <= r && r <= '9' })
	return text[:len(text)-len(rest)], rest
}
