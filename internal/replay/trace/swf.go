package trace

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The fields that matter, of the 18 in a row of Standard Workload Format.
const (
	swfID         = 0
	swfSubmit     = 1
	swfWait       = 2
	swfRun        = 3
	swfCoresGiven = 4
	swfCoresAsked = 7
	swfLimit      = 8
	swfStatus     = 10
)

// latestSecond, in the year 2200, keeps times within a time.Duration.
const latestSecond = 7_258_118_400

func isSWFRow(line string) bool {
	fields := strings.Fields(line)
	return len(fields) > swfLimit && !slices.ContainsFunc(fields[:swfCoresGiven+1], func(field string) bool {
		_, isNumber := swfNumber(field)
		return !isNumber
	})
}

// readSWFComment reports whether the line is a comment, and notes the start time.
func (r *reader) readSWFComment(line string) bool {
	comment, isComment := strings.CutPrefix(strings.TrimSpace(line), ";")
	key, value, _ := strings.Cut(comment, ":")
	if isComment && strings.EqualFold(strings.TrimSpace(key), "UnixStartTime") {
		if seconds, ok := swfNumber(strings.TrimSpace(value)); ok && seconds > 0 {
			r.origin = cmp.Or(r.origin, int64(seconds))
			r.shift = time.Duration(int64(seconds)-r.origin) * time.Second
		}
	}
	return isComment
}

// readSWF starts at the present line. Jobs that failed or were cancelled count,
// since they used nodes too.
func (r *reader) readSWF() error {
	var lastID string
	for more := true; more; more = r.lines.next() {
		if r.readSWFComment(r.lines.text) {
			r.export++
			continue
		}
		if err := r.countRow(); err != nil {
			return err
		}
		fields := strings.Fields(r.lines.text)
		job, cause := swfJob(fields)
		if isSWFBurst(fields) && fields[swfID] == lastID {
			cause = jobStep
		}
		if cause == nil {
			if wait, ok := swfNumber(fields[swfWait]); ok {
				r.noteWait(&job, scaled(wait, time.Second))
			}
		}
		job.Line, lastID = int32(r.lines.number), fields[swfID]
		if job.Submit < earliestDate {
			job.Submit += r.shift
		}
		r.add(listing{Job: job, id: fingerprint(lastID, ""), export: r.export}, cause)
	}
	return nil
}

// isSWFBurst knows the rows for each stretch that a preempted job ran. They follow one for all of it.
func isSWFBurst(fields []string) bool {
	return len(fields) > swfStatus && slices.Contains([]string{"2", "3", "4"}, fields[swfStatus])
}

func swfJob(fields []string) (Job, *Cause) {
	if len(fields) <= swfLimit {
		return Job{}, badFields
	}
	submit, submitOK := swfNumber(fields[swfSubmit])
	run, runOK := swfNumber(fields[swfRun])
	cores, coresOK := swfNumber(fields[swfCoresGiven])
	if coresOK && cores <= 0 {
		cores, coresOK = swfNumber(fields[swfCoresAsked])
	}
	job := Job{Submit: scaled(submit, time.Second), Run: scaled(run, time.Second)}
	if limit, ok := swfNumber(fields[swfLimit]); ok && limit > 0 {
		job.Limit = min(scaled(limit, time.Second), maxSpan)
	}
	switch {
	case runOK && job.Run <= 0:
		return job, noRunTime
	case !submitOK:
		return job, badSubmit
	case submit < 0:
		return job, noSubmitTime
	case !runOK || job.Run > maxSpan:
		return job, badRunTime
	case !coresOK:
		return job, badCores
	}
	return job, job.setCores(cores)
}

func swfNumber(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && math.Abs(value) < latestSecond
}

func (j *Job) setCores(cores float64) *Cause {
	switch {
	case cores <= 0:
		return noCores
	case cores > maxCores || cores != math.Trunc(cores):
		return badCores
	}
	j.Cores = int32(cores)
	return nil
}

// scaled rounds to a millisecond, and stops just past what any check allows.
func scaled(amount float64, unit time.Duration) time.Duration {
	const bound = latestSecond * 1000
	milliseconds := math.Round(amount * float64(unit/time.Millisecond))
	return time.Duration(max(-bound, min(milliseconds, bound))) * time.Millisecond
}
