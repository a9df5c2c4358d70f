package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	tickInterval = 250 * time.Millisecond
	// spareTries is how often to fail to subscribe, beyond once for each master, before giving up.
	spareTries      = 3
	teardownTimeout = 5 * time.Second
	// lastWordsTime is how long a run that was cut short reads output after its tasks' time to end.
	lastWordsTime = 5 * time.Second
)

// plan decides what to launch, and what comes of it.
type plan interface {
	// wanted is how many ranks need a machine now.
	wanted() int
	// place launches on the candidates, and returns those it has no use for.
	place(candidates []*candidate) (unused []*candidate)
	// settle takes an attempt that has ended, once its output is shown.
	settle(a *attempt)
	// review acts on the passing of time, and on the run's stopping.
	review()
	// close ends whatever the plan has started on this machine.
	close()
}

// run is one call of Run.
type run struct {
	job       *Job
	ctx       context.Context // ends on interruption or time-out
	console   *Console
	scheduler *framework.Scheduler
	output    *output
	plan      plan
	matcher   offerMatcher
	tally     tally

	posted chan func() // from other goroutines, to be run by the owner
	over   chan struct{}

	frameworkID string // empty until the first subscription
	lost        error  // why there is no subscription now
	failedTries int

	live     map[string]*attempt // by task id
	onHost   map[string]int      // the ranks that run or have run on each machine
	draining int                 // attempts that have ended, with output still to show
	launches int

	stopped Result // its Outcome is set once the run is cut short
}

// Run carries out a job, and leaves no task behind. Ending ctx interrupts it.
// Its error is about job.Mesos; everything else is in the result.
func Run(ctx context.Context, job Job, console *Console) (Result, error) {
	scheduler, err := framework.New(job.Mesos)
	if err != nil {
		return Result{}, err
	}
	// Mesos and the agents are needed most once ctx has ended.
	background, release := context.WithCancel(context.WithoutCancel(ctx))
	defer release()
	working := ctx
	if job.Timeout > 0 {
		var cancel context.CancelFunc
		working, cancel = context.WithTimeout(ctx, job.Timeout)
		defer cancel()
	}
	console.broken, console.fail = context.WithCancelCause(context.Background())
	r := &run{
		job: &job, ctx: working, console: console, scheduler: scheduler, output: newOutput(background, job.Sandboxes, console),
		tally: newTally(&job), posted: make(chan func()), over: make(chan struct{}),
		live: map[string]*attempt{}, onHost: map[string]int{},
	}
	r.matcher = newOfferMatcher(r)
	if r.plan = newIndependent(r); job.MPI != nil {
		r.plan = &mpi{run: r}
	}
	go func() {
		if err := scheduler.Run(background, func(event framework.Event) { r.post(func() { r.handleEvent(event) }) }); err != nil {
			r.post(func() { r.stop(Broken, err) })
		}
	}()

	impatient, giveUp := context.WithCancel(background)
	defer giveUp()
	defer context.AfterFunc(working, func() { time.AfterFunc(r.killPatience()+lastWordsTime, giveUp) })()
	r.loop(impatient)
	close(r.over)
	r.plan.close()
	r.unregister(background)
	return console.finish(impatient, r.tally.result(r.stopped)), nil
}

func (r *run) loop(impatient context.Context) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	cut, broken := r.ctx.Done(), r.console.broken.Done()
	for !r.stopping() && !r.tally.complete() || len(r.live)+r.draining > 0 {
		select {
		case act := <-r.posted:
			act()
		case <-ticker.C:
			r.review()
		case <-cut:
			cut = nil
			r.stopForContext()
		case <-broken:
			broken = nil
			r.stop(Broken, r.console.fault())
		case <-impatient.Done():
			r.stopForContext()
			// This goes with the result, since the console may be what is stuck.
			if r.stopping() && r.job.Sandboxes != nil {
				r.stopped.Err = fmt.Errorf("%w; the last output of %s was not shown in time, and stays on the agents",
					r.stopped.Err, units.Counted(len(r.live)+r.draining, "task"))
			}
			return
		}
		r.matcher.adjust()
	}
}

// post has the run's own goroutine act, unless the run is over.
func (r *run) post(act func()) {
	select {
	case r.posted <- act:
	case <-r.over:
	}
}

func (r *run) handleEvent(event framework.Event) {
	switch event := event.(type) {
	case framework.Subscribed:
		if r.lost != nil && r.frameworkID != "" {
			r.console.notef("back in touch with Mesos")
		}
		r.frameworkID, r.lost = event.FrameworkID, nil
		r.matcher.reset()
		for _, a := range r.live {
			a.askAt = time.Now() // Updates may have been missed.
		}
	case framework.Disconnected:
		r.disconnected(event.Err)
	case framework.Removed:
		for _, a := range r.live {
			r.end(a, lost, "Mesos removed the framework, and its tasks with it")
		}
	case framework.Offers:
		r.matcher.offered(event.Offers)
	case framework.Rescinded:
		r.matcher.rescinded(event.OfferID)
	case framework.InverseOffers:
		for _, offer := range event.Offers {
			r.scheduler.AnswerInverseOffers([]string{offer.ID}, false, longRefusal)
		}
	case framework.Update:
		r.updated(event)
	case framework.CallFailed:
		r.console.notef("%s failed: %v", event.Call, event.Err)
	}
}

func (r *run) disconnected(err error) {
	if r.frameworkID == "" {
		if r.failedTries++; r.failedTries >= len(r.job.Mesos.Masters)+spareTries {
			r.stop(Broken, fmt.Errorf("cannot register with Mesos: %w", err))
		}
	} else if r.lost == nil {
		r.console.notef("out of touch with Mesos, and trying again: %v", err)
	}
	r.lost = err
	r.matcher.reset()
}

func (r *run) subscribed() bool { return r.frameworkID != "" && r.lost == nil }

func (r *run) review() {
	r.reviewAttempts()
	r.plan.review()
	r.matcher.explain()
	running := 0
	for _, a := range r.live {
		running += a.count
	}
	r.console.showProgress(r.tally.progress(running))
}

func (r *run) stopForContext() {
	if !errors.Is(r.ctx.Err(), context.DeadlineExceeded) {
		r.stop(Interrupted, errors.New("interrupted"))
		return
	}
	reason := "timed out after " + units.FormatDuration(r.job.Timeout)
	if missing := r.matcher.missing(); missing != "" {
		reason += ", " + missing
	}
	r.stop(TimedOut, errors.New(reason))
}

// stop cuts the run short. Only the first reason counts.
func (r *run) stop(outcome Outcome, why error) {
	if r.stopping() || r.tally.complete() {
		return
	}
	r.stopped = Result{Outcome: outcome, Err: why}
	if len(r.live) > 0 && outcome != Broken {
		r.console.notef("stopping %s", units.Counted(len(r.live), "task"))
	}
	r.plan.review()
	for _, a := range r.live {
		r.kill(a)
	}
}

func (r *run) stopping() bool { return r.stopped.Outcome != "" }

// unregister also ends any task whose kill went unconfirmed.
func (r *run) unregister(ctx context.Context) {
	if r.frameworkID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, teardownTimeout)
	defer cancel()
	if err := r.scheduler.Teardown(ctx); err != nil {
		r.console.warnf("%v; Mesos removes it, and any task, %s after it notices that we are gone",
			err, units.FormatDuration(r.job.Mesos.FailoverTimeout))
	}
}
