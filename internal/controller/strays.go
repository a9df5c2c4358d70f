package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lender/mesos/ownership"
)

const (
	// adoptionTime lets Mesos tell of our tasks before their nodes are taken for orphans.
	adoptionTime = time.Second
	// strayPolls is how many poll intervals pass between two looks for strays.
	strayPolls = 6
	// lastLookLimit keeps a master that is away from holding up the end of a run.
	lastLookLimit = 10 * time.Second
)

// watchStrays keeps alerts up for machines that an earlier controller left behind.
// They take jobs, and nobody drains them.
func (t *term) watchStrays(ctx context.Context) {
	var next <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.subscribed:
			next = time.After(adoptionTime)
		case <-next:
			settings := t.controller.presentSettings()
			t.lookForStrays(ctx, settings)
			next = time.After(strayPolls * settings.Policy.PollInterval)
		}
	}
}

// lookForStrays leaves an alert as it is if the read behind it fails.
func (t *term) lookForStrays(ctx context.Context, settings *config.Settings) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	id := t.writer.registration.Load().id
	listed, err := t.mesos.Frameworks(ctx)
	if err == nil {
		t.isListed.Store(ownership.IsListed(listed, id))
		abandoned := ownership.Abandoned(listed)
		t.controller.SetAlert(grow.ReasonNamesake, ownership.Namesakes(abandoned, settings.Mesos.Name, id))
		if t.isListed.Load() && len(abandoned) == 0 {
			t.controller.SetAlert(grow.ReasonOrphanNodes, nil)
			return
		}
	}
	members, err := settings.Head.Members(ctx, settings.Policy.OwnerGroup)
	if err != nil {
		return
	}
	if status, err := t.controller.Status(ctx); err == nil {
		t.controller.SetAlert(grow.ReasonOrphanNodes, ownership.Orphans(members, settings, status.Nodes))
	}
}

// checkNothingIsLeft ends a teardown, which must not claim more than it knows.
// The term is nil if there was no framework to tear down.
func (c *Controller) checkNothingIsLeft(ctx context.Context, mesos *framework.Scheduler, t *term) error {
	settings := c.presentSettings()
	asking, cancel := context.WithTimeoutCause(ctx, lastLookLimit, fmt.Errorf("no answer within %s", lastLookLimit))
	defer cancel()
	listed, err := ownership.Frameworks(asking, mesos)
	if t != nil {
		// The master may list ours for a moment longer.
		listed = slices.DeleteFunc(listed, func(f framework.Framework) bool { return f.ID == t.establishedID })
	}
	if namesakes := ownership.Namesakes(listed, settings.Mesos.Name, ""); namesakes != nil {
		return namesakes
	}
	if err != nil {
		c.notice("namesakes-unknown", err.Error())
		// With a state of its own, a teardown can make do with the head's word.
		if t == nil || !errors.Is(err, framework.ErrWithheld) {
			return fmt.Errorf("another framework of this name cannot be ruled out: %w", err)
		}
	}

	var held []grow.NodeStatus
	if t != nil {
		if err == nil && t.isListed.Load() && len(ownership.Abandoned(listed)) == 0 {
			return nil
		}
		held = t.core.Status().Nodes
	}
	members, err := settings.Head.Members(ctx, settings.Policy.OwnerGroup)
	if err != nil {
		return fmt.Errorf("nodes from a lost state cannot be ruled out, since the head does not list its nodes: %w", err)
	}
	return ownership.Orphans(members, settings, held)
}
