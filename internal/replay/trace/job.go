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
	job := r.listing
	submit, submitErr := t.arrival(r)
	run, runErr := t.runTime(r)
	cores, coresErr := t.count(r.cells[coresColumn])
	nodes, nodesErr := t.nodes(r.cells[nodesColumn])
	for _, err := range []error{submitErr, runErr, coresErr, nodesErr} {
		if err != nil && !errors.Is(err, errMissing) && !errors.Is(err, errUnreadable) {
			return fmt.Errorf("line %d: %w", job.Line, err)
		}
	}
	job.Submit, job.Run, job.Nodes = submit, run, nodes
	if start, err := t.moment(r, startColumn); err == nil {
		job.start = start
		t.noteWait(&job.Job, start-submit)
	}
	// A limit only guides backfill, and sacct also writes words such as UNLIMITED.
	if limit, err := t.length(r, limitColumn); err == nil && limit > 0 {
		job.Limit = min(limit, maxSpan)
	}

	var cause *Cause
	switch {
	case errors.Is(runErr, errMissing) && job.start > 0:
		cause = noEnd
	case errors.Is(runErr, errMissing), runErr == nil && run <= 0:
		cause = noRunTime
	case submitErr != nil:
		cause = causeOf(submitErr, r.cells[submitColumn], noSubmitTime, badSubmit)
	case runErr != nil:
		cause = causeOf(runErr, r.cells[runColumn], noRunTime, badRunTime)
	case run > maxSpan:
		cause = badRunTime
	case coresErr != nil:
		cause = causeOf(coresErr, r.cells[coresColumn], noCores, badCores)
	case nodesErr != nil:
		cause = causeOf(nodesErr, r.cells[nodesColumn], badNodes, badNodes)
	default:
		cause = job.setCores(cores)
	}
	if cause == nil {
		t.noteDoubts(r.cells[submitColumn], submit)
	}
	t.add(job, cause)
	return nil
}

func causeOf(err error, cell string, missing, bad *Cause) *Cause {
	switch {
	case errors.Is(err, errMissing):
		return missing
	case strings.HasSuffix(cell, "+"):
		return cutShort
	}
	return bad
}

// arrival is when the job could first have run. One that waits for another job, or for its begin time, is no demand.
func (t *table) arrival(r row) (time.Duration, error) {
	submit, err := t.moment(r, submitColumn)
	// PBS gives that name to a length of time.
	if cell := r.cells[eligibleColumn]; err != nil || isBlank(cell) || stopwatch.MatchString(cell) {
		return submit, err
	}
	eligible, err := t.moment(r, eligibleColumn)
	return max(submit, eligible), err
}

func (t *table) runTime(r row) (time.Duration, error) {
	if t.has(runColumn) {
		return t.length(r, runColumn)
	}
	start, startErr := t.moment(r, startColumn)
	end, endErr := t.moment(r, endColumn)
	return end - start, cmp.Or(startErr, endErr)
}
