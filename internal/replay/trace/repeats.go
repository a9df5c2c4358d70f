package trace

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"time"
)

// This file finds the jobs that joined exports list more than once.

// listing is a job as one row of one export gives it.
type listing struct {
	Job
	// id stands for the job's id and cluster, and is 0 if the row has no id.
	id uint64
	// unique is set where an id names one job. Outside sacct, the tasks of an array share theirs.
	unique bool
	// start is when the job began to run, or 0. It tells a requeued job's runs apart.
	start  time.Duration
	export int32
}

var seed = maphash.MakeSeed()

func fingerprint(id, cluster string) uint64 { return maphash.Comparable(seed, [2]string{id, cluster}) }

// byRun is 0 for listings of one run of one job. Without an id, only its figures can tell.
func byRun(a, b listing) int {
	order := cmp.Or(cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.id, b.id), cmp.Compare(a.start, b.start))
	if order == 0 && a.id == 0 {
		return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Cores, b.Cores))
	}
	return order
}

// keepEachRunOnce moves the listings to the trace. A job that was running at one
// export is longer in the next, so the export with its longest listing counts.
func (r *reader) keepEachRunOnce() error {
	r.fillInStarts()
	slices.SortFunc(r.listings, func(a, b listing) int {
		return cmp.Or(byRun(a, b), cmp.Compare(b.Run, a.Run), cmp.Compare(a.Line, b.Line))
	})
	jobs := make([]Job, 0, len(r.listings))
	var kept listing
	for i, l := range r.listings {
		switch sameRun := i > 0 && byRun(kept, l) == 0; {
		case sameRun && l.id == 0 && l.export != kept.export:
			return fmt.Errorf("lines %d and %d may be one job in two exports, or two jobs: add a column JobID, or remove one row or the header between them",
				kept.Line, l.Line)
		case sameRun && (l.unique || l.export != kept.export):
			r.trace.Skipped.Add(repeated, int(l.Line))
		case l.continues(kept):
			last := &jobs[len(jobs)-1]
			kept, last.Run = l, min(last.Run+l.Run, maxSpan)
			r.trace.Skipped.Add(repeated, int(l.Line))
		default:
			kept, jobs = l, append(jobs, l.Job)
		}
	}
	r.trace.Jobs, r.listings = jobs, nil
	return nil
}

// fillInStarts lets an export without starts match one that has them.
func (r *reader) fillInStarts() {
	type submission struct {
		id     uint64
		submit time.Duration
	}
	if r.export == 0 {
		return
	}
	starts := map[submission]time.Duration{}
	for _, l := range r.listings {
		if l.id != 0 && l.start != 0 {
			starts[submission{l.id, l.Submit}] = l.start
		}
	}
	for i, l := range r.listings {
		r.listings[i].start = cmp.Or(l.start, starts[submission{l.id, l.Submit}])
	}
}

// continues reports whether this is the rest of a run that sacct --truncate cut at the end of an export.
func (l listing) continues(earlier listing) bool {
	return l.unique && l.id == earlier.id && l.Submit == earlier.Submit &&
		l.Cores == earlier.Cores && l.start == earlier.start+earlier.Run
}
