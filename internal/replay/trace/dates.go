package trace

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// A date is read in three parts, each by its layouts. A day's marks have become spaces.
var (
	// clearDays mean the same everywhere, and say nothing about a table's other dates.
	clearDays = []string{
		"2006 1 2", "20060102", "2006 Jan 2", "2 Jan 2006", "2 Jan 06", "2 January 2006", "Jan 2 2006", "Jan 2 06", "January 2 2006",
		"Mon Jan 2 2006", "Mon 2 Jan 2006", "Monday January 2 2006", "Monday 2 January 2006",
	}
	daysByOrder = map[string][]string{"dmy": {"2 1 2006", "2 1 06"}, "mdy": {"1 2 2006", "1 2 06"}, "ymd": {"06 1 2"}}
	clocks      = []string{"15:04:05", "15:04", "3:04:05pm", "3:04pm", "pm3:04:05", "pm3:04"}
	offsets     = []string{"-07:00", "-0700", "-07"}
)

var (
	// timeOfDay holds the clock, a name of UTC, and an offset.
	timeOfDay = regexp.MustCompile(`(?:t|\b)((?:[ap]m ?)?\d\d?:[\d:]+(?:[.,]\d+)?(?: ?[ap]m)?) ?(z|utc|gmt)?([+-][\d:]+)?`)
	anyOrder  = regexp.MustCompile(`^\d\d? \d\d? \d+$`)
	// compactDate would otherwise pass for Unix milliseconds in the 1970s.
	compactDate   = regexp.MustCompile(`^((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)[t ]?([0-2]\d)([0-5]\d)([0-5]\d)?(z?)$`)
	onlyTimeOfDay = regexp.MustCompile(`(?i)^\d\d?:[\d:.,]+\W*([ap]\.?m\.?)?$`)

	dayHalves = strings.NewReplacer("a.m.", "am", "p.m.", "pm", "上午", " am", "下午", " pm", "午前", " am", "午後", " pm", "오전", " am", "오후", " pm")
)

// unixMilliseconds is more than any Unix time in seconds.
const unixMilliseconds = 1e11

// isSpreadsheetDay covers 1982 to 2064.
func isSpreadsheetDay(number float64) bool { return number >= 30_000 && number <= 60_000 }

// moment reads a date as the time since 1970, and a number as the time since any origin.
func (t *table) moment(r row, column role) (time.Duration, error) {
	text, err := tidy(r.cells[column])
	if err != nil {
		return 0, err
	}
	if p := compactDate.FindStringSubmatch(text); p != nil {
		text = p[1] + " " + p[2] + ":" + p[3] + ":" + cmp.Or(p[4], "00") + p[5]
	}
	var moment time.Duration
	unit := time.Duration(t.units[column])
	switch number, err := t.number(text); {
	case errors.Is(err, errUnreadable) && strings.ContainsRune(r.cells[column], utf8.RuneError):
		// A word in a legacy code page may well say "afternoon".
		return 0, err
	case errors.Is(err, errUnreadable):
		date, err := t.date(text)
		if err != nil {
			return 0, err
		}
		moment = date.Sub(time.Unix(0, 0))
	case err != nil:
		return 0, err
	case unit == units.Day && isSpreadsheetDay(number):
		seconds := scaled(number, unit).Round(time.Second) / time.Second
		moment = time.Date(1899, 12, 30+int(seconds/86400), 0, 0, int(seconds%86400), 0, t.zone()).Sub(time.Unix(0, 0))
	case unit == 0 && number >= unixMilliseconds:
		moment = scaled(number, time.Millisecond)
	default:
		moment = scaled(number, cmp.Or(unit, time.Second))
	}
	if moment < 0 || moment >= latestSecond*time.Second {
		return 0, errUnreadable
	}
	return moment, nil
}

func (t *table) zone() *time.Location {
	t.trace.Zoneless = t.options.Zone == nil
	return cmp.Or(t.options.Zone, time.UTC)
}

func (t *table) date(text string) (time.Time, error) {
	dayText, parts := dayHalves.Replace(text), []string{"", "0:00", "", ""}
	if found := timeOfDay.FindStringSubmatch(dayText); found != nil {
		dayText, parts = strings.Replace(dayText, found[0], " ", 1), found
	}
	clock, ok := units.ParseTime(clocks, strings.ReplaceAll(parts[1], " ", ""))
	zone := clock.Location()
	if parts[3] != "" && ok {
		var offset time.Time
		offset, ok = units.ParseTime(offsets, parts[3])
		zone = offset.Location()
	}
	if !ok {
		return time.Time{}, errUnreadable
	}
	day, err := t.day(dayText, text)
	if err != nil {
		return time.Time{}, err
	}
	if parts[2]+parts[3] == "" {
		zone = t.zone()
	}
	return time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), zone).Truncate(time.Millisecond), nil
}

// day reads a date without its time. whole is for messages.
func (t *table) day(text, whole string) (time.Time, error) {
	spaced := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" -/.,年月日년월일", r) }), " ")
	read := func(order string) (time.Time, bool) { return units.ParseTime(daysByOrder[order], spaced) }
	var day time.Time
	var ok bool
	switch {
	case !anyOrder.MatchString(spaced):
		day, ok = units.ParseTime(clearDays, spaced)
	case strings.ContainsAny(whole, "年년午오") && len(spaced) <= len("06 01 02"):
		day, ok = read("ymd")
	case t.options.DateOrder == "" && strings.Count(text, ".") >= 2:
		day, ok = read("dmy")
	default:
		return settle(&t.dateOrder, whole, read)
	}
	if !ok {
		return day, errUnreadable
	}
	return day, nil
}
