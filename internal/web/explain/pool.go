package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func (v View) pool(p grow.PoolStatus) Section {
	s := newSection("pool", p.Name)
	v.describeDecision(&s, p)
	v.describeDemand(&s, p)
	if p.Held.Nodes > 0 {
		describeHeld(&s, p)
		v.describeIdle(&s, p)
	}
	describeLimits(&s, p)
	for _, notice := range p.Notices {
		s.fact("The maximum of the schedule window %q holds already, so that the machines are back when it opens %s", notice.Window, v.ahead(notice.Opens))
	}
	if p.ToBeRecycled > 0 {
		s.fact("It is being recycled, with %s left", units.Counted(p.ToBeRecycled, "old node"))
	} else if p.Outdated > 0 {
		s.fact("It has %s with an older setup", units.Counted(p.Outdated, "node"))
		s.remedy(names{pool: p.Name}.fill("'hpcpool recycle POOL' replaces its nodes, a few at a time."))
	}
	if shortfall(p) != "" {
		v.describeOffers(&s, p)
	}
	if p.Probing && p.NextProbe.After(v.Time) {
		s.fact("It may try the next machine %s", v.ahead(p.NextProbe))
	}
	v.describeAlerts(&s, func(alert grow.Event) bool { return alert.Pool == p.Name })
	return s
}

// shortfall is empty for a pool that wants nothing.
func shortfall(p grow.PoolStatus) string {
	parts := []string{Amount(p.Lack)}
	if p.LackIsAhead && parts[0] != "" {
		parts[0] += " that will soon start"
	}
	for i, nodes := range []int{p.BelowLeases, p.BelowMinimum, p.Replacements} {
		if nodes > 0 {
			parts = append(parts, units.Counted(nodes, "node")+[]string{" for its leases", " for its minimum", " to replace old ones"}[i])
		}
	}
	return listed(append(parts, units.UnlessZero(p.BelowSpares, "spare node"))...)
}

func (v View) describeDecision(s *Section, p grow.PoolStatus) {
	short, demand := shortfall(p), Amount(p.Demand)
	switch {
	case v.TearingDown:
		s.says(Waiting, "Pool %s is giving everything back, for a teardown", p.Name)
	case p.Removed:
		s.says(Waiting, "Pool %s is no longer configured, and is giving back its nodes", p.Name)
		s.remedy(v.remedy(grow.ReasonPoolRemoved, names{}))
	case p.Paused:
		end := "it is resumed"
		if !p.PausedUntil.IsZero() {
			end = v.until(p.PausedUntil)
		}
		s.says(Waiting, "Pool %s is paused until %s, so it borrows nothing and starts to return nothing", p.Name, end)
		if p.OnlyBorrowing {
			s.says(Waiting, "Pool %s is paused until %s, so it borrows nothing; its nodes go back as usual", p.Name, end)
		}
		if short != "" {
			s.fact("It is short of %s", short)
		}
		s.remedy(v.remedy(grow.ReasonPaused, names{pool: p.Name}))
	case !v.DemandKnown:
		s.says(Waiting, "Pool %s holds still, because the head's demand is not known", p.Name)
	case short != "" && p.Blocked != "":
		v.describeBlock(s, p, short)
	case short != "" && len(p.Refusals) > 0:
		s.says(Waiting, "Pool %s is short of %s, and could take none of the other machines on offer", p.Name, short)
		if p.Held.Nodes == 0 {
			s.says(Waiting, "Pool %s is short of %s, and could take none of the machines on offer", p.Name, short)
		}
	case short != "":
		s.says(Waiting, "Pool %s is short of %s, and waits for offers from %s", p.Name, short, v.Lender)
	case !p.DeferredUntil.IsZero():
		s.says(Attention, "Pool %s borrows only for new demand, because the head did not use its idle nodes; it tries the rest again %s",
			p.Name, v.ahead(p.DeferredUntil))
	case demand != "" && v.DryRun:
		s.says(OK, "Pool %s would have borrowed enough for its demand, but this is a dry run", p.Name)
		s.remedy(v.remedy(grow.ReasonDryRun, names{}))
	case demand != "" && p.New.Nodes > 0:
		s.says(Waiting, "Pool %s has borrowed enough for its demand, and waits for %s to take it up", p.Name, units.Counted(p.New.Nodes, "new node"))
	case demand != "":
		s.says(Waiting, "Pool %s has enough idle nodes for its demand, and waits for the head to use them", p.Name)
	case p.Held.Nodes > 0:
		s.says(OK, "Pool %s needs no more machines", p.Name)
	default:
		s.says(OK, "Pool %s has no demand, and holds nothing", p.Name)
	}
}

