package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Cause says why a row is not replayed.
type Cause struct {
	Name string
	// LosesWork is set if the row may stand for work that the replay lacks.
	LosesWork bool
	Meaning   string
}

// The causes. Only a replay can tell that a job is TooLarge.
var (
	jobStep      = &Cause{"job-step", false, "a step of a job, not a job"}
	summaryRow   = &Cause{"summary-row", false, "a total or an average, not a job"}
	repeated     = &Cause{"repeated", false, "another row lists the same run of the same job"}
	noSubmitTime = &Cause{"no-submit-time", true, "the submit time is missing"}
	noRunTime    = &Cause{"no-run-time", false, "the run time is zero or missing"}
	noEnd        = &Cause{"no-end", true, "the job started, but has no end or run time"}
	noCores      = &Cause{"no-cores", true, "the cores are zero or missing"}
	badSubmit    = &Cause{"bad-submit-time", true, "the submit time is neither a number nor a date such as 2026-03-14 09:05"}
	badRunTime   = &Cause{"bad-run-time", true, "the run time is neither a number nor a length such as 1:30:00, or a start or an end lacks its date"}
	badCores     = &Cause{"bad-cores", true, "the cores are not a whole number"}
	badNodes     = &Cause{"bad-nodes", true, "the nodes are neither a number nor a list of hosts"}
	badFields    = &Cause{"bad-fields", true, "the row has too few or too many fields"}
	cutShort     = &Cause{"cut-short", true, "sacct cut a value short; run it with --parsable2"}
	TooLarge     = &Cause{"too-large", true, "the job needs more cores or nodes than the pool may ever hold"}
)

// MarshalText gives JSON the name alone.
func (c *Cause) MarshalText() ([]byte, error) { return []byte(c.Name), nil }

// Skip counts the rows that were left out for one cause.
type Skip struct {
	Cause     *Cause `json:"cause"`
	Rows      int    `json:"rows"`
	FirstLine int    `json:"first_line"`
}

// Skips is in order of first line.
type Skips []Skip

// Add counts one row. Rows may come in any order.
func (s *Skips) Add(cause *Cause, line int) {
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
		parts[i] = fmt.Sprintf("%d from line %d on (%s)", skip.Rows, skip.FirstLine, skip.Cause.Meaning)
	}
	return strings.Join(parts, ", ")
}

// LostWork lists those that may stand for work.
func (s Skips) LostWork() Skips {
	return slices.DeleteFunc(slices.Clone(s), func(skip Skip) bool { return !skip.Cause.LosesWork })
}
