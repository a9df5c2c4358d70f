package explain

import (
	"cmp"
	"slices"
	"strings"
)

// suggestion asks after the known name that is fewest slips of the hand away, or else
// the first that begins so. With neither, it is empty.
func suggestion(name string, known []string) string {
	const longestName = 63
	typed, _, _ := strings.Cut(strings.ToLower(name), ".")
	if len(typed) > longestName {
		return ""
	}
	best, begun, fewest := "", "", min(2+len(typed)/6, 4)
	var slips slipCounter
	for _, candidate := range known {
		short, _, _ := strings.Cut(candidate, ".")
		if differInNumber(typed, short) {
			continue
		}
		short = strings.ToLower(short)
		if count := slips.count(typed, short, fewest); count < fewest {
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

// slipCounter keeps its table from one name to the next.
type slipCounter struct{ cost []int }

// count is the edit distance, with two swapped letters as one slip. It stops at enough.
func (s *slipCounter) count(a, b string, enough int) int {
	width := len(b) + 1
	s.cost = slices.Grow(s.cost[:0], (len(a)+1)*width)
	cost := s.cost[:(len(a)+1)*width]
	for j := range width {
		cost[j] = j
	}
	for i := 1; i <= len(a); i++ {
		cost[i*width] = i
		for j := 1; j < width; j++ {
			at := i*width + j
			cost[at] = 1 + min(cost[at-1], cost[at-width], cost[at-width-1])
			if a[i-1] == b[j-1] {
				cost[at] = cost[at-width-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cost[at] = min(cost[at], 1+cost[at-2*width-2])
			}
		}
		if slices.Min(cost[i*width:][:width]) >= enough {
			return enough
		}
	}
	return cost[len(cost)-1]
}
