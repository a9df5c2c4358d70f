package plain

import (
	"io"
	"os"

	"github.com/fatih/color"
	"golang.org/x/term"
)

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// WantsColour reports whether w is a terminal, and NO_COLOR and TERM allow colour.
func WantsColour(w io.Writer) bool { return IsTerminal(w) && !color.NoColor }

// Colour is how a terminal shows text. Nil leaves it as it is.
type Colour []color.Attribute

// The colours of hpcpool's output.
var (
	Bold       = Colour{color.Bold}
	Dim        = Colour{color.Faint}
	Green      = Colour{color.FgGreen}
	Yellow     = Colour{color.FgYellow}
	BoldYellow = Colour{color.Bold, color.FgYellow}
	BoldRed    = Colour{color.Bold, color.FgRed}
)

// Paint colours text wherever it goes: ask [WantsColour] first.
func (c Colour) Paint(text string) string {
	if c == nil {
		return text
	}
	pen := color.New(c...)
	pen.EnableColor()
	return pen.Sprint(text)
}