func (v View) describeBlock(s *Section, p grow.PoolStatus, short string) {
	because, remedy := meaning(p.Blocked), windowRemedy(p)
	if p.Blocked == grow.ReasonAtMaximum && slices.ContainsFunc(v.Reclaims, func(r grow.ReclaimStatus) bool {
		return r.Pool == p.Name && r.MaxNodes == p.Limits.MaxNodes || r.Pool == "" && r.MaxNodes == v.MaxTotalNodes && p.TotalRoom <= 0
	}) {
		remedy = v.remedy(grow.ReasonReclaimed, names{})
	}
	switch {
	case p.Blocked == grow.ReasonAtMaximum && p.Held.Nodes >= p.Limits.MaxNodes:
		because = "it is at its maximum of " + units.Counted(p.Limits.MaxNodes, "node")
	case p.Blocked == grow.ReasonAtMaximum && p.TotalRoom <= 0:
		because = fmt.Sprintf("all pools together may hold %s, which leaves it no room", units.Counted(min(v.MaxTotalNodes, grow.MostNodes), "node"))
		limit := grow.ReasonOverTotal
		if v.MaxTotalNodes >= grow.MostNodes {
			limit = grow.ReasonLargestSize
		}
		remedy = cmp.Or(remedy, v.remedy(limit, names{}))
	case p.Blocked == grow.ReasonAtMaximum && p.Held.Cores >= p.Limits.MaxCores:
		because = "it is at its maximum of " + units.Counted(p.Limits.MaxCores, "core")
	case p.Blocked == grow.ReasonAtMaximum:
		because = fmt.Sprintf("the machines on offer would take it past its maximum of %s", units.Counted(p.Limits.MaxCores, "core"))
	case p.Blocked == grow.ReasonNodesUnknown:
		because = "the head has not yet said which of its nodes are idle"
	case p.Blocked == grow.ReasonStateUnsaved:
		because = "the state cannot be saved"
	}
	s.says(Waiting, "Pool %s is short of %s, but takes no offer now: %s", p.Name, short, because)
	s.remedy(cmp.Or(remedy, v.remedy(p.Blocked, names{pool: p.Name})))
}

// windowRemedy is empty unless the maximum that blocks the pool is a schedule window's.
func windowRemedy(p grow.PoolStatus) string {
	now, usual := p.Limits.MaxCores, p.UsualLimits.MaxCores
	if p.Held.Nodes >= p.Limits.MaxNodes {
		now, usual = p.Limits.MaxNodes, p.UsualLimits.MaxNodes
	}
	switch {
	case p.Blocked != grow.ReasonAtMaximum || p.Window == "" || now == usual:
		return ""
	case now < usual:
		return fmt.Sprintf("Wait for the schedule window %q to close, or change its limits and run 'hpcpool reload'.", p.Window)
	}
	return fmt.Sprintf("Raise the maximum of the schedule window %q and run 'hpcpool reload', or wait for jobs to end.", p.Window)
}

