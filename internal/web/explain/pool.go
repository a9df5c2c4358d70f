package explain

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

func (v View) pool(p grow.PoolStatus) Section {
	s := Section{Kind: "pool", Name: p.Name}
	count := v.countNodes(p)
	v.tellDecision(&s, p)
	v.tellDemand(&s, p)
	v.tellHeld(&s, p, count)
	tellLimits(&s, p)
	if shortfall(p) != "" {
		v.tellOffers(&s, p)
	}
	if p.Probing && p.NextProbe.After(v.Time) {
		s.fact("It may try the next machine %s", v.ahead(p.NextProbe))
	}
	v.tellAlerts(&s, func(alert grow.Event) bool { return alert.Pool == p.Name })
	return s
}

// shortfall is empty for a pool that wants nothing.
func shortfall(p grow.PoolStatus) string {
	parts := []string{Amount(p.Lack)}
	if p.BelowMinimum > 0 {
		parts = append(parts, units.Counted(p.BelowMinimum, "node")+" for its minimum")
	}
	return listed(append(parts, unlessZero(p.BelowSpares, "spare node"))...)
}

func (v View) tellDecision(s *Section, p grow.PoolStatus) {
	short, demand := shortfall(p), Amount(p.Demand)
	switch {
	case v.TearingDown:
		s.says(Waiting, "Pool %s is giving everything back, for a teardown", p.Name)
	case p.Removed:
		s.says(Waiting, "Pool %s is no longer configured, and is giving back its nodes", p.Name)
		s.remedy(remedy("pool-removed", names{}))
	case p.Paused:
		s.says(Waiting, "Pool %s is paused %s, so it borrows nothing and starts to return nothing", p.Name, v.pauseEnd(p))
		if short != "" {
			s.fact("It is short of %s", short)
		}
		s.remedy(remedy("paused", names{pool: p.Name}))
	case !v.DemandKnown:
		s.says(Waiting, "Pool %s holds still, because the head's demand is not known", p.Name)
	case short != "" && p.Blocked != "":
		v.tellBlock(s, p, short)
	case short != "" && len(p.Refusals) > 0:
		s.says(Waiting, "Pool %s is short of %s, and could take none of the other machines on offer", p.Name, short)
		if p.Held.Nodes == 0 {
			s.says(Waiting, "Pool %s is short of %s, and could take none of the machines on offer", p.Name, short)
		}
	case short != "":
		s.says(Waiting, "Pool %s is short of %s, and waits for offers from Mesos", p.Name, short)
	case !p.DeferredUntil.IsZero():
		s.says(Attention, "Pool %s borrows only for new demand, because the head did not use its idle nodes; it tries the rest again %s",
			p.Name, v.ahead(p.DeferredUntil))
	case demand != "" && v.DryRun:
		s.says(OK, "Pool %s would have borrowed enough for its demand, but this is a dry run", p.Name)
		s.remedy(remedy("dry-run", names{}))
	case demand != "" && p.Arriving.Nodes > 0:
		s.says(Waiting, "Pool %s has borrowed enough for its demand, and waits for %s to take it up", p.Name, units.Counted(p.Arriving.Nodes, "new node"))
	case demand != "":
		s.says(Waiting, "Pool %s has enough idle nodes for its demand, and waits for the head to use them", p.Name)
	case p.Held.Nodes > 0:
		s.says(OK, "Pool %s needs no more machines", p.Name)
	default:
		s.says(OK, "Pool %s has no demand, and holds nothing", p.Name)
	}
}

func (v View) pauseEnd(p grow.PoolStatus) string {
	if p.PausedUntil.IsZero() {
		return "until it is resumed"
	}
	return fmt.Sprintf("until %s (for another %s)", v.clock(p.PausedUntil), Span(p.PausedUntil.Sub(v.Time)))
}

