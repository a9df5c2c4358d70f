package trace

import (
	"fmt"
	"slices"
	"strings"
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
	eligibleColumn
	nodesColumn
	// The roles from here on give a job no value.
	idColumn
	clusterColumn
	dayColumn
	nameColumn
	partitionColumn
	roles
)

// synonyms lists each role's headers, the most trusted first, without case, spaces or punctuation.
var synonyms = [roles][]string{
	submitColumn: strings.Fields(`submit submittime submitted submittedat submittedon submittedtime submission submissiontime
		submitdate submissiondate submitdatetime submittimestamp timesubmit timesubmitted datesubmitted
		arrival arrivaltime queuedat qtime createtime created createdat eligible`),
	runColumn: strings.Fields(`elapsedraw elapsed elapsedtime runtime runningtime runduration duration jobduration
		executiontime exectime wallclock wallclocktime walltimeused walltime run`),
	coresColumn: strings.Fields(`alloccpus ncpus allocatedcores allocatedcpus allocatedprocessors cores cpus cpucores processors procs
		numcores numcpus numprocs numprocessors ncores nprocs nproc numberofcores numberofcpus numberofprocessors
		corecount cpucount totalcores slots core cpu reqcpus requestedcores requestedcpus coresrequested
		processorsreq coresreq cpusreq`),
	startColumn:    strings.Fields(`start starttime started startedat startdate timestart`),
	endColumn:      strings.Fields(`end endtime ended endedat enddate timeend finish finishtime finished finishedat`),
	limitColumn:    strings.Fields(`timelimit timelimitraw requestedtime`),
	eligibleColumn: strings.Fields(`eligible eligibletime eligibleat timeeligible`),
	nodesColumn: strings.Fields(`allocnodes nnodes allocatednodes nodesalloc numnodesalloc nodes numnodes numberofnodes nodecount nhosts
		nodelist alloctres reqnodes nodesreq requestednodes nodesrequested`),
	idColumn:        strings.Fields(`jobidraw jobid jobnumber`),
	clusterColumn:   {"cluster"},
	dayColumn:       strings.Fields(`submitdate submissiondate datesubmitted date`),
	nameColumn:      {"jobname"},
	partitionColumn: {"partition"},
}

// header says where a table's columns are.
type header struct {
	splitter
	names []string
	// at is a column's index, or -1.
	at    [roles]int
	units [roles]Unit
}

func (h *header) has(r role) bool { return h.at[r] >= 0 }

// isNamed goes by the exact name, for what only sacct means by it.
func (h *header) isNamed(r role, names ...string) bool {
	return h.has(r) && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, h.names[h.at[r]]) })
}

func (h *header) hasSacctID() bool { return h.isNamed(idColumn, "JobID", "JobIDRaw") }

func (h *header) hasSacctCores() bool { return h.isNamed(coresColumn, "AllocCPUS", "NCPUS", "ReqCPUS") }

func newHeader(line string, separator Separator, options Options) *header {
	h := &header{splitter: splitter{separator: separator}}
	h.names, _ = h.split(line)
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
			if i := slices.IndexFunc(titles, func(t title) bool { return t.means(name, r) }); i >= 0 {
				h.at[r], h.units[r] = i, titles[i].unit
				break
			}
		}
	}
	if options.RunColumn != "" {
		h.at[startColumn] = -1
	}
	if options.SubmitColumn != "" || h.at[eligibleColumn] == h.at[submitColumn] {
		h.at[eligibleColumn] = -1
	}
	if h.at[nodesColumn] == h.at[coresColumn] {
		h.at[nodesColumn] = -1
	}
	// A "walltime" may be the time asked for, and a "run" a number. Start and end leave no doubt.
	if h.has(startColumn) && h.has(endColumn) && h.isNamed(runColumn, "walltime", "wall_time", "wall time", "run") {
		h.at[runColumn] = -1
	}
	return h
}

// used returns the headers that give a job its times and its size.
func (h *header) used() (names []string) {
	for _, r := range []role{submitColumn, eligibleColumn, runColumn, startColumn, endColumn, coresColumn, nodesColumn} {
		if spare := h.has(runColumn) && (r == startColumn || r == endColumn); h.has(r) && !spare {
			names = append(names, h.names[h.at[r]])
		}
	}
	return names
}

// isUnquoted is true of the separators that sacct writes and spreadsheets do not.
func (h *header) isUnquoted() bool { return h.separator == "|" || len(h.separator) > 1 }

// checkDistinct refuses to choose between columns of one name.
func (h *header) checkDistinct() error {
	for _, name := range h.used() {
		alike := func(other string) bool { return strings.EqualFold(other, name) }
		if slices.ContainsFunc(h.names[slices.IndexFunc(h.names, alike)+1:], alike) {
			return fmt.Errorf("two columns are named %s: rename the one that is not to be read", excerpt(name, 40))
		}
	}
	return nil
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
