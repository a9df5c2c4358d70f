package batch

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// independent is the plan that runs each rank as a task of its own, as room comes free.
type independent struct {
	*run
	next        int   // the lowest rank that was never launched
	again       []int // ranks to launch once more
	retryStates map[int]retryState
}

// retryState is the history of a rank that has not gone smoothly.
type retryState struct {
	tries
	agentID string // where it last went wrong
}

func newIndependent(r *run) *independent {
	return &independent{run: r, next: r.job.FirstRank, retryStates: map[int]retryState{}}
}

func (p *independent) wanted() int { return len(p.again) + p.job.Size - p.next }

// place fills one machine after another, which leaves the most machines whole for others.
func (p *independent) place(candidates []*candidate) (unused []*candidate) {
	tasks := map[*candidate][]framework.Task{}
	for open := slices.Clone(candidates); len(open) > 0 && p.wanted() > 0; {
		rank, i := p.take(), 0
		if s, retried := p.retryStates[rank]; retried && len(open) > 1 && open[0].agentID() == s.agentID {
			i = 1 // The fault may be the machine's.
		}
		on := open[i]
		_, task := p.newAttempt(on, rank, 1, taskFiles(source{Rank: &rank, Host: on.offers[0].Host}))
		task.Command = p.job.commandFor(rank, on.offers[0])
		if tasks[on] = append(tasks[on], task); len(tasks[on]) == on.slots {
			open = slices.Delete(open, i, i+1)
		}
	}
	for _, c := range candidates {
		if tasks[c] == nil {
			unused = append(unused, c)
		} else {
			p.scheduler.Launch(c.offers, tasks[c]...)
		}
	}
	return unused
}

func (p *independent) take() (rank int) {
	if len(p.again) > 0 {
		rank, p.again = p.again[0], p.again[1:]
		return rank
	}
	p.next++
	return p.next - 1
}

func (p *independent) settle(a *attempt) {
	if a.ending == finished {
		p.tally.succeed(a.rank, 1)
		p.tally.noteOutput(a)
		p.console.ended(a.rank, a.host, true, a.detail)
		return
	}
	s := p.retryStates[a.rank]
	sequel, again := s.again(a.ending, p.job.Retries)
	p.retryStates[a.rank] = retryState{s.tries, a.ref.AgentID}
	if again {
		p.vacate(a)
		p.again = append(p.again, a.rank)
		p.console.notef("%s%s", a.describe(), sequel)
		return
	}
	p.tally.fail(a.rank)
	p.console.warnf("%s", a.describe())
	p.console.ended(a.rank, a.host, false, a.detail)
}

// review ends a run that has used up its machines, since no others may ever come.
func (p *independent) review() {
	if len(p.live)+p.draining == 0 && p.matcher.exhausted() && time.Since(p.matcher.waitingSince) > p.job.StartTimeout {
		p.stop(Broken, fmt.Errorf("too few machines: gave up after %s of %s; ask for fewer ranks, allow more on a machine, or wait longer with --start-timeout",
			units.FormatDuration(p.job.StartTimeout), p.matcher.missing()))
	}
}

func (*independent) close() {}
