package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// firing is a cron expression that the model can match without the library.
type firing struct {
	minute   int
	hours    []int
	weekdays []int
}

func randomFiring(random *rand.Rand) firing {
	// Mostly the small hours, when clocks change.
	hours := []int{0, 1, 2, 2, 3, 23, random.IntN(24)}
	return firing{
		minute:   15 * random.IntN(4),
		hours:    []int{hours[random.IntN(len(hours))], hours[random.IntN(len(hours))]},
		weekdays: random.Perm(7)[:1+random.IntN(7)],
	}
}

func (f firing) cron() Cron {
	weekdays := ""
	for _, weekday := range f.weekdays {
		weekdays += fmt.Sprint(",", weekday)
	}
	return must(ParseCron(fmt.Sprintf("%d %d,%d * * %s", f.minute, f.hours[0], f.hours[1], weekdays[1:])))
}

func (f firing) matches(wall time.Time) bool {
	return wall.Minute() == f.minute && slices.Contains(f.hours, wall.Hour()) && slices.Contains(f.weekdays, int(wall.Weekday()))
}

// model is a daemon that never stops, and handles each minute of the wall clock once.
type model struct {
	start, end firing
	duration   time.Duration

	handled, closes time.Time
	open            bool
}

func (m *model) tick(local time.Time) {
	wall := time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), 0, 0, time.UTC)
	if m.handled.IsZero() {
		m.handled = wall
	}
	for m.handled.Before(wall) {
		m.handled = m.handled.Add(time.Minute)
		switch {
		case m.start.matches(m.handled):
			m.open, m.closes = true, m.handled.Add(m.duration)
		case m.duration == 0 && m.end.matches(m.handled), m.duration > 0 && m.handled.Equal(m.closes):
			m.open = false
		}
	}
}

func TestAgreesWithMinuteByMinuteModel(t *testing.T) {
	changeDays := []struct{ zone, day string }{
		{"Europe/Berlin", "2026-03-29"}, {"Europe/Berlin", "2026-10-25"}, {"America/New_York", "2040-11-04"},
		{"America/Santiago", "2026-04-05"}, {"America/Santiago", "2026-09-06"}, // At midnight.
		{"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"}, // By half an hour.
		{"Pacific/Apia", "2011-12-30"}, // A whole day was left out.
		{"Asia/Kathmandu", "2028-12-31"}, {"UTC", "2028-02-29"},
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		change := changeDays[int(seed)%len(changeDays)]
		zone, middle := must(ParseZone(change.zone)), must(time.Parse(time.DateOnly, change.day))
		m := model{start: randomFiring(random), end: randomFiring(random)}
		w := Window{Name: "w", Start: m.start.cron(), End: m.end.cron(), Zone: zone, MinNodes: new(10)}
		if random.IntN(2) == 0 {
			m.duration = time.Duration(1+random.IntN(1<<random.IntN(12))) * time.Minute
			w.End, w.Duration = Cron{}, m.duration
		}

		running := New([]Window{w})
		// The model gets more than a week to learn the window's state.
		for now := middle.AddDate(0, 0, -10); now.Before(middle.AddDate(0, 0, 2)); now = now.Add(time.Minute) {
			if m.tick(now.In(zone)); now.Before(middle.AddDate(0, 0, -2)) {
				continue
			}
			s := running
			if now.Minute()%20 == 0 && now.In(zone).Hour() < 4 {
				s = New([]Window{w}) // As after a restart.
			}
			asked := now.Add(time.Duration(random.Int64N(int64(time.Minute))))
			if _, name, until := s.At(asked, usual); (name != "") != m.open || !until.After(asked) {
				t.Fatalf("seed %d, from %q to %q or for %v, at %v: got %q until %v, but the model's open is %v",
					seed, w.Start, w.End, w.Duration, asked.In(zone), name, until, m.open)
			}
		}
	}
}
