package trace

import (
	"fmt"
	"regexp"
	"time"
)

var (
	compactDay = regexp.MustCompile(`^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d$`)
	// roundedUnixTime is how a spreadsheet saves a number that is too long for its column.
	roundedUnixTime = regexp.MustCompile(`^\d[.,]\d{1,5}[eE]\+?(09|12)$`)
)

// submitDoubts are submit times that pass for seconds, and are likely something
// else if every job has one.
var submitDoubts = [...]struct {
	fits func(cell string, submit time.Duration, unit Unit) bool
	why  string
}{
	{
		func(_ string, submit time.Duration, unit Unit) bool {
			return unit == 0 && isSpreadsheetDay(submit.Seconds())
		},
		"could be seconds, or dates as a spreadsheet counts them: give --submit-unit s or --submit-unit d",
	},
	{
		func(cell string, _ time.Duration, unit Unit) bool { return unit == 0 && compactDay.MatchString(cell) },
		"could be seconds, or days without a time: give --submit-unit s, or write them like 2026-03-14 09:05",
	},
	{
		func(cell string, _ time.Duration, _ Unit) bool { return roundedUnixTime.MatchString(cell) },
		"have lost digits, as 1.77244E+12 has: format the column as whole numbers, and save it again from the original",
	},
}

func (t *table) noteDoubts(cell string, submit time.Duration) {
	for i, doubt := range submitDoubts {
		// One job that does not fit has dispelled the doubt.
		if t.doubted[i] == len(t.jobs()) && doubt.fits(cell, submit, t.units[submitColumn]) {
			t.doubted[i]++
		}
	}
}

func (t *table) checkDoubts() error {
	for i, doubt := range submitDoubts {
		if jobs := t.jobs(); len(jobs) > 0 && t.doubted[i] == len(jobs) {
			return fmt.Errorf("line %d: this submit time and all the others %s", jobs[0].Line, doubt.why)
		}
	}
	if t.has(runColumn) && t.units[runColumn] == 0 && !t.spelledOut[runColumn] && runTimesMayBeDays(t.jobs()) {
		return fmt.Errorf("line %d: most run times are below 1, so they could be seconds, or days as a spreadsheet counts them: "+
			"give --run-time-unit s or --run-time-unit d", t.jobs()[0].Line)
	}
	return nil
}

func runTimesMayBeDays(jobs []listing) bool {
	const longestJobDays = 100
	belowOne := 0
	for _, job := range jobs {
		if job.Run > longestJobDays*time.Second {
			return false
		}
		if job.Run < time.Second {
			belowOne++
		}
	}
	return 2*belowOne > len(jobs)
}
