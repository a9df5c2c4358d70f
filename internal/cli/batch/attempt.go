package batch

import (
	"cmp"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// askInterval is the wait for news of a launch or a kill, before asking or killing again.
	askInterval = 2 * time.Second
	// killMargin is how long a kill may take beyond the grace period.
	killMargin = 7 * time.Second
)

// attempt is one Mesos task. It runs count ranks, from rank on.
type attempt struct {
	rank, count int
	ref         framework.TaskRef
	host        string
	offerIDs    []string
	reading     *reading

	launched time.Time
	started  bool
	tooSlow  bool      // it is being killed for not starting
	askAt    time.Time // when to reconcile it; zero while its state is known
	killed   time.Time // of the first kill
	killedAt time.Time // of the last

	ending    ending
	detail    string
	outputErr error
}

// newAttempt records a task that is about to be launched on a candidate.
func (r *run) newAttempt(on *candidate, rank, count int, files []outputFile) (*attempt, framework.Task) {
	r.launches++
	offer, now := on.offers[0], time.Now()
	a := &attempt{
		rank: rank, count: count, host: offer.Host, offerIDs: on.offerIDs(), launched: now, askAt: now.Add(askInterval),
		ref: framework.TaskRef{TaskID: fmt.Sprintf("rank-%d.%d", rank, r.launches), AgentID: offer.AgentID},
	}
	a.reading = r.output.prepare(framework.Sandbox{AgentURL: offer.AgentURL, Host: offer.Host, FrameworkID: r.frameworkID, TaskID: a.ref.TaskID}, files)
	r.live[a.ref.TaskID] = a
	r.onHost[machineName(offer.Host)] += count
	r.matcher.launched(offer.AgentID)

	task := framework.Task{ID: a.ref.TaskID, Name: fmt.Sprintf("%s of %d", a.ranks(), r.job.Size), KillGrace: r.job.KillGrace}
	if share, n := r.job.Share, float64(count); !r.job.WholeNode {
		task.Share = framework.Resources{CPUs: n * share.CPUs, MemoryMB: n * share.MemoryMB, GPUs: n * share.GPUs}
	}
	return a, task
}

// vacate gives up an attempt's place on its machine, since its ranks may be placed again.
func (r *run) vacate(a *attempt) { r.onHost[machineName(a.host)] -= a.count }

func (a *attempt) ranks() string {
	if a.count == 1 {
		return fmt.Sprintf("rank %d", a.rank)
	}
	return fmt.Sprintf("ranks %d-%d", a.rank, a.rank+a.count-1)
}

// describe says what became of an attempt that did not finish.
func (a *attempt) describe() string {
	what := "failed"
	switch a.ending {
	case lost:
		what = "got lost"
	case notStarted, unplaced:
		what = "did not start"
	default:
	}
	return fmt.Sprintf("%s %s on %s (%s)", a.ranks(), what, a.host, a.detail)
}

func (r *run) updated(update framework.Update) {
	how, ended := endingOf(update)
	a := r.live[update.TaskID]
	switch {
	case a == nil && !ended:
		// It was given up for lost, and its rank may be running elsewhere by now.
		r.scheduler.Kill(framework.TaskRef{TaskID: update.TaskID, AgentID: update.AgentID})
	case a == nil:
	case !ended:
		a.askAt = time.Time{}
		if update.State == framework.TaskRunning && !a.started {
			a.started = true
			a.reading.follow()
		}
	case update.State == framework.TaskUnreachable:
		// It may be running, even if no news of its start came through.
		r.end(a, lost, cmp.Or(update.Message, string(update.State)))
	case how == lost && !a.started && !a.askAt.IsZero() && update.Reason == "REASON_RECONCILIATION":
		// If the ACCEPT was lost, the master still holds its offers for us.
		r.scheduler.Decline(a.offerIDs, 0)
		r.end(a, unplaced, "Mesos has no record of its launch")
	case how == lost && !a.started:
		r.end(a, notStarted, cmp.Or(update.Message, string(update.State)))
	default:
		r.end(a, how, cmp.Or(update.Message, string(update.State)))
	}
}

// end passes an attempt to the plan, once the rest of its output has been read.
func (r *run) end(a *attempt, how ending, detail string) {
	if a.tooSlow && how != finished {
		how, detail = notStarted, "not running after "+units.FormatDuration(r.job.StartTimeout)
	}
	a.ending, a.detail = how, detail
	delete(r.live, a.ref.TaskID)
	r.draining++
	wasCutShort := r.stopping()
	go func() {
		err := a.reading.finish(how)
		r.post(func() {
			r.draining--
			if a.outputErr = err; err != nil && (a.started || how == finished) {
				r.console.warnf("output of %s on %s may be missing: %v", a.ranks(), a.host, err)
			}
			if !wasCutShort || how == finished {
				r.plan.settle(a)
			}
		})
	}()
}

func (r *run) kill(a *attempt) {
	a.killedAt = time.Now()
	if a.killed.IsZero() {
		a.killed = a.killedAt
	}
	r.scheduler.Kill(a.ref)
}

func (r *run) killPatience() time.Duration { return r.job.KillGrace + killMargin }

func (r *run) reviewAttempts() {
	var unconfirmed []framework.TaskRef
	now := time.Now()
	for _, a := range r.live {
		switch killing := !a.killed.IsZero(); {
		case killing && now.Sub(a.killed) > r.killPatience():
			r.console.warnf("Mesos has not confirmed the end of %s on %s", a.ranks(), a.host)
			r.end(a, lost, "its kill was not confirmed")
		case !r.subscribed():
		case killing && now.Sub(a.killedAt) > askInterval:
			r.kill(a)
		case killing:
		case !a.askAt.IsZero() && now.After(a.askAt):
			a.askAt = now.Add(askInterval)
			unconfirmed = append(unconfirmed, a.ref)
		case !a.started && now.Sub(a.launched) > r.job.StartTimeout:
			a.tooSlow = true
			r.scheduler.Decline(a.offerIDs, 0)
			r.kill(a)
		}
	}
	if len(unconfirmed) > 0 {
		r.scheduler.Reconcile(unconfirmed)
	}
}
