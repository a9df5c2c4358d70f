package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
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
	names              map[string]*nameCheck
	pending, confirmed []*nameCheck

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
	if looked := n.ReadAt(); !looked.IsZero() && !looked.Before(at) {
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
	names := l.pending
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
	case len(names) > 0 && !names[0].answeredAt.IsZero():
		// An offer is held for this second answer.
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
func (c *Core) Looked(entries []hpcclient.Node, err error, now time.Time) {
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

	byName := make(map[string]hpcclient.Node, len(entries))
	for _, entry := range entries {
		name := c.nodes.Name(entry.Name)
		byName[name] = entry.Merge(byName[name])
	}
	for _, n := range l.asked {
		if c.nodes.Holds(n) {
			c.observe(n, byName[n.Name], l.askedAt)
			if check := l.names[n.Name]; check != nil && check.confirmed && !check.agrees(byName[n.Name]) {
				delete(l.names, n.Name)
			}
		}
	}
	c.answerNameChecks(byName)
	if l.sweeping {
		l.sweptAt, l.sweepSoon = l.askedAt, false
	}
}

// HeadChanged stands in for every read when [Config.Pushed] is set. It takes the
// entries that changed, one that has gone as its bare name, and the demand, or
// nil if that is as it was.
func (c *Core) HeadChanged(entries []hpcclient.Node, demand map[string]hpcclient.Demand, now time.Time) {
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

func (c *Core) observe(n *node, entry hpcclient.Node, askedAt time.Time) {
	entry = c.claim(n, entry)
	if !isAtWork(entry) {
		c.rouse(n)
	}
	_, wasDead := n.DeadClock()
	n.Observe(entry, askedAt, c.now)
	if _, dead := n.DeadClock(); dead && !wasDead && n.State == heartbeat.Running && !c.config.Pushed {
		// The brake must know whether it is alone in this.
		c.looks.sweepSoon = true
	}

	if o := &n.Notes.order; !hasLostItsEntry(n) {
		o.refusedDrains = 0
		switch entry := n.Entry(); {
		case entry.Phase == hpcclient.Draining || entry.Phase == hpcclient.Offline:
			o.mayBeDrained = entry.Phase == hpcclient.Draining || entry.Activity != hpcclient.Idle
		case entry.Ready() && isStaying(n):
			o.mayBeDrained = false
		}
	}
}

// claim returns the entry if it is the node's own, and otherwise none. An entry
// becomes the node's once two looks in a row show that it is nobody else's.
func (c *Core) claim(n *node, entry hpcclient.Node) hpcclient.Node {
	sighted := n.Notes.sighted
	n.Notes.clash, n.Notes.sighted = !n.OwnsEntry && c.isForeign(entry, n.Notes.pool), false
	switch {
	case n.Notes.clash && n.TaskEnded:
		// Or the host's next life would take this entry for one that an earlier life left in service.
		n.RuleOutJobs()
		n.Notes.comeback = comeback{}
	case n.Notes.clash:
	case isDisowned(n):
		n.Notes.comeback.follow(entry, c.now)
		return entry
	case n.OwnsEntry || entry.Silent():
		return entry
	case sighted || c.config.Pushed:
		n.Update(func(r *heartbeat.Record) { r.OwnsEntry = true })
		return entry
	default:
		n.Notes.sighted = true
		c.rouse(n)
	}
	return hpcclient.Node{}
}

// isForeign reports whether an entry outside the owner group shows someone else's hand.
func (c *Core) isForeign(entry hpcclient.Node, p *pool) bool {
	usual := hpcclient.Node{Groups: slices.Concat(c.config.DefaultGroups, p.groups)}
	return !entry.InGroups(c.config.OwnerGroup) && (entry.InService() || !usual.InGroups(entry.Groups...))
}
