package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// appraisal is what holds for an offer in this round, whichever pool looks at it.
type appraisal struct {
	// row and check are what is known under the machine's name, if anything.
	row   *node
	check *nameCheck
	// barrier says why no pool can take the machine now.
	barrier heartbeat.Reason
	// awaited machines may be free within moments, and are worth holding.
	awaited bool
	// doubtful machines are taken only if the others do not suffice. Each pool judges that anew.
	doubtful, isSample, hasFailed bool

	// chosen machines are launched, or wait for their names to be checked.
	chosen    bool
	holdUntil time.Time
}

func (a *allocator) appraise(c *candidate) appraisal {
	history := a.quarantine.history(c.Host)
	is := appraisal{row: a.lifecycle.table.Get(c.name), check: a.head.checks[c.name], hasFailed: history != nil}

	row := is.row
	sameHost := row != nil && strings.EqualFold(row.Host, c.Host)
	// A lost task does not bar a host that has come back as a new machine.
	isHeld := sameHost && !row.TaskEnded && (row.State != heartbeat.Closed || row.MachineID == c.MachineID)
	switch {
	case !usableHostName(c.Host):
		is.barrier = ReasonBadHostName
	case isHeld && c.Unfit != "":
		is.barrier = ReasonAlreadyHeld
	case isHeld:
		// The whole machine is free, so the news of our task's end is late.
		is.barrier, is.awaited = ReasonCleaningUp, true
	case c.Unfit != "":
		is.barrier = c.Unfit
	case a.policy.isReclaimed(c.name):
		is.barrier = ReasonReclaimed
	case history != nil && !a.reached(history.Until):
		is.barrier = ReasonQuarantined
	case row != nil && !row.TaskEnded && !sameHost:
		is.barrier = ReasonNameCollision
	case row != nil && row.State == heartbeat.Closing && !a.reached(row.Since.Add(row.Notes.pool.SettleTime)):
		// After that, an entry that will not go is reused instead.
		is.barrier, is.awaited = ReasonCleaningUp, true
	case is.check.isClear() && a.policy.isInUse(is.check.entry, row):
		is.barrier = ReasonNameCollision
	}
	return is
}

// isInUse reports whether the entry under an offered machine's name must be left alone.
func (pl *policy) isInUse(entry hpcclient.Node, row *node) bool {
	isNew := entry.Phase == hpcclient.Unapproved && (&hpcclient.Node{Groups: pl.DefaultGroups}).InGroups(entry.Groups...)
	if entry.Phase == hpcclient.Missing || isNew {
		return false
	}
	isOurs := entry.InGroups(pl.OwnerGroup) || row != nil && row.OwnsEntry
	// A live entry in our group belongs to another controller, or has yet to notice its death.
	alive := entry.InService() && entry.Health != hpcclient.Failed || entry.Activity == hpcclient.Busy
	return !isOurs || alive || entry.Phase == hpcclient.Rejected
}

// objection says why the pool will not have the machine, whatever it needs.
func (a *allocator) objection(p *pool, c *candidate) heartbeat.Reason {
	if why := p.misfit(c.Offer); why != "" {
		return why
	}
	_, pretended := p.pretended[c.Host]
	switch {
	case c.barrier != "":
		return c.barrier
	case c.check.isClear() && c.check.entry.IsPinned() && !mayReuse(&c.check.entry, c.row, p):
		return ReasonEntryKept
	case p.isTooNear(c.Maintenance, a.now):
		return ReasonMaintenance
	case pretended:
		return ReasonDryRun
	}
	return ""
}

// isTooNear reports whether the maintenance would leave a new node less time to work than it has to drain.
func (p *pool) isTooNear(maintenance *Window, now time.Time) bool {
	return maintenance.comingAt(now) && maintenance.Start.Sub(now) < 2*p.MaintenanceNotice
}

// mayReuse is for a pinned entry, whose groups and standing the machine's next life would inherit.
func mayReuse(entry *hpcclient.Node, row *node, p *pool) bool {
	return (!hasOthersReason(entry) || row == nil && entry.Health == hpcclient.Failed) && (row == nil || row.Notes.pool == p)
}

// candidatesFor returns the machines that the pool could take, the best among
// equals first, and those that it may be able to within moments.
func (a *allocator) candidatesFor(p *pool, rivals []*pool) (usable, awaited []*candidate) {
	usable = make([]*candidate, 0, len(a.offers))
	for _, c := range a.offers {
		if c.Role != p.Role || c.chosen {
			continue
		}
		if why := a.objection(p, c); why == "" {
			usable = append(usable, c)
		} else if c.awaited && why == c.barrier {
			awaited = append(awaited, c)
		}
	}
	if len(rivals) > 0 {
		usable = partition(usable, func(c *candidate) bool {
			return !slices.ContainsFunc(rivals, func(rival *pool) bool { return rival.Role == c.Role && rival.misfit(c.Offer) == "" })
		})
	}
	if len(p.stall.tried) > 0 {
		usable = partition(usable, func(c *candidate) bool { return !p.stall.tried[c.name] })
	}
	// Names that are being checked go first, so that a slow head is not asked about new ones for ever.
	if len(a.head.checks) > 0 {
		usable = partition(usable, func(c *candidate) bool { return c.check != nil })
	}
	a.size(p, usable)
	return usable, awaited
}

// size sets what the pool expects of each machine. One at most is taken as offered, as a sample.
func (a *allocator) size(p *pool, candidates []*candidate) {
	maySample := a.reached(p.sizes.sampling.Next) && p.counts.provisioning == 0
	for _, c := range candidates {
		offered := c.Offer.machine(c.name)
		p.sizes.noteOffer(offered)
		c.machine, c.isSample = offered, maySample && p.isWorthSampling(offered)
		if maySample = maySample && !c.isSample; !c.isSample {
			c.machine, _ = p.sizes.expect(offered)
		}
		c.doubtful = c.isSample || c.hasFailed || p.hasTriedAsLarge(c.machine) || c.Maintenance.comingAt(a.now)
	}
}

// partition moves those that pass the test to the front, and keeps the order otherwise.
func partition(candidates []*candidate, first func(*candidate) bool) []*candidate {
	front := make([]*candidate, 0, len(candidates))
	var back []*candidate
	for _, c := range candidates {
		if first(c) {
			front = append(front, c)
		} else {
			back = append(back, c)
		}
	}
	return append(front, back...)
}
