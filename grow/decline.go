package grow

import (
	"cmp"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// neverMatches is for a machine that only a change of config or of its
// attributes could make welcome. Both bring a new offer anyway.
const neverMatches = time.Hour

// refusalTimes says how long the lender should keep a declined machine from us.
// A pool that starts to want machines asks afresh, which ends every decline.
var refusalTimes = map[heartbeat.Reason]time.Duration{
	ReasonWrongOS: neverMatches, ReasonWrongGroup: neverMatches, ReasonConstraint: neverMatches,
	ReasonTooSmall: neverMatches, ReasonHasGPUs: neverMatches, ReasonBadHostName: neverMatches,
	// To decline a part of a machine does not hide the whole.
	ReasonNotWhole: 30 * time.Second, ReasonAlreadyHeld: 30 * time.Second,
	ReasonNotNeeded: 30 * time.Second, ReasonAtMaximum: 30 * time.Second, ReasonNotEnough: 30 * time.Second,
	ReasonProvisioningLimit: 30 * time.Second, ReasonDryRun: 30 * time.Second,
	ReasonNameCollision: 30 * time.Second, ReasonEntryKept: 30 * time.Second, ReasonMaintenance: time.Minute, ReasonFitsNoJob: 5 * time.Minute,
	ReasonReclaimed: neverMatches, ReasonTainted: neverMatches, ReasonUnschedulable: neverMatches, ReasonLaunchRefused: 30 * time.Second,
	ReasonSizeUnknown: 5 * time.Second, ReasonCleaningUp: time.Second, ReasonNameUnchecked: time.Second,
}

// refusal is a pool's last verdict on a host.
type refusal struct {
	reason heartbeat.Reason
	// until is the end of a quarantine, or the next time for a sample.
	until time.Time
	// cores is the size of a machine that the pool had no room for.
	cores int
	// unusable is set if no waiting job fits the machine.
	unusable *machine
}

func (a *allocator) declineRest(queue []*pool) {
	// Only a reason that a pool had not given a host before is logged, with a count of the hosts.
	var news []Event
	note := func(pool string, why heartbeat.Reason, c *candidate) {
		if i := slices.IndexFunc(news, func(e Event) bool { return e.Pool == pool && e.Reason == why }); i >= 0 {
			news[i].Count++
			return
		}
		event := Event{Pool: pool, Reason: why, Host: c.Host, Count: 1}
		if why == c.Unfit {
			event.Detail = c.Detail
		}
		news = append(news, event)
	}
	for _, c := range a.offers {
		a.wakeAt(c.holdUntil)
		if c.answered || !a.reached(c.holdUntil) {
			continue
		}
		why, wait := ReasonNotNeeded, time.Duration(0)
		for _, p := range queue {
			if p.Role != c.Role {
				continue
			}
			verdict := a.verdict(p, c)
			// The offer comes back as soon as any pool could take it.
			if w := cmp.Or(max(verdict.until.Sub(a.now), 0), refusalTimes[verdict.reason]); wait == 0 || w < wait {
				why, wait = verdict.reason, w
			}
			if p.refusals[c.Host].reason != verdict.reason {
				note(p.Name, verdict.reason, c)
			}
			p.refuse(c, verdict, a.now)
		}
		if wait == 0 {
			wait = refusalTimes[ReasonNotNeeded]
			note("", ReasonNotNeeded, c)
		}
		c.answered = true
		a.lender.decline(c.ID, why, wait)
	}
	for _, event := range news {
		a.emit(Declined, event.Reason, event, event.Detail)
	}
}

// verdict says why a pool that wanted machines at the start of the round did not take this one.
func (a *allocator) verdict(p *pool, c *candidate) refusal {
	offered := c.Offer.machine(c.name)
	m, _ := p.sizes.expect(offered)
	switch why, d := a.objection(p, c), &p.deficit; {
	case why == ReasonQuarantined:
		return refusal{reason: why, until: a.quarantine.history(c.Host).Until}
	case why != "":
		return refusal{reason: why}
	case !d.isShort():
		return refusal{reason: ReasonNotNeeded}
	case p.isWorthSampling(offered):
		return refusal{reason: ReasonFitsNoJob, until: later(p.sizes.sampling.Next, a.now.Add(p.SettleTime)), unusable: new(m)}
	case !d.canUse(m):
		return refusal{reason: ReasonFitsNoJob, unusable: new(m)}
	case d.swapping && !c.holdUntil.IsZero():
		return refusal{reason: ReasonNameUnchecked}
	case c.cores > d.cores:
		return refusal{reason: ReasonAtMaximum, cores: c.cores}
	case d.blocked != "":
		return refusal{reason: d.blocked}
	case c.holdUntil.IsZero():
		return refusal{reason: ReasonNotNeeded}
	}
	return refusal{reason: ReasonNameUnchecked}
}

func (p *pool) refuse(c *candidate, verdict refusal, now time.Time) {
	if verdict.reason == ReasonNameUnchecked {
		// It has found a machine, and only waits for the head.
		p.blockedAt = now
	}
	if p.refusals == nil {
		p.refusals, p.unusable = map[string]refusal{}, map[machine]bool{}
	}
	p.refusals[c.Host] = verdict
	if verdict.unusable != nil {
		p.unusable[*verdict.unusable] = true
	}
}

// reconsiderRefusals is for after the pool's lack has changed.
func (p *pool) reconsiderRefusals() {
	for m := range p.unusable {
		if p.deficit.canUse(m) {
			p.afresh = true
			delete(p.unusable, m)
		}
	}
}
