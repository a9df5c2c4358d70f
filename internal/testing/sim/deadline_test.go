package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Invariant 7: a deadline that could be met is met, and no job is lost to it. Each run has a full pool with a
// queue that never empties, on a head that tells the truth, while the controller crashes and the lender loses calls.
func TestADeadlineThatCouldBeMetIsMet(t *testing.T) {
	var feasible atomic.Uint64
	race := func(seed uint64) []string {
		tr := &trial{random: rand.New(rand.NewPCG(seed, 2)), spec: specOf(seed)}
		couldBeMet, problems := tr.raceADeadline()
		if couldBeMet {
			feasible.Add(1)
		}
		if *onlySeed != 0 {
			t.Log("\n" + tr.transcript())
		}
		return problems
	}
	if *onlySeed != 0 {
		for _, problem := range race(*onlySeed) {
			t.Error(problem)
		}
		return
	}
	runs := *seeds / 2
	sweep(t, runs, race)
	if t.Logf("%d of the deadlines could be met", feasible.Load()); feasible.Load() < runs/3 {
		t.Errorf("only %d of %d deadlines could be met, which tests too little", feasible.Load(), runs)
	}
}

func (tr *trial) raceADeadline() (couldBeMet bool, problems []string) {
	// The controller has reaction to learn of the nodes' jobs and drain them, and slack to return a free one.
	const size, askedAfter, reaction, slack = 8, 4 * time.Minute, 30 * time.Second, 45 * time.Second
	wanted, notice, byWindow := 1+tr.random.IntN(size-1), 2*time.Minute+tr.within(8*time.Minute), tr.random.IntN(3) == 0
	due := Start.Add(askedAfter + notice)
	p := Pool("")
	p.Limits.MaxNodes, p.DrainTimeout = size, pick(tr, 0, time.Minute)
	if byWindow {
		p.Schedule, p.DrainTimeout = Window{From: due, Until: due.Add(time.Hour), MaxNodes: size - wanted, Notice: notice}, 0
	}
	tr.begin(p)
	tr.Machines.LossRate, tr.Head.ResumesWhileDrained = pick(tr, 0, 0.02), tr.flip()
	if tr.flip() {
		tr.KnowEnds()
	}
	tr.AddHosts("cn", size+2, 4)
	for range 60 {
		job := Job{Cores: pick(tr, 1, 2, 4, 4, 8), Duration: time.Minute + tr.within(pick(tr, 2*time.Minute, 8*time.Minute, 20*time.Minute))}
		job.Limit = pick(tr, job.Duration, job.Duration, 2*job.Duration, 0)
		tr.jobs = append(tr.jobs, tr.Head.Submit(job))
	}
	tr.Run(askedAfter)
	if !byWindow {
		if _, err := tr.Reclaim(grow.Reclaim{Nodes: wanted, By: due}); err != nil {
			return false, []string{err.Error()}
		}
	}
	tr.Run(reaction)
	couldBeMet = size-tr.heldPast(due.Add(-slack)) >= wanted
	for range tr.random.IntN(4) {
		tr.After(tr.within(notice-reaction-slack), tr.Restart)
	}

	tr.Run(due.Sub(tr.Now))
	held := len(tr.Machines.Live())
	// A node that was free in time, but is slow to stop, is warned of only at the deadline.
	tr.Run(time.Millisecond)
	isWarned := slices.ContainsFunc(tr.Events, func(e grow.Event) bool { return e.Kind == grow.Raised && e.Reason == grow.ReasonDeadlineAtRisk })
	switch {
	case held > size-wanted && couldBeMet:
		problems = append(problems, fmt.Sprintf("invariant 7: %d machines are held at the deadline, and %d could have been", held, size-wanted))
	case held > size-wanted && !isWarned:
		problems = append(problems, "the deadline was missed without a warning")
	}
	// The drains that were only in case must all have been undone.
	if tr.Run(25 * time.Minute); len(tr.Machines.Live()) > size-wanted {
		// A node that had resumed, and taken a job, may have turned out to be free sooner than another.
		tr.Run(25 * time.Minute)
	}
	if status := tr.Core.Status().Pools[0]; len(tr.Machines.Live()) > size-wanted || len(tr.Head.Jobs) > 15 && status.States.Running != size-wanted {
		problems = append(problems, fmt.Sprintf("in the end the pool has %+v, and should have %d running", status.States, size-wanted))
	}
	return couldBeMet, append(problems, tr.Violations...)
}

// heldPast counts the machines that are held for a job that truly runs past that time.
func (tr *trial) heldPast(at time.Time) int {
	late := map[*Entry]bool{}
	for _, job := range tr.Head.Jobs {
		for entry := range job.shares {
			if job.Started.Add(job.Duration).After(at) {
				late[entry] = true
			}
		}
	}
	return len(late)
}
