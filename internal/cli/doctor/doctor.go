// Package doctor checks whether a controller could work with given settings.
//
// It changes nothing, so it is safe beside a live controller: it only reads from
// the head, never subscribes under the saved framework id, and neither writes
// nor locks anything in the state directory.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/diagnosis"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// site is what the checks look at.
type site struct{ *config.Settings }

// Run makes every check side by side, and gives each the time limit.
func Run(ctx context.Context, settings *config.Settings, limit time.Duration, now time.Time) Report {
	s := site{settings}
	head, lender := s.HeadChecks(settings, now), s.Lender.Checks(s)
	checks := slices.Concat(
		[]diagnosis.Check{s.checkSettings, func(context.Context) []diagnosis.Finding { return s.checkExpiry(now) }},
		head.Checks,
		[]diagnosis.Check{s.checkDemand},
		lender.Checks,
		[]diagnosis.Check{s.checkState, s.checkListener},
	)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %v", limit))
	defer cancel()
	found := diagnosis.SideBySide(checks, func(c diagnosis.Check) []diagnosis.Finding { return c(ctx) })
	return newReport(slices.Concat(slices.Concat(found...), head.Reminders, lender.Reminders))
}

func (s site) checkSettings(context.Context) []diagnosis.Finding {
	about := diagnosis.About("settings", "")
	if len(s.Warnings) == 0 {
		return []diagnosis.Finding{about.OK("valid, with %s", units.Counted(len(s.Policy.Pools), "pool"))}
	}
	var found []diagnosis.Finding
	for _, warning := range s.Warnings {
		found = append(found, about.Warn("%s", warning).WithMend("change that setting unless it is meant; 'hpcpool check-config' shows all that are in force"))
	}
	return found
}
