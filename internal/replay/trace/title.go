package trace

import (
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// title is a header's letters and digits. Its stem lacks a unit or a remark at the end.
type title struct {
	whole, stem string
	unit        Unit
}

var (
	camelHump = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	remarks   = []string{"utc", "local", "count", "used", "epoch", "unix"}

	// clockForms has the longest first. The unit tells how to read 1:30.
	clockForms = []struct {
		suffix string
		unit   Unit
	}{{"hhmmss", 0}, {"hhmm", Unit(time.Minute)}, {"mmss", Unit(time.Second)}}
)

func readTitle(name string) title {
	const longestTitle = 100
	name = camelHump.ReplaceAllString(norm.NFKC.String(name[:min(len(name), longestTitle)]), "$1 $2")
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	t := title{whole: strings.Join(words, "")}
	if len(words) < 2 {
		return t
	}
	last := words[len(words)-1]
	if t.unit = unitNamed(last); t.unit != 0 || slices.Contains(remarks, last) {
		if t.stem = strings.Join(words[:len(words)-1], ""); words[len(words)-2] == "in" {
			t.stem = strings.TrimSuffix(t.stem, "in")
		}
		return t
	}
	for _, form := range clockForms {
		if stem, isClock := strings.CutSuffix(t.whole, form.suffix); isClock {
			return title{t.whole, stem, form.unit}
		}
	}
	return t
}

// means reports whether the title is that name for a role. "Core hours" are not cores.
func (t title) means(name string, r role) bool {
	return t.whole == name || t.stem == name && (r != coresColumn && r != nodesColumn || t.unit == 0)
}
