package replay

import (
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/internal/text/units"
)

// watchdog ends a replay in which jobs wait, none runs, and the pool gets no larger.
type watchdog struct {
	since     time.Duration
	steps     int
	freeCores int
}

func (w *world) checkProgress(next time.Duration) error {
	const (
		mostSteps = 100_000
		longest   = 200 * year
	)
	dog := &w.watchdog
	switch {
	case len(w.queue.waiting) == 0 || len(w.queue.running) > 0:
		*dog = watchdog{since: next}
	case w.head.freeCores > dog.freeCores:
		*dog = watchdog{since: w.now, freeCores: w.head.freeCores}
	}
	patience := units.Day + 2*(w.BootTime+w.pool.SettleTime)
	if w.pool.Schedule != nil {
		patience += year
	}
	// A step that only the owner caused is no sign of a loop.
	if !w.room.cutShort {
		dog.steps++
	}
	if next-dog.since > patience || dog.steps > mostSteps {
		return w.stuck()
	}
	if next > longest {
		return errors.New("the jobs would take more than the limit of 200 years: allow more nodes")
	}
	return nil
}

func (w *world) stuck() error {
	job := w.jobs[w.queue.waiting[0]]
	advice := "check the pool's limits"
	switch {
	case w.pool.GatherTime > 0:
		advice = fmt.Sprintf("--all-or-nothing borrows only when all %d waiting cores fit in the pool: leave it out, or raise the maximum", w.queue.waitingCores)
	case w.pool.Schedule != nil:
		advice = "check that the schedule allows enough nodes, for longer than they take to boot"
	case w.pool.MaxAge > 0:
		advice = "check that --max-node-age lets enough nodes be up at once, beside the time that they take to boot"
	}
	return fmt.Errorf("the replay makes no progress: the job at line %d, submitted %s into the trace, waits for %d cores that the pool does not get; %s",
		job.Line, units.FormatDuration(job.Submit), w.shapeOf(job).cores, advice)
}
