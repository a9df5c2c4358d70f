// Package command is the client of a head that is a site's own program. Each call
// runs it once, with a verb as its argument and JSON on its standard input and output.
//
// docs/command-head.md has the protocol.
package command

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// Client is an [hpcclient.Head] without groups.
type Client struct {
	path    string
	timeout time.Duration
	// littered is the verb of the first call that left processes behind.
	littered atomic.Pointer[verb]
}

// verb is the program's one argument.
type verb string

const (
	demandVerb verb = "demand"
	nodesVerb  verb = "nodes"
)

var changeVerbs = map[hpcclient.Step]verb{hpcclient.Drain: "drain", hpcclient.Resume: "resume", hpcclient.Remove: "remove"}

// New runs nothing. The timeout is for each call.
func New(path string, timeout time.Duration) *Client { return &Client{path: path, timeout: timeout} }

// Members finds none, since the protocol has no groups.
func (c *Client) Members(ctx context.Context, _ string) ([]hpcclient.Node, error) {
	return nil, ctx.Err()
}

// Apply never gives [hpcclient.ErrRefused]. That counts as evidence against a job,
// and an exit status does not tell a refusal from a crash.
func (c *Client) Apply(ctx context.Context, order hpcclient.Order) error {
	change, known := changeVerbs[order.Step]
	if !known {
		return fmt.Errorf("a head command has no verb for the step %s", order.Step)
	}
	if len(order.Names) == 0 {
		return ctx.Err()
	}
	_, err := c.call(ctx, change, request{Names: order.Names})
	return err
}

// Warning names a fault that failed no call, or is empty. Once given, it stays the same.
func (c *Client) Warning() string {
	if v := c.littered.Load(); v != nil {
		return c.fault(*v, "left processes running, which were killed: have it wait for all that it starts").Error()
	}
	return ""
}

// fault starts with the command line, so that it can be tried by hand.
func (c *Client) fault(v verb, format string, args ...any) error {
	return fmt.Errorf("'%s %s' %w", c.path, v, fmt.Errorf(format, args...))
}
