package grow

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Many nodes that die at once more likely mean a sick head or network than sick nodes.
const brakeLeastNodes, brakeLeastPercent = 3, 40

// sizer sets each pool's demand and bounds against its nodes.
type sizer struct {
	*round
	policy     *policy
	head       *headView
	quarantine *quarantine
	lifecycle  *lifecycle
}

// sizing is what the sizer knows about a pool.
type sizing struct {
	bound  bound
	braked bool
	// missedWindow names one that opened after a notice, for as long as the pool is over its limits.
	missedWindow string

	// Each of these is a part of the one before. reported is what the head asks of the
	// pool, figure what of that fits its maximum, and demand what of that is not deferred.
	// What the pool's own nodes leave of the demand is the deficit's lack.
	reported       hpcclient.Demand
	figure, demand need
	ignored        []hpcclient.Ignored
	upcoming       upcoming
	// figureAskedAt is when the head's last figure was asked for, and figureChangedAt when the first like it was.
	figureAskedAt, figureChangedAt time.Time

	supplied supplied
	deficit  deficit
	// shortSince is zero unless the pool is short of something.
	shortSince time.Time
	// blockedAt is the last round in which it would not, or could not yet, have taken a machine.
	blockedAt time.Time

	stall       stall
	subtraction subtraction
	deferral    deferral
}

// size works out what the pool lacks, and returns what must change among its nodes.
func (s *sizer) size(p *pool) changes {
	wasBraked := p.braked
	s.applyHealthBrake(p)
	s.followSubtraction(p)
	s.followProgress(p)

	resized, lackBefore := p.followSupply(), p.deficit.lack
	p.deficit = computeDeficit(p, p.supplied.cover, s.policy.totalRoom(p, s.now))
	replaced := s.recycle(p)
	if !p.deficit.lack.equal(lackBefore) {
		p.reconsiderRefusals()
	}
	s.applyCaps(p)
	s.reviewStall(p)
	s.awaitReads(p)

	return changes{
		resized: resized, kept: p.supplied.kept, brakeReleased: wasBraked && !p.braked,
		cancelled: s.drainsToCancel(p), departures: replaced,
	}
}

func (s *sizer) applyBounds(p *pool) {
	if until := p.record.PausedUntil; p.record.Paused && !until.IsZero() {
		s.wakeAt(until)
		if s.reached(until) {
			s.unpause(p, "the pause ran out")
		}
	}
	before := p.bound
	p.bound = s.policy.boundAt(p, s.now)
	s.wakeAt(p.bound.until)
	switch p.bound.window {
	case before.window:
	case "":
		s.emit(Noticed, ReasonLimitsChanged, p.subject(), fmt.Sprintf("window %q closed", before.window))
	default:
		s.emit(Noticed, ReasonLimitsChanged, p.subject(), fmt.Sprintf("window %q opened", p.bound.window))
	}
	if p.bound.Limits != before.Limits {
		p.afresh = true
		s.updateDemand(p)
	}
	s.followMissedWindow(p, before.notices)
}

// followMissedWindow keeps up the alert of a notice whose time has come.
func (s *sizer) followMissedWindow(p *pool, notices []Notice) {
	for _, notice := range notices {
		if s.reached(notice.Opens) {
			p.missedWindow = notice.Window
		}
	}
	if p.bound.window == "" || !p.exceeds(p.bound.inForce) {
		p.missedWindow = ""
	} else if p.missedWindow != "" {
		s.raise(ReasonDeadlineAtRisk, p.subject(), fmt.Sprintf("the window %q is open, and the pool still holds %s", p.missedWindow, units.Counted(p.counts.held, "node")))
	}
}

func (s *sizer) unpause(p *pool, detail string) {
	// The time for which the pool may not borrow is no wait for machines.
	p.record.Paused, p.record.OnlyBorrowing, p.record.PausedUntil, p.shortSince = false, false, time.Time{}, time.Time{}
	s.emit(Noticed, ReasonResumed, p.subject(), detail)
}

// applyHealthBrake looks at the whole site too, since a fault of the head shows in many small pools at once.
func (s *sizer) applyHealthBrake(p *pool) {
	tooMany := func(c poolCounts) bool { return c.dead >= brakeLeastNodes && c.dead*100 >= c.joined*brakeLeastPercent }
	counts := p.counts
	if counts.dead > 0 && !tooMany(counts) {
		counts = poolCounts{}
		for _, other := range s.policy.pools {
			counts.add(other.counts, +1)
		}
	}
	p.braked = tooMany(counts)
	if p.braked {
		s.raise(ReasonHealthBrake, p.subject(), fmt.Sprintf("%d of %d nodes look dead; check the head node and the network", counts.dead, counts.joined))
	}
}

