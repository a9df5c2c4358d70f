package grow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// longestHold is how long an offer may wait for the head or the operator API.
const longestHold = time.Second

// answerOffers lets each pool choose in turn, and declines what is left.
func (c *Core) answerOffers() {
	queue := c.queuePools()
	book := &c.offers
	if book.compact(); len(book.lots) == 0 {
		return
	}
	c.expireSizes()
	for _, l := range book.lots {
		c.appraise(l)
	}
	for i, p := range queue {
		c.borrow(p, queue[i+1:])
	}
	c.declineRest(queue)
}

// queuePools returns the pools that want machines: by priority, then first come, first served.
func (c *Core) queuePools() []*pool {
	var queue []*pool
	for _, p := range c.pools {
		if !p.want.short() {
			p.wantingSince, p.gathering = time.Time{}, gathering{}
		} else if p.wantingSince.IsZero() {
			p.wantingSince, p.refusals = c.now, nil
		}
		if !p.gathering.restTill.IsZero() {
			c.raise(notEnough, p.subject(), p.shortfall()+", which the machines on offer and the pool's maximum do not allow at once")
		}
		isOpen := p.want.open()
		if isOpen {
			queue = append(queue, p)
			if !p.wasOpen {
				c.role(p.Role).filtered = true
			}
		}
		p.wasOpen = isOpen
	}
	slices.SortStableFunc(queue, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), a.wantingSince.Compare(b.wantingSince))
	})
	return queue
}

// objection says why the pool will not have the lot, whatever it needs.
func (c *Core) objection(p *pool, l *lot) reason {
	if why := p.objection(l); why != "" {
		return why
	}
	// A node should have at least as long to work as it has to drain.
	if l.Maintenance.comingAt(c.now) && l.Maintenance.Start.Sub(c.now) < 2*p.MaintenanceNotice {
		return maintenance
	}
	if _, pretended := p.pretended[l.Host]; pretended {
		return dryRun
	}
	return ""
}

// candidates returns the lots that the pool could take, the best among equals
// first, and those that it may be able to within moments.
func (c *Core) candidates(p *pool, rivals []*pool) (candidates, awaited []*lot) {
	candidates = make([]*lot, 0, len(c.offers.lots))
	for _, l := range c.offers.lots {
		if l.Role != p.Role || l.chosen {
			continue
		}
		if why := c.objection(p, l); why == "" {
			candidates = append(candidates, l)
		} else if l.awaited && why == l.unfit {
			awaited = append(awaited, l)
		}
	}
	if len(rivals) > 0 {
		candidates = partition(candidates, func(l *lot) bool {
			return !slices.ContainsFunc(rivals, func(rival *pool) bool { return rival.Role == l.Role && rival.objection(l) == "" })
		})
	}
	// Names that are known to be free go first, so that a slow head is not asked about new ones for ever.
	if len(c.looks.names) > 0 {
		candidates = partition(candidates, func(l *lot) bool { return l.check != nil })
	}
	return candidates, awaited
}

// borrow spends offers on one pool. Its rivals choose after it.
func (c *Core) borrow(p *pool, rivals []*pool) {
	c.checkAttributes(p)
	candidates, awaited := c.candidates(p, rivals)
	chosen, rest := choose(candidates, p.want)
	if len(chosen) == 0 && p.want.swapping {
		c.swap(p, candidates)
	}
	if p.GatherTime > 0 && !rest.lack.none() {
		// The minimum and the spares do not wait for the demand to fit. Nor do they
		// grow with it, or the pool would gather the demand one spare at a time.
		standing := p.want
		standing.lack = need{}
		standing.belowSpares = min(standing.belowSpares, p.limits.Spares-p.census.readyIdle-p.census.coming-len(p.pretended))
		gathered := chosen
		if chosen, _ = choose(candidates, standing); len(chosen) == 0 {
			c.gather(p, gathered)
			return
		}
	}
	// The limit on setups may delay a launch that is all or nothing, but never cuts it.
	isWhole := p.GatherTime > 0 && !p.want.lack.none() && rest.lack.none() && p.record.Failures < failuresBeforeProbing
	switch {
	case !isWhole:
		chosen = chosen[:min(len(chosen), max(p.want.atOnce, 0))]
	case len(chosen) > p.want.atOnce && p.census.provisioning > 0:
		p.gathering, p.want.blocked = gathering{size: len(chosen)}, rampLimit
		return
	}

	ready := c.vet(p, chosen)
	if p.GatherTime > 0 && len(ready) < len(chosen) {
		c.gather(p, chosen)
		ready = nil
	}
	shortfall := p.shortfall()
	for _, l := range ready {
		c.launch(p, l, shortfall)
	}
	if p.want.short() {
		// One of the others may yet have to stand in for a chosen machine.
		if slices.ContainsFunc(chosen, func(l *lot) bool { return !l.taken }) {
			holdBriefly(candidates)
		}
		holdBriefly(awaited)
	}
	switch {
	case p.want.slots <= 0 || p.want.cores <= 0:
		p.want.blocked = atMaximum
	case p.want.atOnce <= 0:
		p.want.blocked = rampLimit
	}
}

