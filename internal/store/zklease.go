package store

import (
	"errors"
	"time"

	"github.com/go-zookeeper/zk"
)

const anyVersion = -1

// fenced carries out ops all or none, and only while the seat exists. Every write goes through it.
func (c *candidate) fenced(ops ...any) error {
	results, err := c.conn.Multi(append([]any{&zk.CheckVersionRequest{Path: c.seat, Version: anyVersion}}, ops...)...)
	if len(results) > 0 && errors.Is(results[0].Error, zk.ErrNoNode) {
		c.end(errSeatDeleted)
		return errSeatDeleted
	}
	return err
}

// renew returns how much longer the session is sure to last. It asks with an
// empty write, because a server that is cut off from its quorum still answers
// reads. The time counts from the asking, and stops a third short of the timeout.
func (c *candidate) renew() (time.Duration, error) {
	asked := time.Now()
	err := c.fenced()
	return c.dialer.sessionTimeout()*2/3 - time.Since(asked), err
}

// takeLease ends the session as soon as it is in doubt, from now on.
func (c *candidate) takeLease() error {
	left, err := c.renew()
	if err != nil {
		return err
	}
	go c.keepLease(time.AfterFunc(left, func() { c.end(errLeaseOver) }))
	return nil
}

func (c *candidate) keepLease(lease *time.Timer) {
	defer lease.Stop()
	var touched <-chan zk.Event
	for {
		if touched == nil {
			// If this fails, the renewal finds out why.
			_, _, touched, _ = c.conn.GetW(c.seat)
		}
		pause := retryPause
		if left, err := c.renew(); err == nil {
			lease.Reset(left)
			pause = c.beat()
		}
		select {
		case event := <-touched:
			if event.Type == zk.EventNodeDeleted {
				c.end(errSeatDeleted)
			}
			touched = nil
		case <-time.After(pause):
		case <-c.life.Done():
			return
		}
	}
}
