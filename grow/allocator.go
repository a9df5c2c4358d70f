package grow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// longestHold is how long an offer may wait for the head.
const longestHold = time.Second

// allocator spends offers on the pools that are short, and declines the rest.
type allocator struct {
	*round
	policy     *policy
	head       *headView
	lender     *lenderView
	quarantine *quarantine
	lifecycle  *lifecycle
	// offers are the oldest of the lender's, which this round chooses among.
	offers []*candidate
}

// bidding is what the allocator knows about a pool.
type bidding struct {
	// tookOffers is as of the last round. afresh is set when machines that were declined may be welcome.
	tookOffers, afresh bool
	attributesChecked  bool
	gathering          gathering

	// refusals has the last verdict on each host since refusalsSince, when the pool began to be short.
	refusals      map[string]refusal
	refusalsSince time.Time
	// unusable holds the machines that were declined because no job fitted them.
	unusable map[machine]bool
	// pretended holds the machines that a dry run would have borrowed, by host.
	pretended map[string]machine
}

// gathering follows the attempts at all-or-nothing growth.
type gathering struct {
	since time.Time
	// restTill gives other tenants a turn after an attempt that failed.
	restTill time.Time
	// size is that of a launch which waits for other setups to end.
	size int
}

// open appraises the offers, and returns the pools that want some: by priority, then first come, first served.
func (a *allocator) open() (queue []*pool) {
	for _, p := range a.policy.pools {
		if p.shortSince.IsZero() {
			p.gathering = gathering{}
		} else if !p.shortSince.Equal(p.refusalsSince) {
			p.refusals, p.refusalsSince = nil, p.shortSince
		}
		if !p.gathering.restTill.IsZero() {
			a.raise(ReasonNotEnough, p.subject(), p.deficit.String()+", which the machines on offer and the pool's maximum do not allow at once")
		}
		takesOffers := p.deficit.takesOffers()
		if takesOffers {
			queue = append(queue, p)
			p.afresh = p.afresh || !p.tookOffers
		}
		p.tookOffers = takesOffers
	}
	slices.SortStableFunc(queue, func(p, q *pool) int {
		return cmp.Or(cmp.Compare(q.Priority, p.Priority), p.shortSince.Compare(q.shortSince))
	})

	a.lender.dropAnswered()
	if a.offers = a.lender.candidates; !slices.ContainsFunc(queue, func(p *pool) bool { return p.GatherTime > 0 }) {
		a.offers = a.offers[:min(len(a.offers), mostOffers)]
	}
	for _, c := range a.offers {
		c.appraisal, c.heldSince = a.appraise(c), cmp.Or(c.heldSince, a.now)
	}
	return queue
}

// close declines what no pool took or holds, and tells the lender which pools want more.
func (a *allocator) close(queue []*pool) {
	a.declineRest(queue)
	if len(a.offers) < len(a.lender.candidates) && slices.ContainsFunc(a.offers, func(c *candidate) bool { return c.answered }) {
		a.wakeAt(a.now)
	}
	a.offers = nil
	for _, p := range queue {
		if p.deficit.takesOffers() {
			want := Want{Pool: p.Name, Role: p.Role, Reason: p.deficit.purpose(), Shortfall: p.deficit.String(), Afresh: p.afresh}
			a.plan.Lender.Wanted, p.afresh = append(a.plan.Lender.Wanted, want), false
		}
	}
}

// allocate lets one pool choose. Its rivals choose after it.
func (a *allocator) allocate(p *pool, rivals []*pool) changes {
	if len(a.offers) == 0 {
		return changes{}
	}
	// Its rivals may have used up room under the cap on all pools.
	p.deficit.slots = min(p.deficit.slots, a.policy.totalRoom(p, a.now))
	a.checkAttributes(p)
	p.sizes.expire(a.now)
	usable, awaited := a.candidatesFor(p, rivals)
	chosen, rest := choose(usable, p.deficit)
	var swapped []departure
	if len(chosen) == 0 && p.deficit.swapping {
		swapped = a.trySwap(p, usable)
	}

	// All or nothing. The limit on setups may delay such a launch, but never cuts it.
	isAll := p.GatherTime > 0 && (rest.lack.none() || fillsPoolWithJobs(p, chosen, rest))
	isWhole := isAll && !p.deficit.lack.none() && !p.isProbing()
	if isWhole && len(chosen) > p.deficit.atOnce && p.counts.provisioning > 0 {
		p.gathering, p.deficit.blocked = gathering{size: len(chosen)}, ReasonProvisioningLimit
		return changes{}
	}
	if p.GatherTime > 0 && !isAll {
		partial := chosen
		chosen, _ = choose(usable, standingDeficit(p))
		if len(chosen) == 0 {
			a.gather(p, partial)
			return changes{departures: swapped}
		}
	}
	if !isWhole {
		chosen = chosen[:min(len(chosen), max(p.deficit.atOnce, 0))]
	}

	ch := a.take(p, chosen)
	ch.departures = swapped
	if p.deficit.isShort() {
		// One of the others may yet have to stand in for a chosen machine.
		if slices.ContainsFunc(chosen, func(c *candidate) bool { return !c.answered }) {
			holdBriefly(usable)
		}
		holdBriefly(awaited)
	}
	return ch
}