// checkAttributes tells, once for each configuration, of a constraint that has
// nothing to test. Under !=, a misspelt name keeps no machine out.
func (c *Core) checkAttributes(p *pool) {
	if p.attributesChecked {
		return
	}
	p.attributesChecked = true
	for _, constraint := range p.Constraints {
		if !slices.ContainsFunc(c.offers.lots, func(l *lot) bool { return l.HasAttribute(constraint.Attribute) }) {
			c.tell(Noticed, "config-warning", p.subject(), fmt.Sprintf(
				"no machine on offer has the attribute %s that a constraint names; 'hpcpool doctor' lists those that they have", constraint.Attribute))
		}
	}
}

// vet reserves the chosen lots for the pool, and returns those whose names are clear.
func (c *Core) vet(p *pool, chosen []*lot) (ready []*lot) {
	if len(c.looks.names) == 0 {
		c.looks.names = make(map[string]*nameCheck, len(chosen))
	}
	for _, l := range chosen {
		l.chosen = true
		if c.nameChecked(l) && !c.clearLeftover(p, l) {
			ready = append(ready, l)
		}
	}
	return ready
}

func holdBriefly(lots []*lot) {
	for _, l := range lots {
		l.holdUntil = later(l.holdUntil, l.heldSince.Add(longestHold))
	}
}

// launch records the decision. The task goes out once the row is saved.
func (c *Core) launch(p *pool, l *lot, detail string) {
	if row := c.nodes.Get(l.name); row != nil && row.Notes.task.unsent {
		// Two machines of one name were offered together.
		return
	}
	why := p.want.take(l.machine)
	l.taken, p.gathering = true, gathering{}
	delete(p.refusals, l.Host)

	if c.config.DryRun {
		if p.pretended == nil {
			p.pretended = map[string]machine{}
		}
		p.pretended[l.Host] = l.machine
		c.tell(Noticed, dryRun, Event{Pool: p.Name, Node: l.name, Host: l.Host, Cores: l.cores},
			fmt.Sprintf("would borrow it (%s: %s)", why, detail))
		c.declineLot(l, dryRun, refusalTimes[notNeeded])
		return
	}

	inService := l.check.entry.InService() || vanishedInService(l)
	n, err := c.track(heartbeat.Record{
		Host: l.Host, Pool: p.Name, TaskID: newTaskID(p.Name, l.Host, l.cores, c.now), AgentID: l.AgentID,
		Cores: l.cores, Sockets: l.sockets, MemoryMB: l.memoryMB, GPUs: l.gpus,
		State: heartbeat.Provisioning, Reason: why, Since: c.now, BorrowedAt: c.now,
		OwnsEntry: l.check.entry.Phase != hpcclient.Missing || inService, WasInService: inService, NeedsIdleAnswer: true,
	})
	if err != nil {
		panic(fmt.Sprintf("grow: a vetted name collided: %v", err))
	}
	n.Notes.task = taskNotes{unsent: true, purpose: detail, offers: l.offerIDs()}
	c.offers.promise(l, n)
	if l.Maintenance != nil {
		n.Notes.window = announcedWindow{*l.Maintenance, c.now}
	}
	delete(c.looks.names, l.name)
}

// vanishedInService reports whether the entry of the host's last life went without
// our doing. If the head only leaves it out, it takes jobs as soon as the host is up.
func vanishedInService(l *lot) bool {
	return l.row != nil && l.row.WasInService && strings.EqualFold(l.row.Host, l.Host)
}

// partition moves the lots that pass the test to the front, and keeps the order otherwise.
func partition(lots []*lot, first func(*lot) bool) []*lot {
	front := make([]*lot, 0, len(lots))
	var back []*lot
	for _, l := range lots {
		if first(l) {
			front = append(front, l)
		} else {
			back = append(back, l)
		}
	}
	return append(front, back...)
}
