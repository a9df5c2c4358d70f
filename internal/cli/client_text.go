package cli

import (
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// tint is a terminal's code for a colour, or empty for none.
type tint string

const (
	tintBold   tint = "1"
	tintDim    tint = "2"
	tintYellow tint = "33"
)

// tintedText builds output whose every line is safe for a terminal.
type tintedText struct {
	strings.Builder
	colour bool
}

func (t *tintedText) line(colour tint, text string) {
	if text = plain.Line(text); t.colour && colour != "" {
		text = "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
	}
	t.WriteString(text + "\n")
}
