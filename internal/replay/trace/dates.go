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
	"unicode"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

var (
	timeOfDay = regexp.MustCompile(`(?:t|\b)(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,](\d+))?)?(?: ?([ap])\.?m\.?)? ?(z|utc|gmt)?(?:([+-])(\d\d)(?::?(\d\d))?)?`)
	datePart  = regexp.MustCompile(`\d+|[a-z]+`)
	// compactDate would otherwise pass for Unix milliseconds in the 1970s.
	compactDate   = regexp.MustCompile(`^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[t ]?([0-2]\d)([0-5]\d)([0-5]\d)?(z?)$`)
	onlyTimeOfDay = regexp.MustCompile(`(?i)^\d\d?:[\d:.,]+\W*([ap]\.?m\.?)?$`)

	// eastAsianHalf is the mark for before or after noon, which Chinese, Japanese and Korean put ahead of the time.
	eastAsianHalf = regexp.MustCompile(`(?:(上午|午前|오전)|下午|午後|오후) ?(\d\d?:[\d:.]+)`)
	// dateWords mark a year, month, day or weekday, and so add nothing to the numbers.
	dateWords = regexp.MustCompile(`^\pL*[^\PL[:ascii:]]\pL*\.?,|\(\pL\)|[星週周]期?\pL|\pL(曜日|요일)|[年月日년월일г]`)

	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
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
		text = fmt.Sprintf("%s-%s-%s %s:%s:%s%s", p[1], p[2], p[3], p[4], p[5], cmp.Or(p[6], "00"), p[7])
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
	dayText, err := inEnglish(text)
	if err != nil {
		return time.Time{}, err
	}
	clock := make([]string, timeOfDay.NumSubexp()+1)
	if found := timeOfDay.FindStringSubmatch(dayText); found != nil {
		dayText, clock = strings.Replace(dayText, found[0], " ", 1), found
	}
	day, err := t.day(dayText, text)
	if err != nil {
		return time.Time{}, err
	}

	hour, half := digits(clock[1]), clock[5]
	if hour > 23 || half != "" && hour > 12 {
		return time.Time{}, errUnreadable
	}
	if half != "" {
		hour = hour%12 + 12*strings.Index("ap", half)
	}
	var zone *time.Location
	switch sign := clock[7]; {
	case sign != "":
		zone = time.FixedZone("", digits(sign+"1")*(digits(clock[8])*3600+digits(clock[9])*60))
	case clock[6] != "":
		zone = time.UTC
	default:
		zone = t.zone()
	}
	milliseconds := digits((clock[4] + "000")[:3])
	return time.Date(day.Year(), day.Month(), day.Day(), hour, digits(clock[2]), digits(clock[3]), milliseconds*1e6, zone), nil
}

// inEnglish translates or drops the foreign words of a date that it knows.
// It refuses any other, which may well say "afternoon".
func inEnglish(text string) (string, error) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return text, nil
	}
	if found := eastAsianHalf.FindStringSubmatch(text); found != nil {
		half := " pm"
		if found[1] != "" {
			half = " am"
		}
		text = strings.Replace(text, found[0], " "+found[2]+half, 1)
	}
	text = dateWords.ReplaceAllString(text, " ")
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII && unicode.IsLetter(r) }) {
		return "", errUnreadable
	}
	return text, nil
}

// day reads a date without its time. whole is for messages.
func (t *table) day(text, whole string) (time.Time, error) {
	parts := slices.DeleteFunc(datePart.FindAllString(text, -1), func(part string) bool { return abbreviates(part, weekdays) >= 0 })
	if len(parts) != 3 || strings.Contains(text, ":") {
		return time.Time{}, errUnreadable
	}
	read := func(order string) (time.Time, bool) {
		return calendarDay(parts[strings.IndexByte(order, 'y')], parts[strings.IndexByte(order, 'm')], parts[strings.IndexByte(order, 'd')])
	}

	// These forms mean the same everywhere, and say nothing about the others.
	var order string
	switch {
	case len(parts[0]) == 4 && digits(parts[0]) > 0, strings.ContainsAny(whole, "年년午오") && len(parts[2]) < 4:
		order = "ymd"
	case abbreviates(parts[0], months) >= 0:
		order = "mdy"
	case t.options.DateOrder != "" && abbreviates(parts[1], months) < 0:
	case abbreviates(parts[1], months) >= 0, strings.Count(text, ".") >= 2:
		order = "dmy"
	}
	if order == "" {
		return settle(&t.dateOrder, whole, read)
	}
	if day, ok := read(order); ok {
		return day, nil
	}
	return time.Time{}, errUnreadable
}

func calendarDay(yearText, monthText, dayText string) (time.Time, bool) {
	year, month, day := digits(yearText), cmp.Or(digits(monthText), 1+abbreviates(monthText, months)), digits(dayText)
	if len(yearText) == 2 && yearText[0] <= '9' {
		year = 1970 + (year+30)%100
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date, year >= 1970 && year <= 9999 && int(date.Month()) == month && date.Day() == day
}

// abbreviates returns the index of the name that starts with the word, or -1.
func abbreviates(word string, names []string) int {
	return slices.IndexFunc(names, func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}

// digits returns 0 for anything but a small number.
func digits(text string) int {
	value, err := strconv.ParseInt(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(value)
}
