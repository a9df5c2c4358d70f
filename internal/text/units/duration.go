package units

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"
)

// Day and Week are fixed lengths of time, whatever the calendar does.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

const durationForms = "write it like 90s, 5m, 1h30m, 1d or 1w"

// ParseDuration reads "90s", "1h30m", "1d", "1w", "5 min" and the like.
func ParseDuration(text string) (time.Duration, error) {
	text = tidy(text)
	switch {
	case text == "":
		return 0, errors.New("the duration is empty: " + durationForms)
	case len(text) > maxLength:
		return 0, errors.New("the text is too long for a duration: " + durationForms)
	case isZero(text):
		return 0, nil
	case text[0] == '-':
		return 0, fmt.Errorf("%q is negative: %s", text, durationForms)
	case decimalComma.MatchString(text):
		return 0, fmt.Errorf("%q is ambiguous, since a comma may mark decimals or thousands: use a point, as in 1.5h, or leave the comma out", text)
	case strings.Contains(text, ":"):
		return 0, fmt.Errorf("%q is ambiguous, since it may be hours or minutes: %s", text, durationForms)
	}

	total := new(big.Int)
	previous := time.Duration(math.MaxInt64)
	for rest := text; rest != ""; {
		parts := term.FindStringSubmatch(rest)
		if parts == nil {
			return 0, fmt.Errorf("%q is not a duration: %s", text, durationForms)
		}
		number, word := parts[1], parts[2]
		rest = rest[len(parts[0]):]
		unit := timeUnit(word)
		switch {
		case word == "" && rest == "":
			return 0, fmt.Errorf("%q is ambiguous, since %s has no unit: write %[2]ss for seconds or %[2]sm for minutes", text, number)
		case word == "":
			return 0, fmt.Errorf("%q is not a duration: %s", text, durationForms)
		case word == "M":
			return 0, fmt.Errorf("%q is ambiguous, since M may be minutes or months: write m for minutes, or count in days", text)
		case unit == 0:
			return 0, fmt.Errorf("%q has the unknown unit %q: use ms, s, m, h, d or w", text, word)
		case unit >= previous:
			return 0, fmt.Errorf("%q repeats a unit or has them out of order: put the largest first, as in 1h30m", text)
		}
		previous = unit
		total.Add(total, scale(number, int64(unit)))
	}
	if !total.IsInt64() {
		return 0, fmt.Errorf("%q is more than 292 years: give a shorter time", text)
	}
	return time.Duration(total.Int64()), nil
}

func timeUnit(word string) time.Duration {
	switch strings.ToLower(word) {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs":
		return time.Microsecond
	case "ms", "msec", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "wk", "week", "weeks":
		return Week
	}
	return 0
}

// FormatDuration writes a duration that is not negative exactly, and as
// [ParseDuration] reads it: "1h30m", not "1h30m0s".
func FormatDuration(d time.Duration) string {
	if d <= 0 {
		return d.String()
	}
	var text strings.Builder
	for _, word := range []string{"w", "d", "h", "m", "s", "ms", "us", "ns"} {
		if unit := timeUnit(word); d >= unit {
			fmt.Fprintf(&text, "%d%s", d/unit, word)
			d %= unit
		}
	}
	return text.String()
}

// Span rounds a duration to what a person would say: 42s, 3m10s, 2h5m or 3d4h.
func Span(d time.Duration) string {
	step := time.Second
	if d >= Day {
		step = time.Hour
	} else if d >= 10*time.Minute {
		step = time.Minute
	}
	return FormatDuration(max(d, 0).Round(step))
}

// Duration is a flag's value: flags.Var((*units.Duration)(&timeout), ...).
type Duration time.Duration

// Set reads the flag's argument.
func (d *Duration) Set(text string) error {
	value, err := ParseDuration(text)
	if err == nil {
		*d = Duration(value)
	}
	return err
}

func (d Duration) String() string {
	if d == 0 {
		return "0" // What pflag takes for "no default to show".
	}
	return FormatDuration(time.Duration(d))
}

// Type names the argument in help.
func (Duration) Type() string { return "duration" }
