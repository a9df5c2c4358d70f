package cli

import (
	"strings"

	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// colouredText builds output whose every line is safe for a terminal.
type colouredText struct {
	strings.Builder
	colour bool
}

func (t *colouredText) line(colour plain.Colour, text string) {
	if !t.colour {
		colour = nil
	}
	t.WriteString(colour.Paint(plain.Line(text)) + "\n")
}
