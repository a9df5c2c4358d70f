package slurm

import (
	"regexp"
	"strconv"
	"strings"
)

// firstFederatedID is where the ids of a federation begin, whose jobs may be in another cluster's queue.
const firstFederatedID = 1 << 26

// conditionForm is as Slurm shows one that may yet be met, like afterok:7_*(unfulfilled) or after:7+10(unfulfilled).
var conditionForm = regexp.MustCompile(`^after(ok|notok|any|corr|):(\d{1,10})(?:_(\*|\d{1,10}))?(?:\+(\d{1,9}))?\(unfulfilled\)$`)

// target is what a job can depend on: a task of an array, or else all that has the id.
type target struct{ id, task number }

const everyTask = -1

// period has the last start and the latest end of some jobs, each 0 if it is not known for one of them.
type period struct{ start, end number }

type periods map[target]period

func periodsOf(jobs []jobRecord) periods {
	all := make(periods, len(jobs))
	for i := range jobs {
		job := &jobs[i]
		var own period
		if job.holdsNodes() {
			own = period{job.StartTime, job.latestEnd()}
		}
		all.add(target{job.ID, everyTask}, own)
		if job.HetID != 0 {
			all.add(target{job.HetID, everyTask}, own)
		}
		if job.ArrayID != 0 {
			all.add(target{job.ArrayID, everyTask}, own)
		}
		if job.ArrayID != 0 && job.ArrayTasks == "" {
			all.add(target{job.ArrayID, job.ArrayTask}, own)
		}
	}
	return all
}

func (all periods) add(to target, p period) {
	if others, found := all[to]; found {
		p = period{lastOf(p.start, others.start), lastOf(p.end, others.end)}
	}
	all[to] = p
}

// lastOf is not known, which is 0, if either time is not.
func lastOf(a, b number) number {
	if a == 0 || b == 0 {
		return 0
	}
	return max(a, b)
}

// settledBy returns by when a job's dependency is met or has failed, or 0 if that is not known.
func (all periods) settledBy(dependency string, now number) (at number) {
	// Slurm allows "any of" or "all of", but no mixture.
	if strings.Contains(dependency, "?") {
		for condition := range strings.SplitSeq(dependency, "?") {
			if own := all.conditionSettledBy(condition, now); own != 0 && (at == 0 || own < at) {
				at = own
			}
		}
		return at
	}
	at = now
	for condition := range strings.SplitSeq(dependency, ",") {
		at = lastOf(at, all.conditionSettledBy(condition, now))
	}
	return at
}

func (all periods) conditionSettledBy(condition string, now number) number {
	parts := conditionForm.FindStringSubmatch(condition)
	if parts == nil {
		return 0
	}
	figure := func(text string) number {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return everyTask
		}
		return number(n)
	}
	id := figure(parts[2])
	p, found := all[target{id, figure(parts[3])}]
	if !found {
		// A task that has yet to start has no record of its own.
		p, found = all[target{id, everyTask}]
	}
	if !found && id < firstFederatedID {
		// It has ended, and Slurm is about to notice. That is when its nodes must not go.
		p = period{now, now}
	}
	if parts[1] != "" {
		return lastOf(p.end, now)
	}
	if p.start == 0 {
		return 0
	}
	return max(p.start+60*max(figure(parts[4]), 0), now)
}
