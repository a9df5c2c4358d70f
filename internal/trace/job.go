package trace

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// take adds the row's job or skips it. Its error is about the whole table.
func (t *table) take(r row) error {
	job := Job{Line: int32(r.line)}
	submit, submitErr := t.moment(r, submitColumn)
	run, runErr := t.runTime(r)
	cores, coresErr := t.cores(r.cells[coresColumn])
	for _, err := range []error{submitErr, runErr, coresErr} {
		if err != nil && !errors.Is(err, errMissing) && !errors.Is(err, errUnreadable) {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	job.Submit, job.Run = submit, run
	// A limit only guides backfill, and sacct also writes words such as UNLIMITED.
	if limit, err := t.length(r, limitColumn); err == nil && limit > 0 {
		job.Limit = min(limit, maxSpan)
	}

	var cause Cause
	switch {
	case submitErr != nil:
		cause = causeOf(submitErr, r.cells[submitColumn], noSubmitTime, badSubmit)
	case runErr != nil:
		cause = causeOf(runErr, r.cells[runColumn], noRunTime, badRunTime)
	case run <= 0:
		cause = noRunTime
	case run > maxSpan:
		cause = badRunTime
	case coresErr != nil:
		cause = causeOf(coresErr, r.cells[coresColumn], noCores, badCores)
	default:
		cause = job.setCores(cores)
	}
	if cause == "" {
		t.noteDoubts(r.cells[submitColumn], submit)
	}
	t.add(job, cause)
	return nil
}

func causeOf(err error, cell string, missing, bad Cause) Cause {
	switch {
	case errors.Is(err, errMissing):
		return missing
	case strings.HasSuffix(cell, "+"):
		return cutShort
	}
	return bad
}

func (t *table) runTime(r row) (time.Duration, error) {
	if t.has(runColumn) {
		return t.length(r, runColumn)
	}
	start, startErr := t.moment(r, startColumn)
	end, endErr := t.moment(r, endColumn)
	return end - start, cmp.Or(startErr, endErr)
}
