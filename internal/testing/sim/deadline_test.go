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
		st := &storm{dice: rand.New(rand.NewPCG(seed, 2)), forecast: forecastOf(seed)}
		couldBeMet, problems := st.raceADeadline()
		if couldBeMet {
			feasible.Add(1)
		}
		if *onlySeed != 0 {
			t.Log("\n" + st.story())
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

func (st *storm) raceADeadline() (couldBeMet bool, problems []string) {
	// The controller has reaction to learn of the nodes' jobs and drain them, and slack to return a free one.
	const size, askedAfter, reaction, slack = 8, 4 * time.Minute, 30 * time.Second, 45 * time.Second
	wanted, notice, byWindow := 1+st.dice.IntN(size-1), 2*time.Minute+st.within(8*time.Minute), st.dice.IntN(3) == 0
	due := Start.Add(askedAfter + notice)
	p := Pool("")
	p.Limits.MaxNodes, p.DrainTimeout = size, pick(st, 0, time.Minute)
	if byWindow {
		p.Schedule, p.DrainTimeout = window{from: due, until: due.Add(time.Hour), maxNodes: size - wanted, notice: notice}, 0
	}
	st.begin(p)
	st.Machines.LossRate, st.Head.ResumesWhileDrained = pick(st, 0, 0.02), st.flip()
	if st.flip() {
		st.KnowEnds()
	}
	st.AddHosts("cn", size+2, 4)
	for range 60 {
		job := Job{Cores: pick(st, 1, 2, 4, 4, 8), Duration: time.Minute + st.within(pick(st, 2*time.Minute, 8*time.Minute, 20*time.Minute))}
		job.Limit = pick(st, job.Duration, job.Duration, 2*job.Duration, 0)
		st.jobs = append(st.jobs, st.Head.Submit(job))
	}
	st.Run(askedAfter)
	if !byWindow {
		if _, err := st.Reclaim(grow.Reclaim{Nodes: wanted, By: due}); err != nil {
			return false, []string{err.Error()}
		}
	}
	st.Run(reaction)
	couldBeMet = size-st.heldPast(due.Add(-slack)) >= wanted
	for range st.dice.IntN(4) {
		st.After(st.within(notice-reaction-slack), st.Restart)
	}

	st.Run(due.Sub(st.Now))
	held, alerts := len(st.Machines.Live()), st.Events
	isWarned := slices.ContainsFunc(alerts, func(e grow.Event) bool { return e.Kind == grow.Raised && e.Reason == grow.ReasonDeadlineAtRisk })
	switch {
	case held > size-wanted && couldBeMet:
		problems = append(problems, fmt.Sprintf("invariant 7: %d machines are held at the deadline, and %d could have been", held, size-wanted))
	case held > size-wanted && !isWarned:
		problems = append(problems, "the deadline was missed without a warning")
	}
	// The drains that were only in case must all have been undone.
	st.Run(25 * time.Minute)
	if status := st.Core.Status().Pools[0]; len(st.Machines.Live()) > size-wanted || len(st.Head.Jobs) > 15 && status.States.Running != size-wanted {
		problems = append(problems, fmt.Sprintf("in the end the pool has %+v, and should have %d running", status.States, size-wanted))
	}
	return couldBeMet, append(problems, st.Violations...)
}

// heldPast counts the machines that are held for a job that truly runs past that time.
func (st *storm) heldPast(at time.Time) int {
	late := map[*Entry]bool{}
	for _, job := range st.Head.Jobs {
		for entry := range job.shares {
			if job.Started.Add(job.Duration).After(at) {
				late[entry] = true
			}
		}
	}
	return len(late)
}
