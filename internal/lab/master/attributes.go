package master

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

type wireAttribute struct {
	Name   string       `json:"name"`
	Type   string       `json:"type"`
	Scalar *scalarValue `json:"scalar,omitempty"`
	Ranges *rangesValue `json:"ranges,omitempty"`
	Text   *id          `json:"text,omitempty"`
}

var scalarPattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func typeAttribute(a world.Attribute) (wireAttribute, error) {
	text := strings.ReplaceAll(a.Value, " ", "")
	switch {
	case a.Name == "" || text == "" || text[0] == '{':
		return wireAttribute{}, fmt.Errorf("attribute %q:%q would abort a real agent: give a name, and a value that is not a set", a.Name, a.Value)
	case text[0] == '[':
		var spans []span
		for part := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
			var s span
			if _, err := fmt.Sscanf(part, "%d-%d", &s.Begin, &s.End); err != nil {
				return wireAttribute{}, fmt.Errorf("attribute %q: write ranges like [1-4,8-9], not %q", a.Name, a.Value)
			}
			spans = append(spans, s)
		}
		return wireAttribute{Name: a.Name, Type: "RANGES", Ranges: &rangesValue{joinSpans(spans)}}, nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && scalarPattern.MatchString(text) {
		return wireAttribute{Name: a.Name, Type: "SCALAR", Scalar: &scalarValue{world.Double(number)}}, nil
	}
	return wireAttribute{Name: a.Name, Type: "TEXT", Text: &id{text}}, nil
}
