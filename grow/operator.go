package grow

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// ErrNotFound is wrapped by the error for a node, pool or host that the core does not have.
var ErrNotFound = errors.New("not found")

// CheckConfig says why the policy would not go with the leases.
func (c *Core) CheckConfig(config Config, now time.Time) error {
	next := policy{Config: config}
	for _, l := range c.policy.leases {
		if err := next.checkLeaseGroup(&l.Lease); err != nil && !l.hasEndedAt(now) {
			return fmt.Errorf("lease %s: %w", l.Name, err)
		}
	}
	return nil
}

// Reconfigure replaces the policy. A pool that is left out is drained.
func (c *Core) Reconfigure(config Config, now time.Time) {
	c.round.advance(now)
	if c.policy.addsDemandKeys(config) {
		c.head.keysAddedAt, c.head.demandAwaited = c.round.now, true
	}
	c.policy.configure(config)
	c.sizer.shareOutDemand()
	c.lifecycle.followSettings()
	c.round.emit(Noticed, ReasonConfigChanged, Event{}, units.Counted(len(config.Pools), "pool"))
}

// SetAlerts replaces the alerts that only the driver can see, such as a log
// that cannot be written. The core keeps the map.
func (c *Core) SetAlerts(causes map[heartbeat.Reason]error) { c.round.driverAlerts = causes }

// TearDown gives every node back, after which a plan says to leave the lender.
// With force, it waits neither for jobs nor for a head that does not answer.
func (c *Core) TearDown(force bool, now time.Time) {
	c.round.advance(now)
	c.policy.teardown = &teardown{force: force}
}

// DrainNode gives a node back once its jobs have ended, or with force at once.
// Demand does not cancel this drain.
func (c *Core) DrainNode(name string, force bool, now time.Time) error {
	c.round.advance(now)
	n := c.lifecycle.table.Get(name)
	if n == nil || n.TaskEnded || n.State == heartbeat.Closed {
		return fmt.Errorf("node %q: %w among those held", name, ErrNotFound)
	}
	c.lifecycle.depart(n, heartbeat.Departure{Force: force}, ReasonOperator, "")
	return nil
}

// Pause stops a pool from borrowing and from starting to give nodes back, until
// the given time or, if that is zero, until Unpause. What is under way goes on.
func (c *Core) Pause(name string, until, now time.Time) error {
	return c.pause(name, until, false, now)
}

// PauseBorrowing is a Pause in which nodes go back as usual.
func (c *Core) PauseBorrowing(name string, until, now time.Time) error {
	return c.pause(name, until, true, now)
}

func (c *Core) pause(name string, until time.Time, onlyBorrowing bool, now time.Time) error {
	c.round.advance(now)
	p, err := c.configuredPool(name)
	if err != nil {
		return err
	}
	p.record.Paused, p.record.OnlyBorrowing, p.record.PausedUntil = true, onlyBorrowing, until
	detail := "until it is resumed"
	if !until.IsZero() {
		detail = "until " + timestamp(until)
	}
	if onlyBorrowing {
		detail = "only its borrowing, " + detail
	}
	c.round.emit(Noticed, ReasonPaused, p.subject(), detail)
	return nil
}

// Unpause ends a pause. It does nothing to a pool that is not paused.
func (c *Core) Unpause(name string, now time.Time) error {
	c.round.advance(now)
	p, err := c.configuredPool(name)
	if err == nil && p.record.Paused {
		c.sizer.unpause(p, "an operator asked for it")
	}
	return err
}

func (c *Core) configuredPool(name string) (*pool, error) {
	if p := c.policy.findPool(name); p != nil && !p.removed {
		return p, nil
	}
	return nil, fmt.Errorf("pool %q: %w", name, ErrNotFound)
}

// Quarantine keeps a host, which need never have been seen, from being borrowed until then. If it is held, it is drained.
func (c *Core) Quarantine(host string, until, now time.Time) error {
	c.round.advance(now)
	if !usableHostName(host) {
		return fmt.Errorf("host %.80q: %w, since no machine can have that name", host, ErrNotFound)
	}
	if n := c.lifecycle.table.Get(host); n != nil && !n.TaskEnded && (!strings.Contains(host, ".") || strings.EqualFold(host, n.Host)) {
		host = n.Host
		c.lifecycle.depart(n, heartbeat.Departure{}, ReasonOperator, "its host is quarantined")
	}
	c.quarantine.keepOut(host, until)
	// An earlier quarantine may have been longer.
	c.policy.welcomeAgain()
	return nil
}

// Unquarantine forgets a host's failures, and lets a pool that is probing
// try at once. The host may be given by its short name.
func (c *Core) Unquarantine(host string, now time.Time) error {
	c.round.advance(now)
	found, nameOf := false, c.lifecycle.table.Name
	for _, known := range sortedKeys(c.quarantine.hosts) {
		if strings.EqualFold(known, host) || !strings.Contains(host, ".") && nameOf(known) == nameOf(host) {
			found = true
			c.quarantine.forget(known)
			c.round.emit(Noticed, ReasonQuarantineLifted, Event{Host: known, Node: nameOf(known)}, "")
		}
	}
	if !found {
		return fmt.Errorf("host %q: %w among those that have failed", host, ErrNotFound)
	}
	for _, p := range c.policy.pools {
		if p.record.NextProbe.After(c.round.now) {
			p.record.NextProbe = c.round.now
		}
	}
	c.policy.welcomeAgain()
	return nil
}
