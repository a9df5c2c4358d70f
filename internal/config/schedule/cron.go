package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const (
	cronForm = `write minute, hour, day, month and weekday, such as "30 6 * * MON-FRI"`
	// horizon is how far a search goes. It spans the wait for a 29 February.
	horizon = 5 * 365 * day
	// starBit is the library's mark of a field written as *. A date must fit both
	// the day and the weekday if one of them has it, and otherwise either.
	starBit = 1 << 63
)

var timeOfDay = regexp.MustCompile(`^([01]?\d|2[0-3])[:.]([0-5]\d)$`)

// Cron is a set of readings of a wall clock.
type Cron struct {
	text string
	spec *cron.SpecSchedule
}

// ParseCron reads five fields, or a name such as @daily. A + before the weekday
// asks for dates that fit both it and the day.
func ParseCron(text string) (Cron, error) {
	fields := strings.Fields(text)
	text = strings.Join(fields, " ")
	switch clock := timeOfDay.FindStringSubmatch(text); {
	case clock != nil:
		hour, _ := strconv.Atoi(clock[1])
		minute, _ := strconv.Atoi(clock[2])
		return Cron{}, fmt.Errorf(`%q is a time of day, not a cron expression: write "%d %d * * *" for every day`, text, minute, hour)
	case strings.HasPrefix(text, "@every"):
		return Cron{}, errors.New("@every counts from the start of the process, so a restart would move the window: " + cronForm)
	case strings.HasPrefix(text, "TZ=") || strings.HasPrefix(text, "CRON_TZ="):
		return Cron{}, fmt.Errorf("%q has a zone of its own: give that as the window's time_zone", text)
	case !strings.HasPrefix(text, "@") && len(fields) != 5:
		return Cron{}, fmt.Errorf("%q does not have five fields: %s", text, cronForm)
	}

	both := len(fields) == 5 && strings.HasPrefix(fields[4], "+")
	if both {
		fields[4] = fields[4][1:]
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	switch {
	case err != nil && strings.Contains(err.Error(), "(7) above maximum (6)"):
		return Cron{}, fmt.Errorf("%q has the weekday 7: write Sunday as 0 or SUN, as in SAT,SUN", text)
	case err != nil || !ok:
		return Cron{}, fmt.Errorf("%q is not a cron expression (%w): %s", text, err, cronForm)
	case both:
		spec.Dow |= starBit
	case (spec.Dom|spec.Dow)&starBit == 0:
		clock, days, months, weekdays := fields[0]+" "+fields[1], fields[2], fields[3], fields[4]
		return Cron{}, fmt.Errorf(`%q is ambiguous, since it names both days and weekdays: for dates that fit both, write "%[2]s %[3]s %[4]s +%[5]s"; `+
			`for those that fit either, write two windows, with "%[2]s %[3]s %[4]s *" and "%[2]s * %[4]s %[5]s"`, text, clock, days, months, weekdays)
	}
	spec.Location = time.UTC // Which is how a reading is held.
	c := Cron{text, spec}
	// The library would search an empty field minute by minute.
	if spec.Minute == 0 || spec.Hour == 0 || c.next(0) == never {
		return Cron{}, fmt.Errorf("%q never comes: name a time that exists", text)
	}
	return c, nil
}

// String returns the expression, or nothing for the zero Cron.
func (c Cron) String() string { return c.text }

// Equal tells whether two expressions name the same readings in the same way.
func (c Cron) Equal(other Cron) bool {
	return c.spec == other.spec || c.spec != nil && other.spec != nil && *c.spec == *other.spec
}

// next returns the first match after r.
func (c Cron) next(r reading) reading {
	match := c.spec.Next(time.Unix(int64(r), 0).UTC())
	if match.IsZero() {
		return never
	}
	return reading(match.Unix())
}

// last returns the latest match up to and including r. The library only looks
// forward, so this looks for the first reading whose next match is later than r.
func (c Cron) last(r reading) reading {
	longAgo := r - horizon
	return longAgo + reading(sort.Search(horizon, func(i int) bool { return c.next(longAgo+reading(i)) > r }))
}
