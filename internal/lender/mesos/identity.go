package mesos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// startingID lets --framework-id stand in for a lost state, but never abandon saved nodes.
func startingID(state grow.State, given string) string {
	if given == "" || state.LenderID != "" && lender.HoldsMachines(state) {
		return state.LenderID
	}
	return given
}

func (l *live) takeSavedIdentity() {
	given := l.config.ID
	if l.config.ID = startingID(l.State, given); given != "" && l.config.ID != given {
		l.Notice(grow.ReasonConfigWarning, fmt.Sprintf(
			"--framework-id %s is ignored, because the saved state holds nodes of %s; drop the flag, or give it an empty --state-dir",
			given, l.config.ID))
	}
	l.adopting = given != "" && l.config.ID == given
	if lender.IsEstablished(l.State) {
		l.establishedID = l.State.LenderID
	}
}

func (l *live) save(ctx context.Context, identity lender.Identity) <-chan error {
	l.identity.Store(&identity)
	return l.Save(ctx, identity)
}

// subscribe keeps the subscription up, until ctx ends or only an operator can mend it.
func (l *live) subscribe(ctx context.Context, handle func(framework.Event)) error {
	subscription, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var refusal error
	err := l.scheduler.Run(subscription, func(event framework.Event) {
		switch event := event.(type) {
		case framework.Subscribed:
			l.establishedID = event.FrameworkID
			// After a failure, the core's next write carries it.
			l.save(ctx, lender.Identity{ID: event.FrameworkID, Principal: l.config.Principal, Accepted: true})
		case framework.Removed:
			l.noteRemoval(ctx, event.FrameworkID)
		case framework.Disconnected:
			if refusal = l.refusalIn(ctx, event.Err); refusal != nil {
				giveUp()
				return
			}
		}
		handle(event)
	})
	return errors.Join(err, refusal)
}

// refusalIn returns nil for a fault that may pass.
func (l *live) refusalIn(ctx context.Context, fault error) error {
	if _, found := errors.AsType[namesakeError](fault); found {
		return fault
	}
	if !errors.Is(fault, framework.ErrPrincipalChanged) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookLimit)
	defer cancel()
	listed, _ := l.scheduler.Frameworks(ctx) // The message does without.
	return newPrincipalError(l.askedID, l.config.Principal, *l.identity.Load(), listed)
}

// chooseID looks before it lets a framework register. A start in the wrong folder
// would otherwise abandon the machines of the last one.
func (l *live) chooseID(ctx context.Context, id string) (string, error) {
	if l.askedID = id; id != "" && id == l.establishedID {
		return id, nil
	}
	// Where the master will not say, the controller asks the head.
	if err := checkName(ctx, l.scheduler, l.config.Name, id); err != nil && !errors.Is(err, framework.ErrWithheld) {
		return "", err
	}
	if id != "" {
		return id, nil
	}

	// An id from the master could be lost in a crash, and leave a namesake behind.
	id = "hpcpool-" + strings.ToLower(rand.Text())
	if err := <-l.save(ctx, lender.Identity{ID: id}); err != nil {
		return "", fmt.Errorf("the framework's id must be saved before it registers: %w", err)
	}
	l.askedID = id
	return id, nil
}
