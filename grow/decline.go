package grow

import (
	"cmp"
	"slices"
	"time"
)

// neverMatches is the filter for a machine that only a change of config or of
// its attributes could make welcome. Both bring a new offer anyway.
const neverMatches = time.Hour

// refusalTimes says how long Mesos should keep a declined offer from us. A pool
// that starts to want machines revives, which clears every filter.
var refusalTimes = map[reason]time.Duration{
	wrongOS: neverMatches, wrongGroup: neverMatches, failsConstraint: neverMatches,
	tooSmall: neverMatches, hasGPUs: neverMatches, badHostName: neverMatches,
	// A filter hides only the amount declined, so these two never hide a whole machine.
	notWhole: 30 * time.Second, alreadyHeld: 30 * time.Second,
	notNeeded: 30 * time.Second, atMaximum: 30 * time.Second, notEnough: 30 * time.Second,
	rampLimit: 30 * time.Second, dryRun: 30 * time.Second,
	nameCollision: 30 * time.Second, maintenance: time.Minute, fitsNoJob: 5 * time.Minute,
	sizeUnknown: sizeReadGap, cleaningUp: time.Second, nameUnchecked: time.Second,
}

// refusal is a pool's last verdict on a host.
type refusal struct {
	why reason
	// until is the end of a quarantine.
	until time.Time
	// cores is the size of a machine that the pool had no room for.
	cores int
}

// news is the hosts that a pool refused, in one round, for a reason it had not given them before.
type news struct {
	pool  string
	why   reason
	count int
	host  string
}

func (c *Core) declineRest(queue []*pool) {
	var told []news
	for _, l := range c.offers.lots {
		if l.taken || !c.due(l.holdUntil) {
			continue
		}
		why, wait := notNeeded, time.Duration(0)
		for _, p := range queue {
			if p.Role != l.Role {
				continue
			}
			verdict := c.verdict(p, l)
			// The offer comes back as soon as any pool could take it.
			if w := c.refusalTime(verdict); wait == 0 || w < wait {
				why, wait = verdict.why, w
			}
			if p.refuse(l, verdict) {
				told = addNews(told, p.Name, verdict.why, l.Host)
			}
		}
		if wait == 0 {
			wait = refusalTimes[notNeeded]
			told = addNews(told, "", notNeeded, l.Host)
		}
		c.declineLot(l, why, wait)
	}

	for _, item := range told {
		detail := ""
		if item.why == sizeUnknown && c.sizes.err != nil {
			detail = c.sizes.err.Error()
		}
		c.tell(Declined, item.why, Event{Pool: item.pool, Host: item.host, Count: item.count}, detail)
	}
}

// verdict says why a pool that wanted machines at the start of the round did not take this one.
func (c *Core) verdict(p *pool, l *lot) refusal {
	switch why := c.objection(p, l); {
	case why == quarantined:
		return refusal{why: why, until: c.hostRecord(l.Host).Until}
	case why != "":
		return refusal{why: why}
	case !p.want.short():
		return refusal{why: notNeeded}
	case !p.want.canUse(l.machine):
		return refusal{why: fitsNoJob}
	case l.cores > p.want.cores:
		return refusal{why: atMaximum, cores: l.cores}
	case p.want.blocked != "":
		return refusal{why: p.want.blocked}
	case l.holdUntil.IsZero():
		return refusal{why: notNeeded}
	}
	return refusal{why: nameUnchecked}
}

func (c *Core) refusalTime(verdict refusal) time.Duration {
	return cmp.Or(refusalTimes[verdict.why], verdict.until.Sub(c.now))
}

// refuse notes a verdict, and reports whether it is new.
func (p *pool) refuse(l *lot, verdict refusal) bool {
	if p.refusals == nil {
		p.refusals, p.unusable = map[string]refusal{}, map[machine]bool{}
	}
	if verdict.why == fitsNoJob {
		p.unusable[l.machine] = true
	}
	isNew := p.refusals[l.Host].why != verdict.why
	p.refusals[l.Host] = verdict
	return isNew
}

func addNews(told []news, pool string, why reason, host string) []news {
	i := slices.IndexFunc(told, func(item news) bool { return item.pool == pool && item.why == why })
	if i < 0 {
		return append(told, news{pool, why, 1, host})
	}
	told[i].count++
	return told
}

func (c *Core) decline(offerIDs []string, why reason, wait time.Duration) {
	declines := c.plan.Declines
	if i := slices.IndexFunc(declines, func(d Decline) bool { return d.Reason == why && d.For == wait }); i >= 0 {
		declines[i].OfferIDs = append(declines[i].OfferIDs, offerIDs...)
	} else {
		c.plan.Declines = append(c.plan.Declines, Decline{OfferIDs: slices.Clone(offerIDs), Reason: why, For: wait})
	}
}
