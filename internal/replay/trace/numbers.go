package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// longestValue is more than any date or number takes.
const longestValue = 64

var (
	blanks = []string{"", "-", "-1", "unknown", "none", "null", "n/a", "na", "nan", "#n/a"}

	// In a legacy code page, the one unreadable byte in a number is a no-break space.
	lookalikes = strings.NewReplacer("\uFFFD", " ", "−", "-", "’", "'")

	withPoint = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?(e[+-]?\d+)?$`)
	withComma = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?(e[+-]?\d+)?$`)
	fromPoint = strings.NewReplacer(",", "", " ", "", "'", "")
	fromComma = strings.NewReplacer(".", "", " ", "", "'", "", ",", ".")

	// stopwatch has days as sacct and as .NET write them.
	stopwatch = regexp.MustCompile(`^(?:(\d+)(?:[-.]| days?,? ))?(\d+):([0-5]?\d)(?::([0-5]?\d))?([.,]\d+)?$`)
)

// tidy returns a cell in lower-case ASCII, with single spaces.
func tidy(cell string) (string, error) {
	if cell == "" {
		return "", errMissing
	}
	if len(cell) > 3*longestValue {
		return "", errUnreadable
	}
	text := strings.ToLower(lookalikes.Replace(norm.NFKC.String(cell)))
	if text = strings.Join(strings.Fields(text), " "); slices.Contains(blanks, text) {
		return "", errMissing
	}
	return text, nil
}

// number reads tidy text, with either decimal mark and with thousands marked or not.
func (t *table) number(text string) (float64, error) {
	if strings.Contains(text, ":") {
		return 0, errUnreadable // This spares every date the patterns below.
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return float64(whole), nil
	}
	// Where commas mark decimals, spreadsheets separate with semicolons or tabs.
	pointIsUsual := t.separator != ";" && t.separator != "\t" && len(t.decimal.left) > 1
	return settle(&t.decimal, text, func(mark string) (float64, bool) {
		form, plain := withPoint, fromPoint
		if mark == "comma" {
			form, plain = withComma, fromComma
		}
		if !form.MatchString(text) || mark == "comma" && pointIsUsual && strings.Contains(text, ".") && !strings.Contains(text, ",") {
			return 0, false
		}
		value, err := strconv.ParseFloat(plain.Replace(text), 64)
		return value, err == nil
	})
}

// count reads cores or nodes, of which sacct writes 2048 as 2K.
func (t *table) count(cell string) (float64, error) {
	text, err := tidy(cell)
	if err != nil {
		return 0, err
	}
	if count, abridged := strings.CutSuffix(text, "k"); abridged && t.sacct {
		amount, err := t.number(count)
		return amount * 1024, err
	}
	return t.number(text)
}

// length reads a run time or a limit: a number, [D-]HH:MM:SS, or words such as 1h30m.
func (t *table) length(r row, column role) (time.Duration, error) {
	text, err := tidy(r.cells[column])
	if err != nil {
		return 0, err
	}
	unit := time.Duration(t.units[column])
	if parts := stopwatch.FindStringSubmatch(text); parts != nil {
		t.spelledOut[column] = true
		return readStopwatch(parts, unit)
	}
	amount, err := t.number(text)
	if errors.Is(err, errUnreadable) {
		if length, err := units.ParseDuration(text); err == nil {
			t.spelledOut[column] = true
			return length.Round(time.Millisecond), nil
		}
	}
	return scaled(amount, cmp.Or(unit, time.Second)), err
}

func readStopwatch(parts []string, unit time.Duration) (time.Duration, error) {
	var amounts [5]float64
	for i, part := range parts[1:] {
		amounts[i], _ = strconv.ParseFloat(strings.Replace(part, ",", ".", 1), 64) // A part that is left out is 0.
	}
	days, hours, minutes, seconds, fraction := amounts[0], amounts[1], amounts[2], amounts[3], amounts[4]
	switch {
	case parts[4] != "" || parts[1] != "" || hours+minutes+fraction == 0:
	case unit == time.Second || parts[5] != "":
		hours, minutes, seconds = 0, hours, minutes
	case unit != time.Minute && unit != time.Hour:
		return 0, fmt.Errorf("%q could be minutes and seconds, or hours and minutes: give --run-time-unit s for the first, or --run-time-unit m", parts[0])
	}
	return scaled(((days*24+hours)*60+minutes)*60+seconds+fraction, time.Second), nil
}