func (v View) tellBlock(s *Section, p grow.PoolStatus, short string) {
	because := meaning(p.Blocked)
	switch {
	case p.Blocked == "at-maximum" && p.Held.Nodes >= p.Limits.MaxNodes:
		because = "it is at its maximum of " + units.Counted(p.Limits.MaxNodes, "node")
	case p.Blocked == "at-maximum" && p.Held.Cores >= p.Limits.MaxCores:
		because = "it is at its maximum of " + units.Counted(p.Limits.MaxCores, "core")
	case p.Blocked == "at-maximum":
		because = fmt.Sprintf("the machines on offer would take it past its maximum of %s", units.Counted(p.Limits.MaxCores, "core"))
	case p.Blocked == "nodes-unknown":
		because = "the head has not yet said which of its nodes are idle"
	case p.Blocked == "state-unsaved":
		because = "the state cannot be saved"
	}
	s.says(Waiting, "Pool %s is short of %s, but takes no offer now: %s", p.Name, short, because)
	s.remedy(cmp.Or(windowRemedy(p), remedy(p.Blocked, names{pool: p.Name})))
}

// windowRemedy is empty unless the maximum that blocks the pool is a schedule window's.
func windowRemedy(p grow.PoolStatus) string {
	now, usual := p.Limits.MaxCores, p.UsualLimits.MaxCores
	if p.Held.Nodes >= p.Limits.MaxNodes {
		now, usual = p.Limits.MaxNodes, p.UsualLimits.MaxNodes
	}
	switch {
	case p.Blocked != "at-maximum" || p.Window == "" || now == usual:
		return ""
	case now < usual:
		return fmt.Sprintf("Wait for the schedule window %q to close, or change its limits and run 'hpcpool reload'.", p.Window)
	}
	return fmt.Sprintf("Raise the maximum of the schedule window %q and run 'hpcpool reload', or wait for jobs to end.", p.Window)
}

func (v View) tellDemand(s *Section, p grow.PoolStatus) {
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
	for _, ignored := range p.Ignored {
		if ignored.Count == 1 {
			s.fact("1 waiting job borrows nothing, because it is %s", ignored.Cause)
		} else {
			s.fact("%d waiting jobs borrow nothing, because they are %s", ignored.Count, ignored.Cause)
		}
		if strings.Contains(ignored.Cause, "maximum") {
			s.remedy("Raise --max-nodes or --max-cores, or have the job ask for less.")
		} else {
			s.remedy("More machines would not start the jobs that borrow nothing: see to their cause on the head.")
		}
	}
}

// nodeCount is what a pool's rows add to its figures.
type nodeCount struct {
	states    map[heartbeat.State]int
	kept      map[heartbeat.Reason]int
	misplaced int
	// nextIdle is the idle node that leaves first.
	nextIdle *grow.NodeStatus
}

func (v View) countNodes(p grow.PoolStatus) nodeCount {
	count := nodeCount{states: map[heartbeat.State]int{}, kept: map[heartbeat.Reason]int{}}
	for i := range v.Nodes {
		n := &v.Nodes[i]
		if n.Pool != p.Name {
			continue
		}
		count.states[n.State]++
		count.kept[n.KeptFor]++
		if n.Misplaced {
			count.misplaced++
		}
		if n.DeadlineReason == "idle" && (count.nextIdle == nil || n.Deadline.Before(count.nextIdle.Deadline)) {
			count.nextIdle = n
		}
	}
	return count
}

