package schedule

import (
	"fmt"
	"math"
	"sort"
	"time"
	_ "time/tzdata" // Windows has no zone files, nor do small containers.
)

// reading is what a wall clock shows, as the Unix time at which a clock in UTC shows the same.
type reading int64

const (
	day           = 24 * 60 * 60
	never reading = math.MaxInt64
)

// ParseZone reads an IANA zone name, such as Europe/Berlin.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" {
		return nil, fmt.Errorf("%q is not a known time zone: write its IANA name with its capitals, such as Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

// clock is a wall clock that never runs backwards. When the real one is put
// back, this one waits for it to catch up; when it is put forward, this one
// passes all the skipped readings at once. So every reading is reached exactly once.
type clock struct{ zone *time.Location }

func (c clock) offset(unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(c.zone).Zone()
	return int64(offset)
}

func (c clock) read(unix int64) reading {
	dayBefore := unix - day
	now, before := c.offset(unix), c.offset(dayBefore)
	if now >= before {
		return reading(unix + now)
	}
	putBack := dayBefore + int64(sort.Search(day, func(i int) bool { return c.offset(dayBefore+int64(i)) != before }))
	return reading(max(unix+now, putBack-1+before))
}

// reaches returns the first moment at which the clock shows r or more, or zero for never.
func (c clock) reaches(r reading) time.Time {
	if r == never {
		return time.Time{}
	}
	earliest := int64(r) - day // No zone is a day away from UTC.
	wait := sort.Search(2*day, func(i int) bool { return c.read(earliest+int64(i)) >= r })
	return time.Unix(earliest+int64(wait), 0).In(c.zone)
}