func (v View) describeDemand(s *Section, p grow.PoolStatus) {
	switch demand := Amount(p.Demand); {
	case demand != "" && v.DemandKnown:
		s.fact("The head asks for %s", demand)
	case demand != "":
		s.fact("The head last asked for %s, at %s", demand, v.ago(v.DemandReadAt))
	case v.DemandKnown && (p.Held.Nodes > 0 || shortfall(p) != ""):
		s.fact("The head asks for nothing")
	}
	if p.TopUps > 0 {
		s.fact("The demand stayed although nodes were idle, so the pool has borrowed for it %s more", units.Counted(p.TopUps, "time"))
	}
	for _, remark := range p.Remarks {
		s.fact("By the head's word, %s", remark)
	}
	for _, job := range p.Unfit {
		s.fact("%s", describeMisfit(job.ID, job))
	}
	for _, ignored := range p.Ignored {
		switch {
		case ignored.Count == 1 && ignored.Example != "":
			s.fact("Job %s borrows nothing, because it is %s", ignored.Example, ignored.Cause)
		case ignored.Count == 1:
			s.fact("1 waiting job borrows nothing, because it is %s", ignored.Cause)
		default:
			s.fact("%s", plain.Join("; the first is job ", fmt.Sprintf("%d waiting jobs borrow nothing, because they are %s", ignored.Count, ignored.Cause), ignored.Example))
		}
		s.remedy(mendOf(ignored.Cause))
	}
}

func describeHeld(s *Section, p grow.PoolStatus) {
	var states []string
	letGo := p.States.Total() - p.Held.Nodes
	p.States.Closing -= letGo
	for state, nodes := range p.States.Held() {
		states = append(states, some(nodes, string(state)))
	}
	s.fact("%s", plain.Join(": ", "It holds "+capacity(p.Held, ""), listed(states...)))
	if letGo > 0 {
		s.fact("It no longer counts %s whose task has ended or cannot be reached", units.Counted(letGo, "closing node"))
	}

	if free := listed(capacity(p.New, " arriving"), capacity(p.Unused, " idle")); free != "" && Amount(p.Demand) != "" {
		s.fact("Against the demand it counts %s", free)
	}
}

func (v View) describeIdle(s *Section, p grow.PoolStatus) {
	kept := p.Kept
	if text := listed(some(kept[grow.ReasonDemand], "for queued work"), some(kept[grow.ReasonUpcoming], "for jobs that will soon start"),
		some(kept[grow.ReasonLease], "for leases"), some(kept[grow.ReasonMinimum], "for the minimum"), some(p.WarmNodes, "warm"),
		some(kept[grow.ReasonSpare], "as spare"), some(kept[grow.ReasonPaused], "for the pause"), some(kept[grow.ReasonReserved], "for a reservation")); text != "" {
		s.fact("Of its idle nodes it keeps %s", text)
	}
	if p.Warmth.Warm {
		s.fact("Idle nodes stay past the idle timeout, because %s", p.Warmth.Because)
	} else if p.Warmth.Because != "" {
		s.fact("No node is kept warm, because %s", p.Warmth.Because)
	}
	if p.Misplaced > 0 {
		s.fact("It has no use for %s that the head does not have in the pool's groups", units.Counted(p.Misplaced, "idle node"))
		s.remedy("Nodes outside the pool's groups go back at the idle timeout, and can then be borrowed afresh. 'hpcpool drain' returns one sooner.")
	}
	if p.NextToGo != "" && v.DemandKnown {
		s.fact("%s is the next idle node to go, %s", p.NextToGo, v.ahead(p.NextToGoAt))
	}
}

func describeLimits(s *Section, p grow.PoolStatus) {
	var limits []string
	if p.Limits.MinNodes > 0 {
		limits = append(limits, "at least "+units.Counted(p.Limits.MinNodes, "node"))
	}
	if p.Limits.MaxNodes < grow.Unlimited {
		limits = append(limits, "at most "+units.Counted(p.Limits.MaxNodes, "node"))
	}
	if p.Limits.MaxCores < grow.Unlimited {
		limits = append(limits, "at most "+units.Counted(p.Limits.MaxCores, "core"))
	}
	switch text := listed(append(limits, units.UnlessZero(p.Limits.Spares, "spare node"))...); {
	case text == "" || p.Removed:
	case p.Window != "":
		s.fact("With the schedule window %q open, its limits are %s", p.Window, text)
	default:
		s.fact("Its limits are %s", text)
	}
}
