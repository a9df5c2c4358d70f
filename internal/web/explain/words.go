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
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// mostNames is how many names a sentence lists.
const mostNames = 3

// Span rounds a duration to what a person would say: 42s, 3m10s, 2h5m or 3d4h.
func Span(d time.Duration) string {
	step := time.Second
	if d >= units.Day {
		step = time.Hour
	} else if d >= 10*time.Minute {
		step = time.Minute
	}
	return units.FormatDuration(max(d, 0).Round(step))
}

// Clock writes a time in the zone of now, with the date only if it is not now's.
func Clock(t, now time.Time) string {
	if t = t.In(now.Location()); t.Format(time.DateOnly) != now.Format(time.DateOnly) {
		return t.Format("2006-01-02 15:04")
	}
	return t.Format("15:04")
}

// Amount writes a demand, or "" for none.
func Amount(a grow.Amount) string {
	text := listed(unlessZero(a.Cores, "core"), unlessZero(a.Nodes, "node"), unlessZero(a.Sockets, "socket"))
	if a.Jobs > 0 {
		return joinSome(" for ", text, units.Counted(a.Jobs, "job"))
	}
	return text
}

func unlessZero(count int, unit string) string {
	if count == 0 {
		return ""
	}
	return units.Counted(count, unit)
}

// some writes "3 idle", or "" for none.
func some(count int, what string) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", count, what)
}

func capacity(c grow.Capacity) string {
	return fmt.Sprintf("%s (%s)", units.Counted(c.Nodes, "node"), units.Counted(c.Cores, "core"))
}

func (v View) clock(t time.Time) string { return Clock(t, v.Time.In(v.Zone)) }

func (v View) ago(t time.Time) string {
	return fmt.Sprintf("%s (%s ago)", v.clock(t), Span(v.Time.Sub(t)))
}

// ahead allows for a deadline that has passed, since the core takes a second look before it acts.
func (v View) ahead(t time.Time) string {
	if !t.After(v.Time) {
		return "as soon as it can"
	}
	return fmt.Sprintf("at %s (in %s)", v.clock(t), Span(t.Sub(v.Time)))
}

func meaning(why heartbeat.Reason) string { return cmp.Or(eventlog.Meaning(why), spaced(why)) }

func spaced(why heartbeat.Reason) string { return strings.ReplaceAll(string(why), "-", " ") }

// bounded cuts outside text as the heartbeat log does.
func bounded(text string) string { return eventlog.LineOf(grow.Event{Detail: text}).Detail }

func sentence(text string) string { return strings.TrimRight(text, ". ") + "." }

func joinSome(separator string, parts ...string) string {
	return strings.Join(withoutEmpty(parts), separator)
}

func withoutEmpty(parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" })
}

// listed writes "a, b and c", without the empty parts.
func listed(parts ...string) string {
	parts = withoutEmpty(parts)
	if len(parts) == 0 {
		return ""
	}
	last := len(parts) - 1
	return joinSome(" and ", strings.Join(parts[:last], ", "), parts[last])
}

func firstFew(items []string) string {
	if len(items) > mostNames {
		items = append(slices.Clone(items[:mostNames]), fmt.Sprintf("%d more", len(items)-mostNames))
	}
	return listed(items...)
}
