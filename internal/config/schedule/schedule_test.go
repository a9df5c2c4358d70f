package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

var usual = grow.Limits{MinNodes: 1, MaxNodes: 50, MaxCores: grow.Unlimited, Spares: 2}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var berlin = must(ParseZone("Europe/Berlin"))

func between(start, end string) Window {
	return Window{Name: "warm", Start: must(ParseCron(start)), End: must(ParseCron(end)), Zone: berlin, MinNodes: new(10)}
}

func lasting(start string, duration time.Duration) Window {
	return Window{Name: "warm", Start: must(ParseCron(start)), Duration: duration, Zone: berlin, MinNodes: new(10)}
}

func inBerlin(text string) time.Time {
	return must(time.ParseInLocation("2006-01-02 15:04", text, berlin))
}

// changes asks every minute for a day, and lists the moments at which the answer changes.
func changes(w Window, from time.Time) []string {
	s := New([]Window{w})
	var seen []string
	previous := ""
	for now := from; now.Before(from.Add(24 * time.Hour)); now = now.Add(time.Minute) {
		if _, name, _ := s.At(now, usual); name != previous {
			seen, previous = append(seen, now.In(berlin).Format("15:04 MST")), name
		}
	}
	return seen
}

func TestWindowOpensOnceOnBothDaylightSavingNights(t *testing.T) {
	spring, autumn := inBerlin("2026-03-28 12:00"), inBerlin("2026-10-24 12:00")
	for name, test := range map[string]struct {
		window         Window
		spring, autumn []string
	}{
		"starts in the odd hour": {between("30 2 * * *", "0 6 * * *"), []string{"03:00 CEST", "06:00 CEST"}, []string{"02:30 CEST", "06:00 CET"}},
		"by duration":            {lasting("30 2 * * *", 210*time.Minute), []string{"03:00 CEST", "06:00 CEST"}, []string{"02:30 CEST", "06:00 CET"}},
		"ends in the odd hour":   {between("0 22 * * *", "30 2 * * *"), []string{"22:00 CET", "03:00 CEST"}, []string{"22:00 CEST", "02:30 CEST"}},
		"inside the odd hour":    {between("15 2 * * *", "45 2 * * *"), nil, []string{"02:15 CEST", "02:45 CEST"}},
	} {
		if got := changes(test.window, spring); !slices.Equal(got, test.spring) {
			t.Errorf("%s, in spring: changes at %v, want %v", name, got, test.spring)
		}
		if got := changes(test.window, autumn); !slices.Equal(got, test.autumn) {
			t.Errorf("%s, in autumn: changes at %v, want %v", name, got, test.autumn)
		}
	}
}

func TestEachAnswerFollowsFromTheTimeAlone(t *testing.T) {
	weekdays := between("30 6 * * MON-FRI", "10 22 * * *")
	saturday := between("0 0 * * SAT", "0 0 * * *")
	leapDay := lasting("0 0 29 2 *", 24*time.Hour)
	for _, test := range []struct {
		window     Window
		now, until string
		open       bool
	}{
		{weekdays, "2026-06-05 06:29", "2026-06-05 06:30", false},
		{weekdays, "2026-06-05 06:30", "2026-06-05 22:10", true},
		{weekdays, "2026-06-05 22:10", "2026-06-08 06:30", false},
		{weekdays, "2026-06-06 12:00", "2026-06-08 06:30", false}, // A Saturday.
		{saturday, "2026-06-06 00:00", "2026-06-07 00:00", true},
		{saturday, "2026-06-07 00:00", "2026-06-13 00:00", false},
		{leapDay, "2028-02-29 23:59", "2028-03-01 00:00", true},
		{leapDay, "2028-03-01 00:00", "2032-02-29 00:00", false},
	} {
		// A new schedule each time, as after a restart.
		limits, name, until := New([]Window{test.window}).At(inBerlin(test.now), usual)
		want := usual
		if test.open {
			want.MinNodes = 10
		}
		if limits != want || (name != "") != test.open || !until.Equal(inBerlin(test.until)) {
			t.Errorf("%v at %s: got %+v by %q until %v", test.window.Start, test.now, limits, name, until)
		}
	}
}

func TestLaterWindowWinsForTheLimitsItSets(t *testing.T) {
	day, lunch, unseen := between("0 8 * * *", "0 18 * * *"), between("0 12 * * *", "0 13 * * *"), between("0 9 * * *", "0 17 * * *")
	unseen.Name = "overridden"
	day.Name, day.MaxNodes = "day", new(30)
	lunch.Name, lunch.MinNodes, lunch.MaxNodes, lunch.MaxCores, lunch.Spares = "lunch", nil, new(0), new(8), new(0)

	limits, name, until := New([]Window{unseen, day, lunch}).At(inBerlin("2026-06-05 12:30"), usual)
	if limits != (grow.Limits{MinNodes: 10, MaxCores: 8}) || name != "day, lunch" || !until.Equal(inBerlin("2026-06-05 13:00")) {
		t.Errorf("got %+v by %q until %v", limits, name, until)
	}
}

func TestCacheIsFreeAndNeverStale(t *testing.T) {
	s, noon := New([]Window{between("0 8 * * *", "0 18 * * *")}), inBerlin("2026-06-05 12:00")
	s.At(noon, usual)
	if allocations := testing.AllocsPerRun(10, func() { s.At(noon.Add(time.Hour), usual) }); allocations > 0 {
		t.Errorf("a repeated question makes %v allocations", allocations)
	}
	if limits, _, _ := s.At(noon, grow.Limits{MaxNodes: 7}); limits.MaxNodes != 7 {
		t.Errorf("other usual limits give %+v", limits)
	}
	if _, name, _ := s.At(noon.Add(-5*time.Hour), grow.Limits{MaxNodes: 7}); name != "" {
		t.Error("the window is open at 07:00, after the clock was set back")
	}
}

func TestUpcoming(t *testing.T) {
	always := lasting("@daily", 24*time.Hour)
	always.Name = "always"
	// Each hour's opening runs into the next.
	mornings := lasting("0 8-11 * * MON-FRI", time.Hour)
	got := New([]Window{mornings, always}).Upcoming(inBerlin("2026-06-05 09:00"), 2)
	want := []Opening{
		{Window: "warm", Until: inBerlin("2026-06-05 12:00")},
		{Window: "always"},
		{"warm", inBerlin("2026-06-08 08:00"), inBerlin("2026-06-08 12:00")},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestParseCronRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"": "five fields", "0 30 6 * * *": "five fields", "06:30": `write "30 6 * * *"`, "@every 1h": "restart",
		"0 0 30 2 *": "never comes", ", * * * *": "never comes", "0 0 * * 6-7": "Sunday as 0", "61 * * * *": "above maximum",
		"TZ=UTC": "time_zone", "CRON_TZ=UTC 0 0 * * *": "time_zone", "@reboot": "not a cron expression",
	} {
		if _, err := ParseCron(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", text, err, want)
		}
	}
}

func TestParseZoneRefuses(t *testing.T) {
	for _, name := range []string{"Europe/Berlim", "W. Europe Standard Time", "+01:00", "Europe", ""} {
		if _, err := ParseZone(name); err == nil || !strings.Contains(err.Error(), "IANA") {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func BenchmarkAt(b *testing.B) {
	s, noon := New([]Window{between("30 6 * * MON-FRI", "10 22 * * *")}), inBerlin("2026-06-05 12:00")
	for b.Loop() {
		s.At(noon, usual)
	}
}
