package plain

import (
	"io"
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// WantsColour reports whether w is a terminal that shows colour, and NO_COLOR allows it.
func WantsColour(w io.Writer) bool {
	return IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(w.(*os.File))
}
