package eventlog

import (
	"bytes"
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
	widestName  = 24
	whatWidth   = len("provisioning -> draining")
	reasonWidth = len("mesos-disconnected")

	dim, yellow, green, reset = "\x1b[2m", "\x1b[33m", "\x1b[32m", "\x1b[0m"
)

// Append adds the line with its line end.
func (c *Columns) Append(out []byte, line Line) []byte {
	pool, machine := plain.Line(line.Pool), plain.Line(line.Machine())
	c.poolWidth = widened(c.poolWidth, pool, len("default"))
	c.machineWidth = widened(c.machineWidth, machine, netBIOSLength)

	colour := c.colourOf(line)
	out = append(out, colour...)
	out = line.Time.In(c.Zone).AppendFormat(out, time.DateTime)
	out = fmt.Appendf(out, " %-4s %-*s  %-*s  %-*s  %-*s  %s",
		plain.Line(strings.ToUpper(string(line.Level))), c.poolWidth, pool, c.machineWidth, machine,
		whatWidth, plain.Line(line.What()), reasonWidth, plain.Line(string(line.Reason)), plain.Line(line.Why()))
	return endLine(out, colour)
}

// endLine drops the padding of empty last columns, and ends the colour that the line began with.
func endLine(out []byte, colour string) []byte {
	out = bytes.TrimRight(out, " ")
	if colour != "" {
		out = append(out, reset...)
	}
	return append(out, '\n')
}

// netBIOSLength is the longest name of a Windows node.
const netBIOSLength = 15

func widened(width int, name string, least int) int {
	if needed := utf8.RuneCountInString(name); needed <= widestName {
		width = max(width, needed)
	}
	return max(width, least)
}

func (c *Columns) colourOf(line Line) string {
	switch {
	case !c.Colour:
		return ""
	case line.Level == Warn:
		return yellow
	case line.Event == grow.Cleared || line.Reason == "joined":
		return green
	case line.Event == Summarized || line.Event == grow.Declined || line.Event == grow.Acted:
		return dim
	}
	return ""
}
