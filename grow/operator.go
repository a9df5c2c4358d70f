package grow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// ErrNotFound is wrapped by the error for a node, pool or host that the core does not have.
var ErrNotFound = errors.New("not found")

// DrainNode gives a node back once its jobs have ended, or with force at once.
// Demand does not cancel this drain.
func (c *Core) DrainNode(name string, force bool, now time.Time) error {
	c.tick(now)
	n := c.nodes.Get(name)
	if n == nil || n.TaskEnded || n.State == heartbeat.Closed {
		return fmt.Errorf("node %q: %w among those held", name, ErrNotFound)
	}
	c.giveBack(n, operator, force)
	return nil
}

func (c *Core) giveBack(n *node, why reason, force bool) {
	if isStaying(n) {
		c.drain(n, why, false, "")
	}
	if n.State == heartbeat.Draining && force {
		c.release(n, forced, "")
	}
	switch {
	case n.State == heartbeat.Closing && force && !n.TaskEnded:
		n.Update(func(r *heartbeat.Record) {
			r.Reason, r.Departure = forced, heartbeat.Departure{By: r.Since, Force: true}
		})
	case n.State == heartbeat.Draining && n.Reason != why:
		n.Update(func(r *heartbeat.Record) { r.Reason, r.Departure.Cancellable = why, false })
		c.tell(Noticed, why, about(n), "its drain can no longer be cancelled")
	}
}

// Pause stops a pool from borrowing and from starting to give nodes back, until
// the given time or, if that is zero, until Unpause. What is under way goes on.
func (c *Core) Pause(name string, until, now time.Time) error {
	c.tick(now)
	p, err := c.configuredPool(name)
	if err != nil {
		return err
	}
	p.record.Paused, p.record.PausedUntil = true, until
	detail := "until it is resumed"
	if !until.IsZero() {
		detail = "until " + until.UTC().Format(time.RFC3339)
	}
	c.tell(Noticed, paused, p.subject(), detail)
	return nil
}

// Unpause ends a pause. It does nothing to a pool that is not paused.
func (c *Core) Unpause(name string, now time.Time) error {
	c.tick(now)
	p, err := c.configuredPool(name)
	if err == nil && p.record.Paused {
		c.unpause(p, "an operator asked for it")
	}
	return err
}

func (c *Core) unpause(p *pool, detail string) {
	p.record.Paused, p.record.PausedUntil = false, time.Time{}
	c.tell(Noticed, resumed, p.subject(), detail)
}

func (c *Core) configuredPool(name string) (*pool, error) {
	if p := c.findPool(name); p != nil && !p.removed {
		return p, nil
	}
	return nil, fmt.Errorf("pool %q: %w", name, ErrNotFound)
}

// Unquarantine forgets a host's failed setups, and lets a pool that is probing
// try at once. The host may be given by its short name.
func (c *Core) Unquarantine(host string, now time.Time) error {
	c.tick(now)
	found := false
	for _, known := range sortedKeys(c.hosts) {
		if strings.EqualFold(known, host) || !strings.Contains(host, ".") && c.nodes.Name(known) == c.nodes.Name(host) {
			found = true
			c.forgetHost(known)
			c.tell(Noticed, quarantineLifted, Event{Host: known, Node: c.nodes.Name(known)}, "")
		}
	}
	if !found {
		return fmt.Errorf("host %q: %w among those that failed setup", host, ErrNotFound)
	}
	for _, p := range c.pools {
		if p.record.NextProbe.After(c.now) {
			p.record.NextProbe = c.now
		}
	}
	c.reviveAgain()
	return nil
}
