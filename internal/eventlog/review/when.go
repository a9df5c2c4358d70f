package review

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Range is the time from Since up to, but not including, Until. A zero end is open.
type Range struct{ Since, Until time.Time }

func (r Range) contains(t time.Time) bool {
	return !t.Before(r.Since) && (r.Until.IsZero() || t.Before(r.Until))
}

// clip returns the part of a period that is in the range, which may end before it starts.
func (r Range) clip(from, to time.Time) (time.Time, time.Time) {
	if from.Before(r.Since) {
		from = r.Since
	}
	if !r.Until.IsZero() && to.After(r.Until) {
		to = r.Until
	}
	return from, to
}

func (r Range) hours(from, to time.Time) float64 {
	from, to = r.clip(from, to)
	return max(to.Sub(from).Hours(), 0)
}

// ParseRange reads --since and --until, either of which may be empty. A time
// without a zone is in that of now.
func ParseRange(since, until string, now time.Time) (r Range, err error) {
	if r.Since, err = parseTime(since, now); err != nil {
		return r, fmt.Errorf("--since %.60q: %w", since, err)
	}
	if r.Until, err = parseTime(until, now); err != nil {
		return r, fmt.Errorf("--until %.60q: %w", until, err)
	}
	if r.Until.IsZero() || r.Until.After(r.Since) {
		return r, nil
	}
	// At 03:30, "from 03:00 until 04:00" does not mean yesterday's 04:00.
	if _, isClock := units.ParseTime(clockLayouts, tidied(until)); isClock && r.Until.AddDate(0, 0, 1).After(now) && r.Until.Before(r.Since) {
		r.Until = r.Until.AddDate(0, 0, 1)
	}
	if !r.Until.After(r.Since) {
		return r, fmt.Errorf("--until (%s) is not after --since (%s)",
			r.Until.In(now.Location()).Format(time.DateTime), r.Since.In(now.Location()).Format(time.DateTime))
	}
	return r, nil
}

var (
	clockLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3:04:05 PM", "3PM", "3 PM"}
	localLayouts = combine([]string{"2006-1-2", "2006/1/2"}, append(combine([]string{" ", "T"}, clockLayouts), ""))
	zonedLayouts = combine(localLayouts, []string{"Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"})

	dayAndMonth = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b`)
)

func combine(heads, tails []string) (layouts []string) {
	for _, head := range heads {
		for _, tail := range tails {
			layouts = append(layouts, head+tail)
		}
	}
	return layouts
}

func tidied(text string) string { return strings.ToUpper(strings.Join(strings.Fields(text), " ")) }

func parseTime(text string, now time.Time) (time.Time, error) {
	text = tidied(text)
	if text == "" {
		return time.Time{}, nil
	}
	if t, ok := units.ParseTime(zonedLayouts, text); ok {
		return t, nil
	}
	if wall, ok := units.ParseTime(localLayouts, text); ok {
		return inZone(wall, now.Location())
	}
	if clock, ok := units.ParseTime(clockLayouts, text); ok {
		return mostRecent(clock, now)
	}
	if parts := dayAndMonth.FindStringSubmatch(text); parts != nil {
		return time.Time{}, yearFirst(parts[1], parts[2], parts[3])
	}
	if strings.ContainsAny(text, "SMHDW") {
		if ago, err := units.ParseDuration(strings.ToLower(strings.TrimPrefix(strings.TrimSuffix(text, " AGO"), "-"))); err == nil {
			return now.Add(-ago), nil
		}
	}
	return time.Time{}, errors.New(`that is no time: write it like 03:12, "2026-03-01 03:00", 2026-03-01T03:00:00Z, or 90m for 90 minutes ago`)
}

func mostRecent(clock, now time.Time) (time.Time, error) {
	wallNow := wallOf(now)
	wall := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	if wall.After(wallNow) {
		wall = wall.AddDate(0, 0, -1)
	}
	return inZone(wall, now.Location())
}

// wallOf is what the clocks show at t, as if that were UTC.
func wallOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// inZone refuses a time that the clocks showed twice or never.
func inZone(wall time.Time, zone *time.Location) (time.Time, error) {
	var found []time.Time
	for _, days := range []int{-1, 1} {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if wallOf(t).Equal(wall) && (len(found) == 0 || !t.Equal(found[0])) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return time.Time{}, fmt.Errorf("the clocks went forward and skipped %s: give a time before or after", wall.Format(time.DateTime))
	case 1:
		return found[0], nil
	}
	return time.Time{}, fmt.Errorf("the clocks went back and showed that time twice: write %s or %s",
		found[0].Format(time.RFC3339), found[1].Format(time.RFC3339))
}

// yearFirst names the dates that may have been meant.
func yearFirst(first, second, year string) error {
	if len(year) == 2 {
		year = "20" + year
	}
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(second)
	monthFirst, dayFirst := fmt.Sprintf("%s-%02d-%02d", year, a, b), fmt.Sprintf("%s-%02d-%02d", year, b, a)
	switch {
	case a > 12:
		return errors.New("write the year first: " + dayFirst)
	case b > 12 || a == b:
		return errors.New("write the year first: " + monthFirst)
	}
	return fmt.Errorf("the date is ambiguous: write %s or %s", monthFirst, dayFirst)
}
