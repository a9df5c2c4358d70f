package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

const (
	longestSweep = 15 * time.Second
	// looksPerPoll bounds the extra looks that follow changes and deadlines.
	looksPerPoll = 10
)

// looks reads nodes' status, one request at a time. Nodes in transition are
// read at every poll, a node on which a decision waits as soon as possible, and
// the rest in sweeps.
type looks struct {
	pace
	// number names the look that is being put together.
	number int
	next   []*node
	urgent bool

	// asked and checked are the nodes and the offered names in the look under way.
	asked    []*node
	checked  []*nameCheck
	sweeping bool

	polledAt, sweptAt time.Time
	sweepSoon         bool
	// answerTook is of the last look that was answered. One that hung says nothing of the head's pace.
	answerTook time.Duration
	// names finds the checks, which are listed oldest first.
	names  map[string]*nameCheck
	checks []*nameCheck

	err        error
	blindSince time.Time
}

// watch puts a node in transition on the list for the next poll.
func (c *Core) watch(n *node) {
	if n.Notes.wantedIn != c.looks.number && !c.config.Pushed {
		n.Notes.wantedIn = c.looks.number
		c.looks.next = append(c.looks.next, n)
	}
}

// lookedSince reports whether the head was asked about the node at or after the
// given time, and has answered. If not, it sees to that.
func (c *Core) lookedSince(n *node, at time.Time) bool {
	if c.config.Pushed {
		return c.due(at)
	}
	if looked := n.LookedAt(); !looked.IsZero() && !looked.Before(at) {
		return true
	}
	if c.due(at) {
		c.watch(n)
		c.looks.urgent = true
	}
	return false
}

func (c *Core) sweepInterval() time.Duration {
	interval := longestSweep
	for _, p := range c.pools {
		interval = min(interval, p.IdleTimeout/4)
	}
	return max(interval, c.config.PollInterval)
}

func (c *Core) scheduleLook() {
	l, poll := &c.looks, c.config.PollInterval
	nodes, urgent := l.next, l.urgent
	l.number, l.next, l.urgent = l.number+1, l.next[:0], false
	names := c.unansweredChecks()
	if len(c.nodes.All()) == 0 && len(names) == 0 && !l.busy {
		// With nothing to look at, there is nothing that we fail to see.
		l.sweptAt, l.err, l.blindSince = c.now, nil, time.Time{}
		return
	}
	if l.busy || !c.due(l.restTill) {
		return
	}

	sweep := l.sweepSoon || c.due(l.sweptAt.Add(c.sweepInterval()))
	switch {
	case sweep:
		nodes, l.polledAt = c.nodes.All(), c.now
	case len(nodes) > 0 && c.due(l.polledAt.Add(poll)):
		l.polledAt = c.now
	case (urgent || len(names) > 0) && c.due(l.askedAt.Add(poll/looksPerPoll)):
	default:
		return
	}

	l.ask(c.now)
	l.asked, l.checked, l.sweeping = append(l.asked[:0], nodes...), slices.Clone(names), sweep
	c.plan.Look = make([]string, 0, len(nodes)+len(names))
	for _, n := range nodes {
		c.plan.Look = append(c.plan.Look, shortName(n.Host))
	}
	for _, check := range names {
		c.plan.Look = append(c.plan.Look, shortName(check.host))
	}
}

func shortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	return name
}

// Looked reports the answer to [Plan.Look]: the entries that the head lists.
// An error with entries means that the list is whole, but lacks some activity.
func (c *Core) Looked(entries []heartbeat.Entry, err error, now time.Time) {
	c.tick(now)
	l := &c.looks
	listed := err == nil || len(entries) > 0
	l.answered(c.now, listed, c.config.PollInterval)

	switch l.err = err; {
	case err != nil && l.blindSince.IsZero():
		l.blindSince = l.askedAt
	case err == nil && !l.blindSince.IsZero():
		c.excuseGap(l.blindSince, "the nodes could not be read")
		l.blindSince = time.Time{}
	}
	if !listed {
		return
	}
	l.answerTook = l.took

	byName := make(map[string]heartbeat.Entry, len(entries))
	for _, entry := range entries {
		byName[c.nodes.Name(entry.Name)] = entry
	}
	for _, n := range l.asked {
		if c.nodes.Holds(n) {
			c.observe(n, byName[n.Name], l.askedAt)
			if check := l.names[n.Name]; check != nil && !check.readAt.IsZero() {
				check.entry = byName[n.Name]
			}
		}
	}
	for _, check := range l.checked {
		check.readAt, check.entry = l.askedAt, byName[check.name]
	}
	l.checked = nil
	if l.sweeping {
		l.sweptAt, l.sweepSoon = l.askedAt, false
	}
}

// HeadChanged stands in for every read when [Config.Pushed] is set. It takes the
// entries that changed, one that has gone as its bare name, and the demand, or
// nil if that is as it was.
func (c *Core) HeadChanged(entries []heartbeat.Entry, demand map[string]Demand, now time.Time) {
	c.tick(now)
	if demand != nil {
		c.demand.byKey, c.demand.readAt = demand, c.now
		c.shareOutDemand()
	}
	for _, entry := range entries {
		if n := c.nodes.Get(entry.Name); n != nil {
			c.observe(n, entry, c.now)
		}
	}
}

func (c *Core) observe(n *node, entry heartbeat.Entry, askedAt time.Time) {
	// An entry that is in service without ever having passed through our hands
	// is someone else's, and must not be taken for the node.
	n.Notes.clash = !n.Claimed && entry.InService() && !entry.InGroups(c.config.OwnerGroup)
	if n.Notes.clash {
		entry = heartbeat.Entry{}
		if n.TaskEnded {
			// Or the host's next life would take this entry for one that an earlier life left in service.
			n.RuleOutJobs()
		}
	}
	if isDisowned(n) {
		n.Notes.comeback.follow(entry, c.now)
	} else if entry.Phase != heartbeat.Missing && !n.Claimed {
		n.Amend(func(r *heartbeat.Record) { r.Claimed = true })
	}

	if isWrittenOff(n, entry) {
		entry.Activity = ""
	}
	if !isAtWork(entry) {
		c.rouse(n)
	}
	_, wasDead := n.DeadClock()
	n.Observe(entry, askedAt, c.now)
	if _, dead := n.DeadClock(); dead && !wasDead && n.State == heartbeat.Running && !c.config.Pushed {
		// The brake must know whether it is alone in this.
		c.looks.sweepSoon = true
	}
}
