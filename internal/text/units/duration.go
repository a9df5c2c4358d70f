package units

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Day and Week are fixed lengths of time, whatever the calendar does.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

const durationForms = "write it like 90s, 5m, 1h30m, 1d or 1w"

var capitalM = regexp.MustCompile(`\PLM(\PL|$)`)

// ParseDuration reads "90s", "1h30m", "1d", "1w", "5 min" and the like.
func ParseDuration(text string) (time.Duration, error) {
	symbols, err := inSymbols(text, durationForms, "write #s for seconds or #m for minutes")
	switch {
	case err != nil:
		return 0, err
	case strings.Contains(text, ":"):
		return 0, fmt.Errorf("%q is ambiguous, since it may be hours or minutes: %s", text, durationForms)
	case capitalM.MatchString(text):
		return 0, fmt.Errorf("%q is ambiguous, since M may be minutes or months: write m for minutes, or count in days", text)
	}
	d, err := str2duration.ParseDuration(symbols)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: %s, with a unit after each number and under 292 years", text, durationForms)
	}
	return d, nil
}

// ParseTime reads text by the first layout that fits. A time without a zone is UTC.
func ParseTime(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

// FormatDuration writes a duration exactly, and as [ParseDuration] reads it: "1h30m", not "1h30m0s".
func FormatDuration(d time.Duration) string {
	if d < 0 {
		return d.String() // The longest negative durations overrun str2duration's buffer.
	}
	return str2duration.String(d)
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
