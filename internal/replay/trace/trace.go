// Package trace reads job histories: Standard Workload Format, the output of
// Slurm's sacct, and tables as spreadsheets save them.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	maxRows = 5_000_000
	// maxSpan bounds a run time, and the time from the first job to the last.
	maxSpan  = 20 * 365 * units.Day
	maxCores = 100_000_000
	// maxPreamble is how many lines of titles may come before the data.
	maxPreamble = 100
	// earliestDate tells Unix times from times that count from a trace's start.
	earliestDate = 100_000_000 * time.Second
)

// Trace is a history of jobs.
type Trace struct {
	// Columns are the headers that a table's jobs were read from. They are outside text.
	Columns []string
	// Start is when the first job was submitted, or zero if the trace does not say.
	Start time.Time
	// Zoneless is set if dates named no zone, and [Options.Zone] gave none.
	Zoneless bool
	// HasStarts is set if any row says when its job started.
	HasStarts bool
	// Jobs is in order of submission, and never empty.
	Jobs    []Job
	Skipped Skips
}

// Job is one job that ran.
type Job struct {
	// Submit is when the job could first have run. It counts from the first job's.
	Submit time.Duration
	// Wait is from then until it started, or 0 if the trace does not say.
	Wait time.Duration
	Run  time.Duration
	// Limit is the time that the job asked for, or 0.
	Limit time.Duration
	Cores int32
	// Nodes is how many machines the job ran on, or 0 if the trace does not say.
	Nodes int32
	Line  int32
}

// Options settle what a table may leave open. The zero value settles nothing.
type Options struct {
	Separator Separator
	DateOrder DateOrder
	Decimal   Decimal
	// SubmitUnit and RunUnit are those of plain numbers.
	SubmitUnit, RunUnit Unit
	// Zone is that of dates that name none. Nil stands for UTC.
	Zone *time.Location
	// These name columns whose headers are not recognized.
	SubmitColumn, RunColumn, CoresColumn string
}

// Read reads a trace, plain or gzipped, and finds its format from its content.
func Read(input io.Reader, options Options) (*Trace, error) {
	lines, err := openLines(input, maxBytes)
	if err != nil {
		return nil, err
	}
	r := &reader{lines: lines, options: options}
	err = r.read()
	// A failed read explains whatever else went wrong.
	if err = cmp.Or(lines.err, err); err != nil {
		return nil, err
	}
	return r.finish()
}

// reader is one call of Read. Until it finishes, submit times count from origin.
type reader struct {
	lines   *lines
	options Options
	trace   Trace
	// origin is in Unix seconds, and 0 unless a header gives it.
	origin int64
	rows   int
	// export counts the headers so far, since a file may be several that were joined.
	export int32
	// shift is from origin to the present export's own.
	shift    time.Duration
	listings []listing
}

// read passes over comments and titles to the first line that shows the format.
func (r *reader) read() error {
	search := headerSearch{options: r.options}
	for titles := 0; titles <= maxPreamble && r.lines.next(); {
		line := r.lines.text
		if isSWFRow(line) {
			return r.readSWF()
		}
		header, err := search.try(line, r.lines.number)
		switch {
		case err != nil:
			return err
		case header != nil:
			// Joined exports are each read by their own header.
			for header != nil && err == nil {
				header, err = r.readTable(header)
			}
			return err
		case !r.readSWFComment(line):
			titles++
		}
	}
	if r.lines.number == 0 {
		return errors.New("it is empty")
	}
	return search.failure()
}

// noteWait passes over a wait that cannot be true, since only the owner's trace has a use for it.
func (r *reader) noteWait(job *Job, wait time.Duration) {
	if wait >= 0 && wait <= maxSpan {
		job.Wait, r.trace.HasStarts = wait, true
	}
}

// add keeps a row's job unless there is a cause not to.
func (r *reader) add(job listing, cause *Cause) {
	if cause == nil {
		r.listings = append(r.listings, job)
	} else {
		r.trace.Skipped.Add(cause, int(job.Line))
	}
}

func (r *reader) countRow() error {
	if r.rows++; r.rows > maxRows {
		return fmt.Errorf("it has more than the limit of %d rows: replay a shorter period", maxRows)
	}
	return nil
}

func (r *reader) finish() (*Trace, error) {
	if err := r.keepEachRunOnce(); err != nil {
		return nil, err
	}
	t := &r.trace
	switch {
	case len(t.Jobs) == 0 && len(t.Skipped) == 0:
		return nil, errors.New("it has a header, but no jobs")
	case len(t.Jobs) == 0:
		return nil, fmt.Errorf("no row holds a job that can be replayed; skipped: %s", t.Skipped)
	}
	slices.SortFunc(t.Jobs, func(a, b Job) int { return cmp.Or(cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.Line, b.Line)) })

	first, last := t.Jobs[0], t.Jobs[len(t.Jobs)-1]
	if last.Submit-first.Submit > maxSpan {
		return nil, fmt.Errorf("the jobs at lines %d and %d were submitted more than the limit of 20 years apart: mend or remove the wrong one",
			first.Line, last.Line)
	}
	if first.Submit >= earliestDate {
		t.Start = time.Unix(0, int64(first.Submit)).UTC()
	} else if r.origin > 0 {
		t.Start = time.Unix(r.origin, int64(first.Submit)).UTC()
	}
	for i := range t.Jobs {
		t.Jobs[i].Submit -= first.Submit
	}
	return t, nil
}
