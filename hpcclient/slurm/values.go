package slurm

import (
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// largestCount bounds every amount, so that the product of two cannot overflow.
const largestCount = math.MaxInt32

// number is a plain number, null, or the {"set", "infinite", "number"} of later
// versions. It is 0 if it is unset or infinite, which v0.0.38 writes as -1.
type number int64

// figure is a number as later versions write it.
type figure struct {
	Set      bool    `json:"set"`
	Infinite bool    `json:"infinite"`
	Number   float64 `json:"number"`
}

func readFigure(stream *jsontext.Decoder) (figure, error) {
	f := figure{Set: true}
	var err error
	if stream.PeekKind() == '{' {
		err = json.UnmarshalDecode(stream, &f)
	} else {
		err = json.UnmarshalDecode(stream, &f.Number)
	}
	return f, err
}

func (f figure) number() number {
	if !f.Set {
		return 0
	}
	return number(min(max(f.Number, 0), 1<<53))
}

func (n *number) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	f, err := readFigure(stream)
	*n = f.number()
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

func (l *timeLimit) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	// Null is how v0.0.38 writes it.
	null := stream.PeekKind() == 'n'
	f, err := readFigure(stream)
	*l = timeLimit{f.number(), f.Infinite || null}
	return err
}

func sum(a, b int) int { return int(min(int64(a)+int64(b), largestCount)) }

func product(a, b int) int { return int(min(int64(a)*int64(b), largestCount)) }

// words is a list of names, or the string with commas that v0.0.38 has in its place.
type words []string

func (w *words) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	if stream.PeekKind() != '"' {
		return json.UnmarshalDecode(stream, (*[]string)(w))
	}
	var joined string
	err := json.UnmarshalDecode(stream, &joined)
	*w = commaList(joined)
	return err
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// has ignores case, in which versions differ.
func (w words) has(anyOf ...string) bool {
	return slices.ContainsFunc(anyOf, func(name string) bool {
		return slices.ContainsFunc(w, func(word string) bool { return strings.EqualFold(word, name) })
	})
}

// wordList is words with commas between them. It is smaller, and can be compared.
type wordList string

func (l *wordList) UnmarshalJSONFrom(stream *jsontext.Decoder) error {
	var w words
	err := w.UnmarshalJSONFrom(stream)
	*l = wordList(strings.Join(w, ","))
	return err
}

func (l wordList) has(anyOf ...string) bool {
	for word := range strings.SplitSeq(string(l), ",") {
		if words(anyOf).has(word) {
			return true
		}
	}
	return false
}

func (l wordList) hasSeveral() bool { return strings.Contains(string(l), ",") }
