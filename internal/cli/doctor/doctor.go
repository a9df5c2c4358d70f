// Package doctor checks whether a controller could work with given settings.
//
// It changes nothing, so it is safe beside a live controller: it only reads from
// the head, never subscribes under the saved framework id, and neither writes
// nor locks anything in the state directory.
package doctor

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// check is work that waits for no other. It must return once ctx has ended.
type check func(ctx context.Context) []Finding

// site is what the checks look at.
type site struct {
	*config.Settings
	now time.Time
}

// Run makes every check side by side, and gives each the time limit.
func Run(ctx context.Context, settings *config.Settings, limit time.Duration, now time.Time) Report {
	s := site{settings, now}
	head := s.product()
	checks := slices.Concat(
		[]check{s.checkSettings, s.checkClientCertificate},
		head.checks,
		[]check{s.checkDemand, s.checkMasters, s.checkFramework, s.checkAgents, s.checkState, s.checkListener},
	)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, lateError(limit))
	defer cancel()
	found := sideBySide(checks, func(c check) []Finding { return c(ctx) })
	return newReport(slices.Concat(slices.Concat(found...), head.reminders, s.reminders()))
}

type lateError time.Duration

func (e lateError) Error() string { return "no answer within " + time.Duration(e).String() }

// sideBySide calls do for all the items at once, and keeps their order.
func sideBySide[Item, Result any](items []Item, do func(Item) Result) []Result {
	results := make([]Result, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		all.Go(func() { results[i] = do(item) })
	}
	all.Wait()
	return results
}

func (s site) checkSettings(context.Context) []Finding {
	about := topic{check: "settings"}
	if len(s.Warnings) == 0 {
		return []Finding{about.ok("valid, with %s", units.Counted(len(s.Policy.Pools), "pool"))}
	}
	var found []Finding
	for _, warning := range s.Warnings {
		found = append(found, about.warn("%s", warning).mend("change that setting unless it is meant; 'hpcpool check-config' shows all that are in force"))
	}
	return found
}

// reminders are what no read from here can tell, whatever the head.
func (s site) reminders() []Finding {
	return []Finding{
		topic{check: "node-setup"}.unchecked("whether the setup command, its paths and its URLs work on the machines").
			mend("run the command that 'hpcpool check-config' shows on one machine, as the Mesos agent's account"),
		topic{check: "reservations"}.unchecked("whether a machine is reserved for another role, so that it is never offered whole").
			mend("run 'hpcpool run --dry-run' with a job queued, and look for not-whole"),
	}
}
