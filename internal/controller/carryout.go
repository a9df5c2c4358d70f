package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// callLimit is a backstop. Each request within a call has a shorter deadline of its own.
const callLimit = 2 * time.Minute

func (t *term) carryOut(ctx context.Context, plan grow.Plan) {
	saves := plan.Save != nil && !t.unregistered
	t.saves.roundEnded(saves)
	if saves {
		t.helpers.Go(func() {
			err := t.writer.save(ctx, *plan.Save)
			t.post(func(now time.Time) {
				t.core.Saved(err, now)
				t.saves.ended(err)
			})
		})
	}
	t.callHead(ctx, plan)
	t.callMesos(ctx, plan)
}

func (t *term) callHead(ctx context.Context, plan grow.Plan) {
	// A reload may replace t.head while these calls are under way.
	head := t.head
	if plan.ReadDemand {
		t.beside(ctx, func(ctx context.Context) func(time.Time) {
			demand, err := head.Demand(ctx)
			return func(now time.Time) { t.poller.DemandRead(demand, err, now) }
		})
	}
	if len(plan.ReadNodes.Hosts) > 0 {
		t.beside(ctx, func(ctx context.Context) func(time.Time) {
			nodes, err := head.Nodes(ctx, plan.ReadNodes.Hosts)
			if err != nil && !errors.Is(err, hpcclient.ErrActivityUnknown) {
				nodes = nil
			}
			return func(now time.Time) { t.poller.NodesRead(nodes, err, now) }
		})
	}
	for _, order := range plan.Orders {
		order.Template = t.setups[order.Pool].Template
		t.beside(ctx, func(ctx context.Context) func(time.Time) {
			err := head.Apply(ctx, order.Order)
			return func(now time.Time) { t.core.OrderDone(order.ID, err, now) }
		})
	}
}

func (t *term) callMesos(ctx context.Context, plan grow.Plan) {
	t.negotiator.Apply(plan.Lender, time.Now())
	if plan.Lender.Leave && !t.unregistered {
		t.unregistered = true
		t.helpers.Go(func() {
			if err := t.mesos.Teardown(ctx); err != nil && ctx.Err() == nil {
				t.ended <- fmt.Errorf("every machine is returned, but the framework is still registered: %w", err)
			}
		})
	}
}

// forgetEverything empties the state after a teardown, so that the next run starts afresh.
func (t *term) forgetEverything(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	if err := t.writer.empty(ctx); err != nil {
		return fmt.Errorf("the framework is unregistered, but the state could not be emptied: %w", err)
	}
	t.controller.notice("teardown", "the framework is unregistered")
	return nil
}
