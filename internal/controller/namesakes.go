package controller

import (
	"context"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

// A run in the wrong folder would abandon the machines of the last one, and a
// teardown there would pass for a success. Both look for a framework of our name.

// lastLookLimit keeps a master that is away from holding up a teardown's end.
const lastLookLimit = 10 * time.Second

// lookForNamesakes does not tell of a failure, since the operator API is optional.
func (t *term) lookForNamesakes(ctx context.Context) {
	t.beside(ctx, callLimit, func(ctx context.Context) func(time.Time) {
		ids, _ := t.mesos.Namesakes(ctx)
		return func(time.Time) { t.controller.tellNamesakes(ids) }
	})
}

// lookForNamesakesLast ends a teardown, which must not claim more than it knows.
func (c *Controller) lookForNamesakesLast(ctx context.Context, mesos *framework.Scheduler) {
	ctx, cancel := context.WithTimeoutCause(ctx, lastLookLimit, fmt.Errorf("no answer within %s", lastLookLimit))
	defer cancel()
	ids, err := mesos.Namesakes(ctx)
	if err != nil {
		c.notice("namesakes-unknown", err.Error())
	}
	c.tellNamesakes(ids)
}

func (c *Controller) tellNamesakes(ids []string) {
	for _, id := range ids {
		c.notice("namesake", "its id is "+id+
			"; to carry on with its machines, give its --state-dir, or an empty one and --framework-id "+id)
	}
}
