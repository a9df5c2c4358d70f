package eventlog

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// Columns lays out a stream of lines for people. The columns for names widen
// as longer ones come by.
type Columns struct {
	Zone   *time.Location
	Colour bool

	poolWidth, machineWidth int
}

const (
	// widestName keeps one odd name from pushing all later lines aside.
	widestName = 24
	whatWidth  = len("provisioning -> draining")
	// reasonWidth fits all but a few reasons.
	reasonWidth = 18
)

// Append adds the line with its line end.
func (c *Columns) Append(out []byte, line Line) []byte {
	pool, machine := plain.Line(line.Pool), plain.Line(line.Machine())
	c.poolWidth = widened(c.poolWidth, pool, len("default"))
	c.machineWidth = widened(c.machineWidth, machine, netBIOSLength)

	return c.paint(out, line, fmt.Sprintf("%s %-4s %-*s  %-*s  %-*s  %-*s  %s", line.Time.In(c.Zone).Format(time.DateTime),
		plain.Line(strings.ToUpper(string(line.Level))), c.poolWidth, pool, c.machineWidth, machine,
		whatWidth, plain.Line(line.What()), reasonWidth, plain.Line(string(line.Reason)), plain.Line(line.Why())))
}

// netBIOSLength is the longest name of a Windows node.
const netBIOSLength = 15

func widened(width int, name string, least int) int {
	if needed := utf8.RuneCountInString(name); needed <= widestName {
		width = max(width, needed)
	}
	return max(width, least)
}

// paint adds a line's text in its colour, without the padding of empty last columns.
func (c *Columns) paint(out []byte, line Line, text string) []byte {
	var colour plain.Colour
	switch {
	case !c.Colour:
	case line.Level == Warn:
		colour = plain.Yellow
	case line.Event == grow.Cleared || line.Reason == grow.ReasonJoined:
		colour = plain.Green
	case line.Event == Summarized || line.Event == grow.Declined || line.Event == grow.Acted:
		colour = plain.Dim
	}
	out = append(append(out, colour.Paint(strings.TrimRight(text, " "))...), '\n')
	for _, quoted := range plain.Quoted(line.Output) {
		out = append(append(append(out, "    "...), quoted...), '\n')
	}
	return out
}