func (v View) tellHeld(s *Section, p grow.PoolStatus, count nodeCount) {
	if p.Held.Nodes == 0 {
		return
	}
	var states []string
	for _, state := range []heartbeat.State{heartbeat.Provisioning, heartbeat.Running, heartbeat.Draining, heartbeat.Closing} {
		states = append(states, some(count.states[state], string(state)))
	}
	s.fact("%s", joinSome(": ", "It holds "+capacity(p.Held), listed(states...)))

	var free []string
	if p.Arriving.Nodes > 0 {
		free = append(free, capacity(p.Arriving)+" arriving")
	}
	if p.Idle.Nodes > 0 {
		free = append(free, capacity(p.Idle)+" idle")
	}
	if len(free) > 0 && Amount(p.Demand) != "" {
		s.fact("Against the demand it counts %s", listed(free...))
	}
	if kept := listed(some(count.kept["demand"], "for queued work"), some(count.kept["minimum"], "for the minimum"),
		some(count.kept["spare"], "as spare"), some(count.kept["paused"], "for the pause")); kept != "" {
		s.fact("Of its idle nodes it keeps %s", kept)
	}
	if count.misplaced > 0 {
		s.fact("It has no use for %s that the head does not have in the pool's groups", units.Counted(count.misplaced, "idle node"))
		s.remedy("Nodes outside the pool's groups go back at the idle timeout, and can then be borrowed afresh. 'hpcpool drain' returns one sooner.")
	}
	if n := count.nextIdle; n != nil && v.DemandKnown {
		s.fact("%s is the next idle node to go, %s", n.Name, v.ahead(n.Deadline))
	}
}

func tellLimits(s *Section, p grow.PoolStatus) {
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
	switch text := listed(append(limits, unlessZero(p.Limits.Spares, "spare node"))...); {
	case text == "" || p.Removed:
	case p.Window != "":
		s.fact("With the schedule window %q open, its limits are %s", p.Window, text)
	default:
		s.fact("Its limits are %s", text)
	}
}

// declinedAs words the reasons whose names do not read well after a number.
var declinedAs = map[heartbeat.Reason]string{
	"constraint": "failing a constraint", "has-gpus": "with GPUs", "bad-host-name": "with a bad host name",
	"size-unknown": "of unknown size", "name-collision": "with a name in use", "name-unchecked": "with a name not yet checked",
	"maintenance": "due for maintenance", "at-maximum": "too large for the maximum", "not-enough": "not enough together",
	"fits-no-job": "fitting no job", "not-needed": "not needed at the time", "dry-run": "for the dry run",
}

// Declined writes "12 not whole, 3 wrong os, 1 quarantined until 14:05", with times in the zone of now.
func Declined(refusals []grow.Refusal, now time.Time) string {
	parts := make([]string, len(refusals))
	for i, refusal := range refusals {
		label, worded := declinedAs[refusal.Reason]
		if !worded {
			label = spaced(refusal.Reason)
		}
		parts[i] = some(refusal.Count, label)
		if refusal.Until.After(now) && refusal.Count > 1 {
			parts[i] += " (the first until " + Clock(refusal.Until, now) + ")"
		} else if refusal.Until.After(now) {
			parts[i] += " until " + Clock(refusal.Until, now)
		}
	}
	return strings.Join(parts, ", ")
}

func (v View) tellOffers(s *Section, p grow.PoolStatus) {
	if len(p.Refusals) == 0 {
		if p.Blocked == "" {
			s.fact("No offers have come since %s, but for any that were taken or are being gathered", v.ago(p.WantingSince))
			s.remedy("Check in Mesos that machines are free and that the pool's --role may have them. 'hpcpool doctor' lists the agents that would match.")
		}
		return
	}
	s.fact("Machines declined since %s: %s", v.ago(p.WantingSince), Declined(p.Refusals, v.Time.In(v.Zone)))
	for _, refusal := range p.Refusals {
		if refusal.Reason == "not-needed" {
			continue
		}
		about, others := names{pool: p.Name, host: refusal.Example}, ""
		if refusal.Count > 1 {
			others = fmt.Sprintf(" and %d more", refusal.Count-1)
		}
		s.fact("%.253s%s: %s", refusal.Example, others, meaning(refusal.Reason))
		// While the pool takes no offer at all, better machines would change nothing.
		if p.Blocked == "" || refusal.Reason == "quarantined" {
			s.remedy(remedy(refusal.Reason, about))
		}
	}
}
