package slurm

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// largestCount bounds every amount, so that the product of two cannot overflow.
const largestCount = math.MaxInt32

// number is a plain number, null, or the {"set", "infinite", "number"} of later
// versions. It is 0 if it is unset or infinite, which v0.0.38 writes as -1.
type number int64

func (n *number) UnmarshalJSON(text []byte) error {
	wrapped := struct {
		Set    bool    `json:"set"`
		Number float64 `json:"number"`
	}{Set: true}
	var err error
	if text[0] == '{' {
		err = json.Unmarshal(text, &wrapped)
	} else {
		err = json.Unmarshal(text, &wrapped.Number)
	}
	if *n = 0; wrapped.Set {
		*n = number(min(max(wrapped.Number, 0), 1<<53))
	}
	return err
}

// count reads Slurm's own 32-bit marks for "unset" and "infinite" as 0 too.
func (n number) count() int {
	if n == math.MaxUint32 || n == math.MaxUint32-1 {
		return 0
	}
	return int(min(n, largestCount))
}

// timeLimit is a job's, in minutes. Unlike other figures, it may be infinite without being unset.
type timeLimit struct {
	minutes  number
	infinite bool
}

func (l *timeLimit) UnmarshalJSON(text []byte) error {
	var wrapped struct {
		Infinite bool `json:"infinite"`
	}
	if text[0] == '{' {
		if err := json.Unmarshal(text, &wrapped); err != nil {
			return err
		}
	}
	// Null is how v0.0.38 writes it.
	l.infinite = wrapped.Infinite || string(text) == "null"
	return l.minutes.UnmarshalJSON(text)
}

func sum(a, b int) int { return int(min(int64(a)+int64(b), largestCount)) }

func product(a, b int) int { return int(min(int64(a)*int64(b), largestCount)) }

// words is a list of names, or the string with commas that v0.0.38 has in its place.
type words []string

func (w *words) UnmarshalJSON(text []byte) error {
	if text[0] != '"' {
		return json.Unmarshal(text, (*[]string)(w))
	}
	var joined string
	err := json.Unmarshal(text, &joined)
	*w = strings.FieldsFunc(joined, func(r rune) bool { return r == ',' })
	return err
}

// has ignores case, in which versions differ.
func (w words) has(anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(name string) bool {
		return slices.ContainsFunc(w, func(word string) bool { return strings.EqualFold(word, name) })
	})
}
