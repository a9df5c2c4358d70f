package grow

import (
	"time"
)

const (
	// reviveGap bounds the rate of revives, each of which sets the allocator to work.
	reviveGap         = 500 * time.Millisecond
	firstReviveRetry  = 2 * time.Second
	longestReviveWait = 30 * time.Second
	// quietRevive is for when offers did follow, so that filters mostly keep their effect.
	quietRevive = 5 * time.Minute
)

type mesosLink struct {
	frameworkID string
	connected   bool
	// since is when connected last changed.
	since     time.Time
	err       error
	nextSweep time.Time
	roles     map[string]*role
}

// role follows the flow of offers to one Mesos role.
type role struct {
	flowing bool
	// filtered is set when filters may hide machines that are wanted now.
	filtered bool
	// offered is set by an offer since the last revive or suppress.
	offered                 bool
	revivedAt, suppressedAt time.Time
	retry                   backoff
}

// Subscribed reports a new subscription, which starts with all offers suppressed.
func (c *Core) Subscribed(frameworkID string, now time.Time) {
	c.Disconnected(nil, now)
	m := &c.mesos
	c.excuseGap(m.since, "there was no subscription to Mesos")
	m.nextSweep = time.Time{}
	if frameworkID != m.frameworkID {
		// A new framework has no tasks to ask about.
		c.saves.due, m.nextSweep = true, c.now.Add(taskSweep)
	}
	m.frameworkID, m.connected, m.since = frameworkID, true, c.now
	for _, n := range c.nodes.All() {
		n.Notes.task.reconcile, n.Notes.task.kill = backoff{}, backoff{}
	}
	c.doubtAll()
	if c.leaving != nil {
		c.leaving = &leaving{force: c.leaving.force, answersDue: rollCalls}
	}
	c.tell(Noticed, subscribed, Event{}, "framework id "+frameworkID)
}

// Disconnected reports that there is no subscription, which voids every offer.
func (c *Core) Disconnected(cause error, now time.Time) {
	c.tick(now)
	m := &c.mesos
	if m.connected {
		m.since = c.now
	}
	m.connected, m.err = false, cause
	clear(m.roles)
	c.offers = offerBook{}
	for _, n := range c.nodes.All() {
		if n.Notes.task.unsent {
			c.withdraw(n, "the subscription ended first")
		}
	}
	c.plan.Declines, c.plan.InverseAnswers = nil, nil
}

func (c *Core) role(name string) *role {
	r := c.mesos.roles[name]
	if r == nil {
		r = &role{}
		c.mesos.roles[name] = r
	}
	return r
}

// reviveAgain is for when a machine that was declined may have become welcome.
func (c *Core) reviveAgain() {
	for _, r := range c.mesos.roles {
		r.filtered = true
	}
}

// steerOffers has offers flow to a role exactly while one of its pools wants them.
func (c *Core) steerOffers() {
	if !c.mesos.connected {
		return
	}
	wanted := map[string]*pool{}
	for _, p := range c.pools {
		if p.want.open() {
			c.role(p.Role)
			wanted[p.Role] = p
		}
	}
	for _, name := range sortedKeys(c.mesos.roles) {
		if p := wanted[name]; p != nil {
			c.revive(name, p)
		} else {
			c.suppress(name)
		}
	}
}

func (c *Core) revive(name string, p *pool) {
	r := c.role(name)
	isRepeat := r.flowing && !r.filtered
	at := r.retry.next
	switch {
	case !isRepeat:
		at = r.revivedAt.Add(reviveGap)
	case r.offered:
		at = r.revivedAt.Add(quietRevive)
	}
	if !c.due(at) {
		return
	}
	if !isRepeat {
		r.retry = backoff{}
		c.tellAction("revive", p.want.purpose(), p.subject(), p.shortfall())
	}
	r.flowing, r.filtered, r.offered, r.revivedAt = true, false, false, c.now
	r.retry.tried(c.now, firstReviveRetry, longestReviveWait)
	c.due(r.retry.next)
	c.plan.Revive = append(c.plan.Revive, name)
}

// suppress is repeated if offers keep coming, since the first may have been lost.
func (c *Core) suppress(name string) {
	r := c.role(name)
	if r.flowing {
		c.tellAction("suppress", notNeeded, Event{}, "role "+name)
	} else if !r.offered || !c.due(r.suppressedAt.Add(firstReviveRetry)) {
		return
	}
	r.flowing, r.offered, r.suppressedAt = false, false, c.now
	c.plan.Suppress = append(c.plan.Suppress, name)
}

func (p *pool) shortfall() string {
	if !p.want.lack.none() {
		return "short of " + p.want.lack.String()
	}
	return "short of " + counted(max(p.want.belowMinimum, p.want.belowSpares), "node")
}
