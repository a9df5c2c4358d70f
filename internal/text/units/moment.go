package units

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"
)

var (
	clockLayouts = []string{"15:04", "15:04:05", "3:04PM", "3:04 PM", "3:04:05 PM", "3PM", "3 PM"}
	dateLayouts  = []string{"2006-1-2", "2006/1/2"}
	localLayouts = combine(dateLayouts, append(combine([]string{" ", "T"}, clockLayouts), ""))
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

// IsTimeOfDay reports whether the text is a time without a date.
func IsTimeOfDay(text string) bool {
	_, ok := ParseTime(clockLayouts, tidied(text))
	return ok
}

// parseDate reads a time that has a date, in the zone unless it names another.
func parseDate(text string, zone *time.Location) (t time.Time, isDate bool, err error) {
	if t, ok := ParseTime(zonedLayouts, text); ok {
		return t, true, nil
	}
	if day, ok := ParseTime(dateLayouts, text); ok {
		return startOfDay(day, zone), true, nil
	}
	if wall, ok := ParseTime(localLayouts, text); ok {
		t, err = inZone(wall, zone)
		return t, true, err
	}
	if parts := dayAndMonth.FindStringSubmatch(text); parts != nil {
		return t, true, yearFirst(parts[1], parts[2], parts[3])
	}
	return t, false, nil
}

// ParsePast reads a date, the latest time of day, or how long ago. Empty text is the zero time.
func ParsePast(text string, now time.Time) (time.Time, error) {
	if text = tidied(text); text == "" {
		return time.Time{}, nil
	}
	if t, isDate, err := parseDate(text, now.Location()); isDate {
		return t, err
	}
	if clock, ok := ParseTime(clockLayouts, text); ok {
		wall := onDayOf(now, clock)
		if wall.After(wallOf(now)) {
			wall = wall.AddDate(0, 0, -1)
		}
		return inZone(wall, now.Location())
	}
	if strings.ContainsAny(text, "SMHDW") {
		if ago, err := ParseDuration(strings.ToLower(strings.TrimPrefix(strings.TrimSuffix(text, " AGO"), "-"))); err == nil {
			return now.Add(-ago), nil
		}
	}
	return time.Time{}, errors.New(`that is no time: write it like 03:12, "2026-03-01 03:00", 2026-03-01T03:00:00Z, or 90m for 90 minutes ago`)
}

// ParseAhead reads "now", a date, or the next time of day, which may follow a weekday, "today" or "tomorrow".
func ParseAhead(text string, now time.Time) (time.Time, error) {
	if text = tidied(text); text == "NOW" {
		return now, nil
	}
	if t, isDate, err := parseDate(text, now.Location()); isDate {
		return t, err
	}
	day, rest, _ := strings.Cut(strings.Replace(text, ",", "", 1), " ")
	clock, ok := ParseTime(clockLayouts, text)
	if ok {
		day = ""
	} else {
		clock, ok = ParseTime(clockLayouts, rest)
	}
	for days := 0; ok && days <= 7; days++ {
		wall := onDayOf(now, clock).AddDate(0, 0, days)
		isWeekday := day == "" || len(day) >= 3 && strings.HasPrefix(strings.ToUpper(wall.Weekday().String()), day)
		if isWeekday && wall.After(wallOf(now)) || day == "TODAY" || day == "TOMORROW" && days == 1 {
			return inZone(wall, now.Location())
		}
	}
	return time.Time{}, errors.New(`that is not a time: write 18:00, "Tue 14:00", "2027-03-01 06:00" or 2027-03-01T06:00:00Z`)
}

func onDayOf(now, clock time.Time) (wall time.Time) {
	return time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
}

// wallOf is what the clocks show at t, as if that were UTC.
func wallOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// startOfDay is a date's first moment, also where the clocks skip midnight or show it twice.
func startOfDay(day time.Time, zone *time.Location) time.Time {
	// No zone is a whole day from UTC.
	earliest, seconds := day.Add(-Day).In(zone), int(2*Day/time.Second)
	after := func(seconds int) time.Time { return earliest.Add(time.Duration(seconds) * time.Second) }
	return after(sort.Search(seconds, func(n int) bool { return !wallOf(after(n)).Before(day) }))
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