// standingDeficit is what the minimum and the spares lack, which does not wait for the demand
// to fit. Nor does it grow with the demand, or the pool would gather that one spare at a time.
func standingDeficit(p *pool) deficit {
	d := p.deficit
	d.lack, d.belowSpares = need{}, min(d.belowSpares, p.bound.Spares-p.counts.readyIdle-p.counts.coming-len(p.pretended))
	return d
}

// take reserves the chosen machines for the pool, and borrows those whose names are clear.
func (a *allocator) take(p *pool, chosen []*candidate) (ch changes) {
	a.head.startChecks(chosen)
	ready := make([]*candidate, 0, len(chosen))
	for _, c := range chosen {
		c.chosen = true
		switch {
		case !c.check.isClear():
		case c.row == nil && c.check.entry.Phase != hpcclient.Missing && c.check.entry.Phase != hpcclient.Unapproved && !a.policy.DryRun:
			// The new life must inherit neither the groups nor the state of a dead entry.
			a.head.spendCheck(c.check)
			ch.leftovers = append(ch.leftovers, c)
		default:
			ready = append(ready, c)
		}
	}
	if p.GatherTime > 0 && len(ready) < len(chosen) {
		a.gather(p, chosen)
		return ch
	}

	if p.GatherTime == 0 && len(ready) > mostPerRound {
		for _, c := range ready[mostPerRound:] {
			c.holdUntil = a.now.Add(time.Nanosecond)
		}
		ready = ready[:mostPerRound]
		a.wakeAt(a.now)
	}

	d, shortfall := &p.deficit, p.deficit.String()
	ch.launches = make([]borrowing, 0, len(ready))
	for _, c := range ready {
		if c.check.spent {
			// Two machines of one name were offered together.
			continue
		}
		a.head.spendCheck(c.check)
		c.answered, p.gathering = true, gathering{}
		delete(p.refusals, c.Host)
		if c.isSample {
			p.countSample(a.now)
		}
		if why := d.take(c.machine); a.policy.DryRun {
			a.pretend(p, c, why, shortfall)
		} else {
			ch.launches = append(ch.launches, borrowing{c, why, shortfall})
		}
	}
	switch {
	case !d.hasRoom():
		d.blocked = ReasonAtMaximum
	case d.atOnce <= 0 && p.isProbing():
		d.blocked = ReasonProbing
	case d.atOnce <= 0:
		d.blocked = ReasonProvisioningLimit
	}
	return ch
}

func (a *allocator) pretend(p *pool, c *candidate, why heartbeat.Reason, shortfall string) {
	if p.pretended == nil {
		p.pretended = map[string]machine{}
	}
	p.pretended[c.Host] = c.machine
	a.emit(Noticed, ReasonDryRun, Event{Pool: p.Name, Node: c.name, Host: c.Host, Cores: c.cores}, fmt.Sprintf("would borrow it (%s: %s)", why, shortfall))
	a.lender.decline(c.ID, ReasonDryRun, refusalTimes[ReasonDryRun])
}

func holdBriefly(candidates []*candidate) {
	for _, c := range candidates {
		c.holdUntil = later(c.holdUntil, c.heldSince.Add(longestHold))
	}
}

// gather holds a partial set of offers in the hope of the rest, for a bounded time.
func (a *allocator) gather(p *pool, candidates []*candidate) {
	if len(candidates) == 0 {
		p.gathering.since = time.Time{}
		return
	}
	p.gathering.since = cmp.Or(p.gathering.since, a.now)
	until := p.gathering.since.Add(p.GatherTime)
	// A dry run must not keep machines from a live controller.
	givenUp := a.policy.DryRun || a.reached(until)
	for _, c := range candidates {
		// An offer that another pool has held before gets no second turn, or two could hold it for ever.
		end := slices.MinFunc([]time.Time{until, c.heldSince.Add(p.GatherTime + longestHold)}, time.Time.Compare)
		c.chosen = !givenUp && !a.reached(end)
		if c.chosen {
			c.holdUntil = later(c.holdUntil, end)
		}
	}
	a.wakeAt(until)
	if givenUp {
		p.gathering, p.deficit.blocked = gathering{restTill: a.now.Add(p.GatherTime)}, ReasonNotEnough
		a.wakeAt(p.gathering.restTill)
	}
}

// checkAttributes tells, once for each configuration, of a constraint that has
// nothing to test. Under !=, a misspelt name keeps no machine out.
func (a *allocator) checkAttributes(p *pool) {
	if p.attributesChecked {
		return
	}
	p.attributesChecked = true
	for _, constraint := range p.Constraints {
		if !slices.ContainsFunc(a.offers, func(c *candidate) bool { return c.HasAttribute(constraint.Attribute) }) {
			a.emit(Noticed, ReasonConfigWarning, p.subject(), fmt.Sprintf(
				"no machine on offer has the attribute %s that a constraint names; 'hpcpool doctor' lists those that they have", constraint.Attribute))
		}
	}
}
