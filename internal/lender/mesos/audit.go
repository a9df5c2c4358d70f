package mesos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// lastLookLimit keeps a master that is away from holding up the end of a run.
const lastLookLimit = 10 * time.Second

// Audit leaves the alert as it is if the master does not answer.
func (l *live) Audit(ctx context.Context) (ruledOut bool) {
	id := l.identity.Load().ID
	listed, err := l.scheduler.Frameworks(ctx)
	if err != nil {
		return false
	}
	l.wasListed.Store(isListed(listed, id))
	l.SetAlert(grow.ReasonNamesake, namesakes(abandoned(listed), l.config.Name, id))
	return isListed(listed, id) && len(abandoned(listed)) == 0
}

func (l *live) AuditTeardown(ctx context.Context) (ruledOut bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lastLookLimit, fmt.Errorf("no answer within %s", lastLookLimit))
	defer cancel()
	listed, err := listFrameworks(ctx, l.scheduler)
	// The master may list ours for a moment longer.
	listed = slices.DeleteFunc(listed, func(f framework.Framework) bool { return f.ID == l.establishedID })
	if others := namesakes(listed, l.config.Name, ""); others != nil {
		return false, others
	}
	if err != nil {
		l.Notice(grow.ReasonNamesakesUnknown, err.Error())
		// With a state of its own, a teardown can make do with the head's word.
		if l.ID() == "" || !errors.Is(err, framework.ErrWithheld) {
			return false, fmt.Errorf("another framework of this name cannot be ruled out: %w", err)
		}
	}
	return err == nil && l.wasListed.Load() && len(abandoned(listed)) == 0, nil
}
