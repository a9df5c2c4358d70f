package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/eventlog"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// mostNames is how many names a sentence lists.
const mostNames = 3

// Clock writes a time in the zone of now, with the date only if it is not now's.
func Clock(t, now time.Time) string {
	if t = t.In(now.Location()); t.Format(time.DateOnly) != now.Format(time.DateOnly) {
		return t.Format("2006-01-02 15:04")
	}
	return t.Format("15:04")
}

// Amount writes a demand, or "" for none.
func Amount(a grow.Amount) string {
	text := listed(units.UnlessZero(a.Cores, "core"), units.UnlessZero(a.Nodes, "node"), units.UnlessZero(a.Sockets, "socket"))
	if a.Jobs > 0 {
		return plain.Join(" for ", text, units.Counted(a.Jobs, "job"))
	}
	return text
}

// some writes "3 idle", or "" for none.
func some(count int, what string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", count, what)
}

// capacity writes "2 nodes (16 cores)" and the suffix, or "" for none.
func capacity(c grow.Capacity, suffix string) string {
	if c.Nodes == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s)%s", units.Counted(c.Nodes, "node"), units.Counted(c.Cores, "core"), suffix)
}

func (v View) clock(t time.Time) string { return Clock(t, v.Time) }

func (v View) ago(t time.Time) string {
	return fmt.Sprintf("%s (%s ago)", v.clock(t), units.Span(v.Time.Sub(t)))
}

func (v View) until(t time.Time) string {
	return fmt.Sprintf("%s (for another %s)", v.clock(t), units.Span(t.Sub(v.Time)))
}

// ahead allows for a deadline that has passed, since the core takes a second look before it acts.
func (v View) ahead(t time.Time) string {
	if !t.After(v.Time) {
		return "as soon as it can"
	}
	return fmt.Sprintf("at %s (in %s)", v.clock(t), units.Span(t.Sub(v.Time)))
}

func meaning(why heartbeat.Reason) string { return cmp.Or(eventlog.Meaning(why), spaced(why)) }

func spaced(why heartbeat.Reason) string { return strings.ReplaceAll(string(why), "-", " ") }

// bounded cuts outside text as the heartbeat log does.
func bounded(text string) string { return eventlog.LineOf(grow.Event{Detail: text}).Detail }

func sentence(text string) string { return strings.TrimRight(text, ". ") + "." }

// listed writes "a, b and c", without the empty parts.
func listed(parts ...string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return ""
	}
	last := len(parts) - 1
	return plain.Join(" and ", strings.Join(parts[:last], ", "), parts[last])
}

func firstFew(items []string) string {
	if len(items) > mostNames {
		items = append(slices.Clone(items[:mostNames]), fmt.Sprintf("%d more", len(items)-mostNames))
	}
	return listed(items...)
}