// applyCaps says what keeps the pool from borrowing now.
func (s *sizer) applyCaps(p *pool) {
	d := &p.deficit
	if !d.isShort() {
		p.shortSince = time.Time{}
	} else if p.shortSince.IsZero() {
		p.shortSince = s.now
	}
	if p.isProbing() {
		s.raise(ReasonProbing, p.subject(), units.Counted(p.record.Failures, "setup")+" failed in a row; the last was "+p.record.LastFailure)
		s.wakeAt(p.record.NextProbe)
	}
	s.wakeAt(p.gathering.restTill)

	switch {
	case p.record.Paused:
		d.blocked = ReasonPaused
	case !d.hasRoom() || s.isMakingRoom(p):
		d.blocked = ReasonAtMaximum
	case !s.head.isDemandKnown():
		d.blocked = ReasonDemandUnknown
	case p.counts.unread > 0:
		// As just after a restart. They may be idle.
		d.blocked = ReasonNodesUnknown
	case s.lifecycle.saver.err != nil:
		d.blocked = ReasonStateUnsaved
	case !s.lifecycle.lender.connected:
		d.blocked = ReasonMesosDisconnected
	case p.isProbing() && (d.atOnce <= 0 || !s.reached(p.record.NextProbe)):
		d.blocked = ReasonProbing
	case d.atOnce <= 0 || d.atOnce < p.gathering.size && p.counts.provisioning > 0:
		d.blocked = ReasonProvisioningLimit
	case !s.reached(p.gathering.restTill):
		d.blocked = ReasonNotEnough
	}
	if d.isShort() && s.policy.held() >= MostNodes {
		s.raise(ReasonLargestSize, p.subject(), fmt.Sprintf("it is %s, and one controller holds %d machines at most", d, MostNodes))
	}
	if d.blocked != "" && d.blocked != ReasonNotEnough {
		p.blockedAt = s.now
	}
	if p.counts.held < p.bound.MinNodes && !p.record.Paused && !s.policy.DryRun && p.getsNoMachine(s.now) && s.reached(p.shortSince.Add(2*p.handOverTime())) {
		s.raise(ReasonBelowMinimum, p.subject(), fmt.Sprintf("it lacks %d of its %s", p.bound.MinNodes-p.counts.held, units.Counted(p.bound.MinNodes, "node")))
	}
}

// getsNoMachine reports whether the pool was short in the last round, and expects no machine soon.
func (p *pool) getsNoMachine(now time.Time) bool {
	return p.findsNoneFor(p.SettleTime, now) || !p.shortSince.IsZero() && (!p.deficit.hasRoom() || p.record.Paused || p.isProbing())
}

// findsNoneFor reports whether the pool has been short, and would have taken machines, for that long.
func (p *pool) findsNoneFor(d time.Duration, now time.Time) bool {
	return !p.shortSince.IsZero() && now.Sub(later(p.shortSince, p.blockedAt)) >= d
}

// awaitReads asks for what would show that the nodes counted against a demand do not cover it.
func (s *sizer) awaitReads(p *pool) {
	if p.demand.none() {
		return
	}
	s.awaitIdle(p, p.figureChangedAt)
	if p.arriving.size == p.counts.provisioning {
		return
	}
	for n := range p.arriving.all() {
		if s.head.demandAwaited {
			return
		}
		if n.State == heartbeat.Running {
			s.head.awaitDemand(settledAt(n))
		}
	}
}

// drainsToCancel brings draining nodes back before anything new is borrowed.
func (s *sizer) drainsToCancel(p *pool) (cancelled []cancellation) {
	if !s.head.isDemandKnown() || p.record.Paused || !p.deficit.isShort() {
		return nil
	}
	d, nodes, cores := p.deficit, p.counts.staying, p.counts.stayingCores
	for n := range p.recallable.all() {
		m := machineOf(n)
		if !d.canUse(m) || n.Notes.claimedAt.Equal(s.now) || nodes >= p.bound.MaxNodes || cores+n.Cores > p.bound.MaxCores {
			continue
		}
		nodes, cores = nodes+1, cores+n.Cores
		// A busy node may have no room, so all come back at once rather than each after the last has settled.
		why := ReasonDemand
		if !d.lack.canUse(m) || n.Entry().Activity != hpcclient.Busy {
			why = d.fill(m)
		}
		cancelled = append(cancelled, cancellation{n, why})
	}
	return cancelled
}
