package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Cause says why a row is not replayed. Its values appear in JSON.
type Cause string

// The causes. Only a replay can tell that a job is TooLarge.
const (
	jobStep      Cause = "job-step"
	summaryRow   Cause = "summary-row"
	repeated     Cause = "repeated"
	noSubmitTime Cause = "no-submit-time"
	noRunTime    Cause = "no-run-time"
	noEnd        Cause = "no-end"
	noCores      Cause = "no-cores"
	badSubmit    Cause = "bad-submit-time"
	badRunTime   Cause = "bad-run-time"
	badCores     Cause = "bad-cores"
	badNodes     Cause = "bad-nodes"
	badFields    Cause = "bad-fields"
	cutShort     Cause = "cut-short"
	TooLarge     Cause = "too-large"
)

var meanings = map[Cause]string{
	jobStep:      "a step of a job, not a job",
	summaryRow:   "a total or an average, not a job",
	repeated:     "another row lists the same run of the same job",
	noSubmitTime: "the submit time is missing",
	noRunTime:    "the run time is zero or missing",
	noEnd:        "the job started, but has no end or run time",
	noCores:      "the cores are zero or missing",
	badSubmit:    "the submit time is neither a number nor a date such as 2026-03-14 09:05",
	badRunTime:   "the run time is neither a number nor a length such as 1:30:00",
	badCores:     "the cores are not a whole number",
	badNodes:     "the nodes are neither a number nor a list of hosts",
	badFields:    "the row has too few or too many fields",
	cutShort:     "sacct cut a value short; run it with --parsable2",
	TooLarge:     "the job needs more cores or nodes than the pool may ever hold",
}

// Meaning puts the cause in words.
func (c Cause) Meaning() string { return meanings[c] }

// LosesWork reports whether the row may stand for work that the replay lacks.
func (c Cause) LosesWork() bool {
	return !slices.Contains([]Cause{jobStep, summaryRow, repeated, noRunTime}, c)
}

// Skip counts the rows that were left out for one cause.
type Skip struct {
	Cause     Cause `json:"cause"`
	Rows      int   `json:"rows"`
	FirstLine int   `json:"first_line"`
}

// Skips is in order of first line.
type Skips []Skip

// Add counts one row. Rows may come in any order.
func (s *Skips) Add(cause Cause, line int) {
	i := slices.IndexFunc(*s, func(skip Skip) bool { return skip.Cause == cause })
	if i < 0 {
		i, *s = len(*s), append(*s, Skip{cause, 0, line})
	}
	skip := &(*s)[i]
	skip.Rows, skip.FirstLine = skip.Rows+1, min(skip.FirstLine, line)
	slices.SortFunc(*s, func(a, b Skip) int { return cmp.Compare(a.FirstLine, b.FirstLine) })
}

// Rows is the total.
func (s Skips) Rows() int {
	rows := 0
	for _, skip := range s {
		rows += skip.Rows
	}
	return rows
}

func (s Skips) String() string {
	parts := make([]string, len(s))
	for i, skip := range s {
		parts[i] = fmt.Sprintf("%d from line %d on (%s)", skip.Rows, skip.FirstLine, skip.Cause.Meaning())
	}
	return strings.Join(parts, ", ")
}
