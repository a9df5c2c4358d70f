package controller

import (
	"context"
	"errors"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// ErrNotActive answers a request to a controller that is starting, standing by or stopping.
var ErrNotActive = errors.New("this controller is not the active one")

// StandbyError is an [ErrNotActive] from a controller that waits to be elected. The API serves it as it is.
type StandbyError struct {
	// Detail names the active controller or, with CutOff, why ZooKeeper cannot be reached.
	Detail string `json:"detail"`
	CutOff bool   `json:"cut_off"`
}

func (e *StandbyError) Error() string { return ErrNotActive.Error() + " (" + e.Detail + ")" }
func (e *StandbyError) Unwrap() error { return ErrNotActive }

// Do runs a request on the goroutine that owns the core. After an error of ctx it may still be running.
func (c *Controller) Do(ctx context.Context, request func(core *grow.Core, now time.Time) error) error {
	return c.ask(ctx, func(l *loop, now time.Time, answer chan<- error) { answer <- request(l.core, now) })
}

// ask hands a request to the loop, and waits for its one answer, which may come in a later round.
func (c *Controller) ask(ctx context.Context, request func(l *loop, now time.Time, answer chan<- error)) error {
	l := c.active.Load()
	if l == nil {
		if standby := c.standby.Load(); standby != nil {
			return standby
		}
		return ErrNotActive
	}
	answer := make(chan error, 1)
	input := func(now time.Time) {
		// A caller that has given up does not expect the change.
		if ctx.Err() == nil {
			request(l, now, answer)
		}
	}
	// The second pass only waits, since a nil channel takes nothing.
	for inbox := l.inbox; ; inbox = nil {
		select {
		case inbox <- input:
		case err := <-answer:
			return err
		case <-l.done:
			return ErrNotActive
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Overview is [grow.Core.Overview], which costs the loop the same at any size.
func (c *Controller) Overview(ctx context.Context) (grow.Status, error) {
	return read(ctx, c, (*grow.Core).Overview)
}

// Describe is [grow.Core.Describe].
func (c *Controller) Describe(ctx context.Context, selection grow.Selection) (grow.Status, error) {
	return read(ctx, c, func(core *grow.Core) grow.Status { return core.Describe(selection) })
}

// Status copies every node, while the loop waits.
func (c *Controller) Status(ctx context.Context) (grow.Status, error) {
	return c.Describe(ctx, grow.Selection{All: true})
}

// NodeNames is [grow.Core.NodeNames].
func (c *Controller) NodeNames(ctx context.Context) ([]string, error) {
	return read(ctx, c, (*grow.Core).NodeNames)
}

// read asks the core a question.
func read[Answer any](ctx context.Context, c *Controller, question func(*grow.Core) Answer) (none Answer, _ error) {
	var answer Answer
	if err := c.Do(ctx, func(core *grow.Core, _ time.Time) error {
		answer = question(core)
		return nil
	}); err != nil {
		return none, err
	}
	return answer, nil
}

// FindJob asks the head about one job, beside the loop.
func (c *Controller) FindJob(ctx context.Context, id string) (hpcclient.JobReport, error) {
	if finder, knowsJobs := c.Settings().Head.(hpcclient.JobFinder); knowsJobs {
		return finder.FindJob(ctx, id)
	}
	return hpcclient.JobReport{}, hpcclient.ErrNoJobs
}
