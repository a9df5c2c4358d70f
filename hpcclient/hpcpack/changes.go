package hpcpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Apply implements [hpcclient.Head].
func (c *Client) Apply(ctx context.Context, order hpcclient.Order) error {
	switch order.Step {
	case hpcclient.Admit:
		return c.admit(ctx, order.Names, order.Template)
	case hpcclient.Group:
		return c.addToGroups(ctx, order.Names, order.Groups)
	case hpcclient.Resume:
		return c.change(ctx, "nodes/bringOnline", order.Names)
	case hpcclient.Drain:
		return c.drain(ctx, order.Names)
	case hpcclient.Remove:
		return c.change(ctx, "nodes/remove", order.Names)
	default:
		return fmt.Errorf("HPC Pack has no step %q", order.Step)
	}
}

func (c *Client) admit(ctx context.Context, names []string, template string) error {
	if template == "" && len(names) > 0 {
		return errors.New(`nodes need a template: name one, such as "Default ComputeNode Template"`)
	}
	return inBatches(names, func(batch []string) error {
		return c.heads.do(ctx, post("nodes/assignTemplate", nodeSelection{NodeNames: batch, TemplateName: template}))
	})
}

func (c *Client) drain(ctx context.Context, names []string) error {
	err := c.change(ctx, "nodes/takeOffline", names)
	// A 500 may be any fault, so it says nothing about the names.
	if onlyAnswered(err, func(status int) bool { return isRejection(status) || status == http.StatusNotFound }) {
		return fmt.Errorf("%w: %w", hpcclient.ErrRefused, err)
	}
	return err
}

func (c *Client) change(ctx context.Context, route Route, names []string) error {
	return inBatches(names, func(batch []string) error { return c.heads.do(ctx, post(route, batch)) })
}

// inBatches returns the first failure. It goes on after a refusal, so that one
// bad name cannot hold up the batches behind it.
func inBatches(names []string, send func(batch []string) error) error {
	var first error
	for batch := range slices.Chunk(names, batchSize) {
		err := send(batch)
		first = cmp.Or(first, err)
		if err != nil && !wasRefused(err) {
			break
		}
	}
	return first
}
