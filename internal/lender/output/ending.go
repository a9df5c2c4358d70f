package output

import (
	"strings"

	"github.com/hpcpool/hpcpool/grow"
)

// Window is how much of a stream's end is worth reading. It leaves room for lines that are dropped or hidden.
const Window = 16 << 10

// Ending fits the ends of two streams into [grow.LongestOutput]. Each is sure of half,
// and stderr comes last, since the last line is taken for the cause.
func Ending(stdout, stderr string) string {
	if stdout != "" && stderr != "" && !strings.HasSuffix(stdout, "\n") {
		stdout += "\n"
	}
	stderr = Last(stderr, max(grow.LongestOutput/2, grow.LongestOutput-len(stdout)))
	return Last(stdout, grow.LongestOutput-len(stderr)) + stderr
}

// Last keeps less than limit bytes. Text that fills the limit may have been cut already, so it
// loses the start of its first line: that could be the rest of a secret, too little to recognise.
func Last(text string, limit int) string {
	const mostDropped = 256
	if len(text) < limit {
		return text
	}
	text = text[len(text)-limit:]
	if _, rest, found := strings.Cut(text, "\n"); found && len(text)-len(rest) <= mostDropped {
		return rest
	}
	return text[min(mostDropped, len(text)):]
}
