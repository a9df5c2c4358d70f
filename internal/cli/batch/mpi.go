package batch

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

// partingTime is how long the proxies may outlast mpiexec, or it them.
const partingTime = 10 * time.Second

// mpi is the plan that gathers room for every rank, and runs one Hydra proxy on each machine.
type mpi struct {
	*run
	tries
	holdingSince time.Time
	restUntil    time.Time // after a hold that ran out, offers are left to others
	round        *round    // nil while gathering
}

// round is one try at the whole job.
type round struct {
	hydra     *hydra
	proxies   []*attempt
	unsettled int
	settled   time.Time // when the last proxy did
	exited    time.Time // when mpiexec did
	verdict   *verdict  // the first news that decides the round
}

type verdict struct {
	ending ending
	detail string
	rank   int // the one to blame, or noRank
}

const noRank = -1

func (p *mpi) wanted() int {
	if p.round != nil || p.tally.complete() {
		return 0
	}
	return p.job.Size
}

func (p *mpi) place(candidates []*candidate) (unused []*candidate) {
	if p.matcher.heldSlots() < p.job.Size {
		if !p.restUntil.IsZero() {
			return candidates
		}
		if p.holdingSince.IsZero() {
			p.holdingSince = time.Now()
		}
		return nil
	}
	p.holdingSince = time.Time{}
	// The fewer machines, the less of the ranks' talk crosses the network.
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return b.slots - a.slots })
	n := 0
	for missing := p.job.Size; missing > 0; n++ {
		candidates[n].slots = min(candidates[n].slots, missing)
		missing -= candidates[n].slots
	}
	if err := p.launch(candidates[:n]); err != nil {
		if p.ctx.Err() == nil {
			p.stop(Broken, err)
		}
		return candidates
	}
	return candidates[n:]
}

func (p *mpi) launch(candidates []*candidate) error {
	this := &round{unsettled: len(candidates)}
	var err error
	this.hydra, err = startHydra(p.ctx, p.job.MPI, candidates, p.console, hydraCallbacks{
		rankFailed: func(rank, status int) { p.post(func() { p.rankFailed(this, rank, status) }) },
		exited:     func(err error) { p.post(func() { p.hydraExited(this, err) }) },
	})
	if err != nil {
		return err
	}
	p.round = this
	rank := 0
	for i, on := range candidates {
		host := on.offers[0].Host
		files := taskFiles(source{Host: host})
		for r := rank; r < rank+on.slots; r++ {
			for _, s := range []stream{stdout, stderr} {
				files = append(files, outputFile{name: rankFile(strconv.Itoa(r), s), stream: s, source: source{Rank: &r, Host: host}})
			}
		}
		proxy, task := p.newAttempt(on, rank, on.slots, files)
		task.Command = p.job.commandWith(framework.EnvVar{Name: scriptVariable, Value: p.job.rankScript()})
		task.Command.Args = this.hydra.proxyCommands[i]
		p.scheduler.Launch(on.offers, task)
		this.proxies = append(this.proxies, proxy)
		rank += on.slots
	}
	return nil
}

func (p *mpi) rankFailed(in *round, rank, status int) {
	for _, proxy := range in.proxies {
		if proxy.rank <= rank && rank < proxy.rank+proxy.count {
			p.fail(in, verdict{failed, fmt.Sprintf("rank %d failed on %s (exit status %d)", rank, proxy.host, status), rank})
		}
	}
}

func (p *mpi) hydraExited(in *round, err error) {
	in.exited = time.Now()
	if err == nil {
		in.verdict = cmp.Or(in.verdict, &verdict{ending: finished})
	} else {
		p.fail(in, verdict{failed, fmt.Sprintf("a rank aborted, or mpiexec failed (%v)", err), noRank})
	}
	p.conclude(in)
}

// fail stops every rank, unless the round is decided already.
func (p *mpi) fail(in *round, v verdict) {
	if in.verdict == nil && !p.stopping() {
		in.verdict = &v
		in.hydra.muted.Store(true)
		p.killProxies(in)
	}
}

func (p *mpi) killProxies(in *round) {
	for _, proxy := range in.proxies {
		if p.live[proxy.ref.TaskID] != nil && proxy.killed.IsZero() {
			p.kill(proxy)
		}
	}
}

func (p *mpi) settle(proxy *attempt) {
	in := p.round
	p.vacate(proxy)
	if proxy.ending != finished {
		v := verdict{proxy.ending, "the proxy for " + proxy.describe(), noRank}
		// mpiexec notices a proxy's death first, but cannot say why it died.
		if in.verdict != nil && in.verdict.ending == failed && in.verdict.rank == noRank && proxy.killed.IsZero() {
			in.verdict.detail += "; " + v.detail
		}
		p.fail(in, v)
	}
	if in.unsettled--; in.unsettled == 0 {
		if in.settled = time.Now(); in.verdict != nil {
			in.hydra.kill()
		}
	}
	p.conclude(in)
}

// conclude acts on the verdict once mpiexec and every proxy have ended.
func (p *mpi) conclude(in *round) {
	if in.unsettled > 0 || in.exited.IsZero() || in.verdict == nil {
		return
	}
	p.round = nil
	v := in.verdict
	if v.ending == finished {
		p.tally.succeed(0, p.job.Size)
		for _, proxy := range in.proxies {
			p.tally.noteOutput(proxy)
		}
		return
	}
	if sequel, again := p.again(v.ending, p.job.Retries); again {
		p.console.notef("the MPI job was stopped: %s%s", v.detail, sequel)
		return
	}
	if p.tally.jobFault = errors.New("the MPI job was stopped: " + v.detail); v.rank != noRank {
		p.tally.fail(v.rank)
	}
}

func (p *mpi) review() {
	switch in := p.round; {
	case in != nil && p.stopping():
		in.hydra.muted.Store(true)
	case in != nil && !in.exited.IsZero() && time.Since(in.exited) > partingTime:
		p.killProxies(in)
	case in != nil && in.unsettled == 0 && time.Since(in.settled) > partingTime:
		p.fail(in, verdict{failed, "every proxy has ended, but mpiexec has not heard so", noRank})
		in.hydra.kill()
	case in != nil:
	case !p.restUntil.IsZero() && time.Now().After(p.restUntil):
		// All that is free comes at once, and not as each refusal runs out.
		p.restUntil = time.Time{}
		p.scheduler.Revive(nil)
	case p.matcher.heldSlots() == 0:
		p.holdingSince = time.Time{}
	case time.Since(p.holdingSince) > p.job.MPI.GatherTime:
		// Two jobs that each hold a part would wait for ever, and must not come back in step.
		p.matcher.lastHeld = p.matcher.heldSlots()
		p.restUntil = time.Now().Add(usualRefusal/2 + rand.N(usualRefusal))
		p.matcher.release(0)
	}
}

func (p *mpi) close() {
	if p.round != nil {
		p.round.hydra.kill()
		<-p.round.hydra.gone
	}
}
