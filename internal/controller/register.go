package controller

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/internal/lender/mesos/ownership"
)

// subscribe keeps the subscription up, until ctx ends or only an operator can mend it.
func (t *term) subscribe(ctx context.Context, handle func(framework.Event)) error {
	subscription, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var refusal error
	err := t.mesos.Run(subscription, func(event framework.Event) {
		switch event := event.(type) {
		case framework.Subscribed:
			t.establishedID = event.FrameworkID
		case framework.Disconnected:
			if refusal = t.refusalIn(ctx, event.Err); refusal != nil {
				giveUp()
				return
			}
		}
		handle(event)
	})
	return errors.Join(err, refusal)
}

// refusalIn returns nil for a fault that may pass.
func (t *term) refusalIn(ctx context.Context, fault error) error {
	if _, beside := errors.AsType[ownership.NamesakeError](fault); beside {
		return fault
	}
	if !errors.Is(fault, framework.ErrPrincipalChanged) {
		return nil
	}
	change := ownership.PrincipalError{FrameworkID: t.askedID, Given: t.controller.options.Settings.Mesos.Principal}
	if saved := t.writer.registration.Load(); saved.accepted && saved.id == t.askedID {
		change.Registered = &saved.principal
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookLimit)
	defer cancel()
	listed, _ := t.mesos.Frameworks(ctx) // The message does without.
	return change.Per(listed)
}

// chooseID looks before it lets a framework register. A start in the wrong folder
// would otherwise abandon the machines of the last one.
func (t *term) chooseID(ctx context.Context, id string) (string, error) {
	if t.askedID = id; id != "" && id == t.establishedID {
		return id, nil
	}
	// Where the master will not say, watchStrays asks the head.
	err := ownership.CheckName(ctx, t.mesos, t.controller.options.Settings.Mesos.Name, id)
	if err != nil && !errors.Is(err, framework.ErrWithheld) {
		return "", err
	}
	if id != "" {
		return id, nil
	}

	// An id from the master could be lost in a crash, and leave a namesake behind.
	id = "hpcpool-" + strings.ToLower(rand.Text())
	t.writer.registration.Store(&registration{id: id})
	if err := t.writer.saveRegistration(ctx); err != nil {
		return "", fmt.Errorf("the framework's id must be saved before it registers: %w", err)
	}
	t.askedID = id
	return id, nil
}

// keepRegistration saves what a master has accepted. After a failure, the core's next write carries it.
func (t *term) keepRegistration(ctx context.Context, id string) {
	t.writer.registration.Store(&registration{id, t.controller.options.Settings.Mesos.Principal, true})
	t.helpers.Go(func() { _ = t.writer.saveRegistration(ctx) })
}
