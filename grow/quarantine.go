package grow

import (
	"fmt"
	"strings"
	"time"
)

const (
	longestQuarantine = 6 * time.Hour
	// failureMemory is how long after a quarantine the next one is still doubled.
	failureMemory = 24 * time.Hour

	failuresBeforeProbing = 3
	longestProbeWait      = 5 * time.Minute
	// longestCause bounds outside text that goes into the saved state.
	longestCause = 300
)

func (c *Core) hostRecord(host string) *HostRecord {
	if len(c.hosts) == 0 {
		return nil
	}
	return c.hosts[strings.ToLower(host)]
}

// blame rests the host of a failed setup, and slows the pool if failures pile up.
func (c *Core) blame(n *node, cause string) {
	p, host := n.Notes.pool, strings.ToLower(n.Host)
	cause = strings.ToValidUTF8(cause[:min(len(cause), longestCause)], "")
	record := c.hosts[host]
	if record == nil {
		record = &HostRecord{Host: host}
		c.hosts[host] = record
	}
	rest := doubled(p.QuarantineTime, record.Failures, longestQuarantine)
	record.Failures++
	record.Until, record.Cause = c.now.Add(rest), cause
	c.saves.hosts[host] = true
	c.tell(Noticed, quarantined, about(n), fmt.Sprintf("for %s after %s: %s", span(rest), counted(record.Failures, "failure"), cause))

	// Neither one host that fails again, nor a straggler from a launch that
	// otherwise went well, says anything about the pool.
	sameHost := strings.HasPrefix(p.record.LastFailure, host+": ")
	isProbe := p.record.Failures >= failuresBeforeProbing
	if !isProbe && (sameHost || !n.BorrowedAt.After(p.lastGoodLaunch)) {
		return
	}
	p.record.LastFailure = host + ": " + cause
	if isProbe && n.BorrowedAt.Before(p.record.NextProbe) {
		// It was launched with the others, before the pool slowed down.
		return
	}
	if p.record.Failures++; p.record.Failures >= failuresBeforeProbing {
		p.record.NextProbe = c.now.Add(doubled(p.SettleTime, p.record.Failures-failuresBeforeProbing, longestProbeWait))
	}
}

// acquit clears the host and the pool after a setup that worked.
func (c *Core) acquit(n *node) {
	p := n.Notes.pool
	p.lastGoodLaunch = later(p.lastGoodLaunch, n.BorrowedAt)
	p.record.Failures, p.record.LastFailure, p.record.NextProbe = 0, "", time.Time{}
	if record := c.hostRecord(n.Host); record != nil {
		c.forgetHost(record.Host)
	}
}

func (c *Core) forgetHost(host string) {
	delete(c.hosts, host)
	c.saves.hosts[host] = true
}

func (c *Core) expireQuarantines() {
	for host, record := range c.hosts {
		if c.now.Sub(record.Until) > failureMemory {
			c.forgetHost(host)
		}
	}
}
