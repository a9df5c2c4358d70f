package eventlog

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

// consoleText shows only the lines that are news to someone watching, and
// narrower than a review does: the date once a day, and the state entered.
type consoleText struct {
	columns Columns
	// figures is each pool's last summary.
	figures map[string]string
	day     string
}

// shortName is the width that the column of names starts with.
const shortName = 8

func (c *consoleText) append(line Line, out []byte) []byte {
	if !c.isNews(line) {
		return out
	}
	at := line.Time.In(c.columns.Zone)
	if day := at.Format("2006-01-02 MST"); day != c.day {
		c.day = day
		out = fmt.Appendf(out, "--- %s ---\n", day)
	}

	pool, machine := plain.Line(line.Pool), plain.Line(line.Node)
	what, why := cmp.Or(string(line.To), line.Action, string(line.Event)), line.Why()
	switch {
	case line.Event == grow.Declined && line.Count > 1:
		what = fmt.Sprint("declined ", line.Count)
	case line.Event == grow.Declined:
		// A host's full name would widen the column for good.
		why = plain.Join("; ", why, line.Host)
	case machine == "":
		machine = plain.Line(line.Host)
	}
	if line.Level == Warn {
		what = strings.ToUpper(what)
	}
	c.columns.poolWidth = widened(c.columns.poolWidth, pool, len("default"))
	c.columns.machineWidth = widened(c.columns.machineWidth, machine, shortName)

	return c.columns.paint(out, line, fmt.Sprintf("%s  %-*s  %-*s  %-*s  %s", at.Format(time.TimeOnly), c.columns.poolWidth, pool,
		c.columns.machineWidth, machine, len("provisioning"), plain.Line(what), plain.Line(plain.Join(": ", string(line.Reason), why))))
}

func (c *consoleText) isNews(line Line) bool {
	switch line.Event {
	case grow.Acted:
		return strings.HasPrefix(line.Detail, "attempt ")
	case grow.Activity:
		return false
	case grow.Declined:
		return line.Reason != grow.ReasonNotNeeded
	case Summarized:
		last := c.figures[line.Pool]
		c.figures[line.Pool] = line.Message
		return last != line.Message
	default:
		return true
	}
}
