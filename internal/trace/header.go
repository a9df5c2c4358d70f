package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// role is what a column is for.
type role int

const (
	submitColumn role = iota
	runColumn
	coresColumn
	startColumn
	endColumn
	limitColumn
	idColumn
	nameColumn
	partitionColumn
	roles
)

// synonyms lists each role's headers, the most trusted first, without case, spaces or punctuation.
var synonyms = [roles][]string{
	submitColumn: strings.Fields(`submit submittime submitted submittedat submittedon submittedtime submission submissiontime
		submitdate submissiondate submitdatetime submittimestamp timesubmit timesubmitted datesubmitted
		arrival arrivaltime queuedat qtime createtime created createdat`),
	runColumn: strings.Fields(`elapsedraw elapsed elapsedtime runtime run runningtime runduration duration jobduration
		executiontime exectime wallclock wallclocktime walltimeused walltime`),
	coresColumn: strings.Fields(`alloccpus ncpus allocatedcores allocatedcpus allocatedprocessors cores cpus cpucores processors procs
		numcores numcpus numprocs numprocessors ncores nprocs nproc numberofcores numberofcpus numberofprocessors
		corecount cpucount totalcores slots core cpu reqcpus requestedcores requestedcpus coresrequested`),
	startColumn:     strings.Fields(`start starttime started startedat startdate timestart`),
	endColumn:       strings.Fields(`end endtime ended endedat enddate timeend finish finishtime finished finishedat`),
	limitColumn:     strings.Fields(`timelimit timelimitraw requestedtime`),
	idColumn:        strings.Fields(`jobidraw jobid`),
	nameColumn:      {"jobname"},
	partitionColumn: {"partition"},
}

// header says where a table's columns are.
type header struct {
	separator Separator
	names     []string
	// at is a column's index, or -1.
	at    [roles]int
	units [roles]Unit
}

func (h *header) has(r role) bool { return h.at[r] >= 0 }

// isNamed goes by the exact name, for what only sacct means by it.
func (h *header) isNamed(r role, names ...string) bool {
	return h.has(r) && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, h.names[h.at[r]]) })
}

func newHeader(line string, separator Separator, options Options) *header {
	h := &header{separator: separator}
	h.names, _ = splitFields(line, separator)
	chosen := [roles]string{submitColumn: options.SubmitColumn, runColumn: options.RunColumn, coresColumn: options.CoresColumn}
	titles := make([]title, len(h.names))
	for i, name := range h.names {
		titles[i] = readTitle(name)
	}
	for r := range roles {
		h.at[r] = -1
		wanted := synonyms[r]
		if chosen[r] != "" {
			wanted = []string{readTitle(chosen[r]).whole}
		}
		for _, name := range wanted {
			if i := slices.IndexFunc(titles, func(t title) bool { return t.whole == name || t.stem == name }); i >= 0 {
				h.at[r], h.units[r] = i, titles[i].unit
				break
			}
		}
	}
	if options.RunColumn != "" {
		h.at[startColumn] = -1
	}
	return h
}

// title is a header's letters and digits. Its stem lacks a unit or a remark at the end.
type title struct {
	whole, stem string
	unit        Unit
}

func readTitle(name string) title {
	const longestTitle = 100
	name = strings.ToLower(norm.NFKC.String(name[:min(len(name), longestTitle)]))
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	t := title{whole: strings.Join(words, "")}
	if len(words) < 2 {
		return t
	}
	last := words[len(words)-1]
	if t.unit = unitNamed(last); t.unit != 0 || slices.Contains([]string{"utc", "local", "count", "used", "epoch", "unix"}, last) {
		t.stem = strings.Join(words[:len(words)-1], "")
		if words[len(words)-2] == "in" {
			t.stem = strings.TrimSuffix(t.stem, "in")
		}
	} else if stem, isClock := strings.CutSuffix(t.whole, "hhmmss"); isClock {
		t.stem = stem
	}
	return t
}

// lacks names the columns that a replay needs and the header does not have.
func (h *header) lacks() []string {
	var missing []string
	if !h.has(submitColumn) {
		missing = append(missing, "the submit time (--submit-column)")
	}
	if !h.has(runColumn) && (!h.has(startColumn) || !h.has(endColumn)) {
		missing = append(missing, "the run time (--run-time-column)")
	}
	if !h.has(coresColumn) {
		missing = append(missing, "the cores (--cores-column)")
	}
	return missing
}

// headerSearch tries each of a file's first lines as the header.
type headerSearch struct {
	options Options
	// nearest is the line that came closest, for the error.
	nearest     *header
	nearestLine int
}

func (s *headerSearch) try(line string, number int) (*header, error) {
	if hint, found := strings.CutPrefix(strings.ToLower(strings.Trim(line, `" `)), "sep="); found && hint != "" {
		s.options.Separator = cmp.Or(s.options.Separator, Separator(hint[:1]))
		return nil, nil
	}
	separators := []Separator{",", ";", "\t", "|", spaces}
	if s.options.Separator != "" {
		separators = []Separator{s.options.Separator}
	} else if strings.HasPrefix(strings.TrimSpace(line), ";") {
		// An empty first column, unless it is a comment of Standard Workload Format.
		separators = []Separator{";"}
	}

	var found *header
	for _, separator := range separators {
		// Spaces are a last resort, since they also stand between words.
		if separator == spaces && len(separators) > 1 && (found != nil || strings.ContainsAny(line, ",;\t|")) {
			continue
		}
		h := newHeader(line, separator, s.options)
		switch lacks := len(h.lacks()); {
		case lacks == 0 && found != nil:
			return nil, fmt.Errorf("line %d: both %q and %q could be the separator: choose one with --separator", number, found.separator, separator)
		case lacks == 0:
			found = h
		case lacks < 3 && (s.nearest == nil || lacks < len(s.nearest.lacks())):
			s.nearest, s.nearestLine = h, number
		}
	}
	return found, nil
}

const sacctCommand = "sacct --allusers --allocations --parsable2 --format JobID,Submit,Elapsed,AllocCPUS,Timelimit"

func (s *headerSearch) failure() error {
	h := s.nearest
	if h == nil {
		return errors.New("it has neither rows of Standard Workload Format nor a header that names the submit time, run time and cores: " +
			"add a header such as submit,run_time,cores, or name yours with --submit-column, --run-time-column, --cores-column and --separator")
	}
	advice := "add what is missing, or name it with that flag"
	if h.isNamed(coresColumn, "AllocCPUS", "NCPUS") {
		advice = "for Slurm, run " + sacctCommand
	}
	return fmt.Errorf("line %d: the header %s has no column for %s: %s",
		s.nearestLine, excerpt(strings.Join(h.names, ", "), 120), strings.Join(h.lacks(), " or "), advice)
}

// excerpt quotes outside text for a message.
func excerpt(text string, length int) string {
	if len(text) > length {
		text = strings.ToValidUTF8(text[:length], "") + "..."
	}
	return fmt.Sprintf("%q", text)
}
