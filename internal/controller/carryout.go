package controller

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/config"
)

// callLimit is a backstop for a call to the head, which may make several requests
// that each take up to --head-timeout, or read a long queue for minutes.
func callLimit(settings *config.Settings) time.Duration {
	const requests = 12
	return max(10*time.Minute, requests*min(settings.HeadTimeout, math.MaxInt64/requests))
}

func (l *loop) carryOut(ctx context.Context, plan grow.Plan) {
	l.saves.roundEnded(plan.Save)
	if plan.Save != nil {
		l.helpers.Go(func() {
			err := l.writer.save(ctx, *plan.Save)
			l.post(func(now time.Time) {
				l.core.Saved(err, now)
				l.saves.ended(err)
			})
		})
	}
	l.callHead(ctx, plan)
	if plan.Lender.Leave && !l.controller.options.Teardown.Force {
		l.startLastLook(ctx)
		plan.Lender.Leave = l.lastLook.passed
	} else {
		l.lastLook = nil
	}
	l.lender.Apply(plan.Lender)
	l.leaving = l.leaving || plan.Lender.Leave
}

func (l *loop) callHead(ctx context.Context, plan grow.Plan) {
	// A reload may replace the head while these calls are under way.
	head := l.settings.Head
	if plan.ReadDemand {
		l.runAsync(ctx, func(ctx context.Context) func(time.Time) {
			demand, err := head.Demand(ctx)
			return func(now time.Time) { l.poller.DemandRead(demand, err, now) }
		})
	}
	if len(plan.ReadNodes.Hosts) > 0 {
		l.runAsync(ctx, func(ctx context.Context) func(time.Time) {
			nodes, err := head.Nodes(ctx, plan.ReadNodes.Hosts)
			if err != nil && !errors.Is(err, hpcclient.ErrActivityUnknown) {
				nodes = nil
			}
			return func(now time.Time) { l.poller.NodesRead(nodes, err, now) }
		})
	}
	for _, order := range plan.Orders {
		order.Template = l.setups[order.Pool].Template
		l.runAsync(ctx, func(ctx context.Context) func(time.Time) {
			err := head.Apply(ctx, order.Order)
			return func(now time.Time) { l.core.OrderDone(order.ID, err, now) }
		})
	}
}

// runAsync makes a call to the head off the loop, and posts the report that it returns.
func (l *loop) runAsync(ctx context.Context, call func(context.Context) func(now time.Time)) {
	ctx, cancel := context.WithTimeout(ctx, callLimit(l.settings))
	l.helpers.Go(func() {
		defer cancel()
		l.post(call(ctx))
	})
}

// forgetEverything empties the state after a teardown, so that the next run starts afresh.
func (l *loop) forgetEverything(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit(l.settings))
	defer cancel()
	if err := l.writer.empty(ctx); err != nil {
		return fmt.Errorf("the controller has left the lender, but the state could not be emptied: %w", err)
	}
	l.controller.notice(grow.ReasonTeardown, "the controller has left the lender")
	return nil
}
