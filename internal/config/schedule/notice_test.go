package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func capped(name, start string, lasts, notice time.Duration, most int) Window {
	return Window{Name: name, Start: must(ParseCron(start)), Duration: lasts, Zone: berlin, Notice: notice, MaxNodes: &most}
}

// noticesFrom asks for a day, only when the schedule says to, and lists each change.
func noticesFrom(from time.Time, windows ...Window) string {
	s := New(windows)
	var changes []string
	previous := ""
	for now := from; now.Before(from.Add(24 * time.Hour)); {
		notices, until := s.Notices(now, usual)
		text := ""
		for _, n := range notices {
			text += fmt.Sprintf(" %s=%d@%s", n.Window, n.Limits.MaxNodes, n.Opens.In(berlin).Format("15:04"))
		}
		if text != previous {
			changes = append(changes, now.In(berlin).Format("15:04")+text)
		}
		now, previous = until, text
	}
	return strings.Join(changes, ", ")
}

func TestNotices(t *testing.T) {
	const hour, summer, spring = time.Hour, "2026-06-05 00:00", "2026-03-28 12:00"
	peak := capped("peak", "0 8 * * *", 2*hour, 3*hour, 5)
	fewerCores := capped("cores", "0 8 * * *", hour, hour, 0)
	fewerCores.MaxNodes, fewerCores.MaxCores = nil, new(64)
	for name, test := range map[string]struct {
		from    string
		windows []Window
		want    string
	}{
		"until it opens":          {summer, []Window{peak}, "05:00 peak=5@08:00, 08:00"},
		"after a restart":         {"2026-06-05 07:59", []Window{peak}, "07:59 peak=5@08:00, 08:00, 05:00 peak=5@08:00"},
		"of cores":                {summer, []Window{fewerCores}, "07:00 cores=50@08:00, 08:00"},
		"none asked for":          {summer, []Window{capped("peak", "0 8 * * *", hour, 0, 5)}, ""},
		"a higher maximum":        {summer, []Window{capped("more", "0 8 * * *", hour, hour, 90)}, ""},
		"overridden":              {summer, []Window{peak, capped("more", "0 8 * * *", 2*hour, 0, 90)}, ""},
		"after a lower window":    {summer, []Window{peak, capped("low", "0 4 * * *", 2*hour, 0, 1)}, "06:00 peak=5@08:00, 08:00"},
		"two at once":             {summer, []Window{peak, capped("off", "0 9 * * *", hour, 2*hour, 0)}, "05:00 peak=5@08:00, 07:00 peak=5@08:00 off=0@09:00, 08:00 off=0@09:00, 09:00"},
		"longer than the gap":     {summer, []Window{capped("peak", "0 8 * * *", 2*hour, 48*hour, 5)}, "00:00 peak=5@08:00, 08:00, 10:00 peak=5@08:00"},
		"over a skipped hour":     {spring, []Window{capped("peak", "0 4 * * *", hour, 2*hour, 5)}, "01:00 peak=5@04:00, 04:00"},
		"within the skipped hour": {spring, []Window{capped("peak", "15 2 * * *", hour/2, hour, 5)}, ""},
	} {
		if got := noticesFrom(inBerlin(test.from), test.windows...); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
