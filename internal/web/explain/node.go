package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// machine explains all that is known under a name: a node, a failed setup, a declined offer.
func (v View) machine(name string) (sections []Section) {
	n, isNode := findNode(v.Status, name)
	if isNode {
		sections = append(sections, v.node(n))
	}
	// An error only says that the host has not failed.
	failed, _ := FindFailed(v.Status, name)
	for _, host := range failed {
		if isNode && sections[0].Output == host.Output {
			host.Output = ""
		}
		sections = append(sections, v.failedHost(host))
	}
	if len(sections) == 0 {
		return v.declinedHost(name)
	}
	return sections
}

func (v View) node(n grow.NodeStatus) Section {
	s := newSection("node", n.Name)
	about := names{pool: n.Pool, node: n.Name, host: n.Host}
	// Every row's pool is in the status.
	p, _ := FindPool(v.Status, n.Pool)

	s.fact("It is %s, with %s, in pool %s; it was borrowed at %s", n.Host, units.Counted(n.Cores, "core"), n.Pool, v.ago(n.BorrowedAt))
	switch n.State {
	case heartbeat.Provisioning:
		s.says(Waiting, "%s is being set up, because %s", n.Name, meaning(n.Reason))
	case heartbeat.Running:
		v.describeRunning(&s, n, p, about)
	case heartbeat.Draining:
		v.describeDraining(&s, n, p, about)
	case heartbeat.Closing:
		v.describeClosing(&s, n)
	case heartbeat.Closed:
		v.describeClosed(&s, n)
	}

	leaving := n.State == heartbeat.Closing || n.State == heartbeat.Closed
	if leaving {
		v.describeDeparture(&s, n.TaskID, about)
	}
	if n.State != heartbeat.Closed {
		v.describeHeartbeat(&s, n)
	}
	if why := cmp.Or(n.Entry.Fault, n.Entry.DrainedFor); why != "" {
		s.fact("The head's reason for its drain is: %s", why)
	}
	if n.Entry.Reservation != "" {
		s.fact("It is in the reservation %s", n.Entry.Reservation)
	}
	if n.Lease != "" {
		s.fact("It is a node of the lease %s", n.Lease)
	}
	if n.ToBeRecycled && n.State == heartbeat.Running {
		s.fact("Its pool is being recycled, and its turn is yet to come")
	} else if n.Outdated && n.State == heartbeat.Running {
		s.fact("It was set up with older settings than its pool has now")
		s.remedy(about.fill("'hpcpool recycle POOL' replaces the pool's nodes, a few at a time."))
	}
	if n.Unreachable {
		s.fact("%s cannot reach the machine", v.Lender)
	}
	v.describeDeadline(&s, n, p, about)
	v.describeAlerts(&s, func(alert grow.Event) bool {
		return alert.Node == n.Name || alert.Reason == grow.ReasonHealthBrake && alert.Pool == n.Pool && seemsDead(n)
	})
	if leaving {
		s.remedy(about.fill(seeTimeline))
	}
	return s
}

func seemsDead(n grow.NodeStatus) bool {
	inService := n.State == heartbeat.Running || n.State == heartbeat.Draining
	return inService && !n.ReadAt.IsZero() && (n.Entry.Silent() || n.Entry.Health == hpcclient.Failed || n.Entry.Phase == hpcclient.Unapproved)
}

// keptBecause words NodeStatus.KeptFor.
var keptBecause = map[heartbeat.Reason]string{
	grow.ReasonDemand: "queued work may need it", grow.ReasonMinimum: "the pool is at its minimum",
	grow.ReasonSpare: "the pool keeps spare nodes", grow.ReasonPaused: "the pool is paused", grow.ReasonReserved: "it is in a reservation",
	grow.ReasonLease: "a lease holds it", grow.ReasonUpcoming: "a job that cannot start yet is about to need it",
}

func (v View) describeRunning(s *Section, n grow.NodeStatus, p grow.PoolStatus, about names) {
	switch {
	case n.ReadAt.IsZero():
		s.says(Waiting, "%s is running, and the head has not reported on it since the controller started", n.Name)
	case seemsDead(n):
		s.says(Attention, "%s is running, but looks dead", n.Name)
	case n.Resuming:
		s.says(Waiting, "%s is going back into service, because %s", n.Name, meaning(n.Reason))
	case !n.Entry.Ready():
		s.says(Waiting, "%s takes no new jobs, because the head does not show it online and healthy", n.Name)
		s.remedy("If someone took it offline, bring it online on the head to keep it.")
	case n.Misplaced:
		s.says(Waiting, "%s is idle, but serves no demand, because the head does not have it in its pool's groups", n.Name)
	case n.KeptFor != "":
		s.says(OK, "%s is idle, and is kept because %s", n.Name, keptBecause[n.KeptFor])
		s.remedy(v.remedy(n.KeptFor, about))
	case n.Warm:
		s.says(OK, "%s is idle, and is kept warm because %s", n.Name, p.Warmth.Because)
		s.fact("It goes back within seconds once the lender has less room than --lender-headroom")
	case n.Entry.Activity == hpcclient.Idle && p.Warmth.Because != "" && !p.Warmth.Warm:
		s.says(OK, "%s is idle, and is not kept warm because %s", n.Name, p.Warmth.Because)
	case n.Entry.Activity == hpcclient.Idle:
		s.says(OK, "%s is idle", n.Name)
	case n.Entry.Activity == hpcclient.Busy:
		s.says(OK, "%s is running a job, and stays until it has been idle for the idle timeout", n.Name)
	default:
		s.says(Waiting, "%s is online, and is kept because the head has not said whether it has a job", n.Name)
	}
	if n.Reason == grow.ReasonJoined {
		s.fact("It joined at %s, after %s of setup", v.clock(n.Since), units.Span(n.Since.Sub(n.BorrowedAt)))
	}
	if p.HoldsStill() && n.KeptFor == "" {
		s.remedy(v.remedy(grow.ReasonPaused, about))
	}
	s.remedy(about.fill("'hpcpool drain NODE' gives it back as soon as it has no job."))
}

func (v View) describeDraining(s *Section, n grow.NodeStatus, p grow.PoolStatus, about names) {
	s.says(Waiting, "%s has been draining since %s, because %s", n.Name, v.ago(n.Since), meaning(n.Reason))
	switch d := n.Departure; {
	case d.Hedge:
		s.fact("It is drained only in case it is free before those that were chosen, and comes back otherwise")
	case d.Excess:
		s.fact("It is among those that cost the least work to return, and comes back if another takes its place")
	case d.Cancellable && !v.TearingDown && !p.Removed && p.Held.Nodes <= p.Limits.MaxNodes && p.Held.Cores <= p.Limits.MaxCores:
		s.fact("New demand would bring it back")
	}
	if due := n.Departure.Due; due.After(v.Time) && !n.Departure.Hedge {
		s.fact("Its machine is due back %s%s", v.ahead(due), v.jobsOn(n.Entry.Jobs))
	}
	if !n.TakesJobsUntil.IsZero() {
		s.fact("The head may still start jobs on it that end by %s", v.clock(n.TakesJobsUntil))
	}
	if n.MayHoldJob {
		s.fact("It may hold a job, so its task is not ended until the head shows it out of service and idle")
		if d := n.Departure; d.Due.IsZero() && !d.Hedge {
			s.remedy(v.remedy(grow.ReasonDrainOverdue, about))
		}
	} else {
		s.fact("Its task is ended once the head confirms that it is out of service and has no job")
	}
	s.remedy(v.remedy(n.Reason, about))
}

func (v View) describeClosing(s *Section, n grow.NodeStatus) {
	s.says(Waiting, "%s has been closing since %s, because %s", n.Name, v.ago(n.Since), meaning(n.Reason))
	if n.TaskEnded {
		s.fact("Its task has ended, and its entry on the head is being removed")
	} else {
		s.fact("%s has yet to confirm the end of its task; its entry on the head is removed after that", v.Lender)
	}
}

func (v View) describeClosed(s *Section, n grow.NodeStatus) {
	if n.Reason == grow.ReasonReturned {
		s.says(OK, "%s was returned to %s at %s", n.Name, v.Lender, v.ago(n.Since))
		s.fact("It was held for %s", units.Span(n.Since.Sub(n.BorrowedAt)))
		return
	}
	if n.Entry.IsPinned() && n.TaskEnded {
		s.says(Waiting, "%s was returned to %s at %s; %s", n.Name, v.Lender, v.ago(n.Since), meaning(grow.ReasonEntryKept))
		s.remedy(v.remedy(grow.ReasonEntryKept, names{}))
		return
	}
	s.says(Waiting, "%s was closed at %s, although %s", n.Name, v.ago(n.Since), meaning(n.Reason))
}

func (v View) describeHeartbeat(s *Section, n grow.NodeStatus) {
	if n.ReadAt.IsZero() {
		return
	}
	shown := "did not list it"
	if n.Entry.Phase != hpcclient.Missing {
		shown = "showed it " + listed(string(n.Entry.Phase), string(n.Entry.Health), string(n.Entry.Activity))
	}
	beat := "it has had no heartbeat yet"
	if !n.SeenAt.IsZero() {
		beat = fmt.Sprintf("its last heartbeat was %s ago", units.Span(v.Time.Sub(n.SeenAt)))
	}
	s.fact("The head %s %s ago; %s", shown, units.Span(v.Time.Sub(n.ReadAt)), beat)
}

// atDeadline says what happens at a node's deadline. Each takes the time.
var atDeadline = map[heartbeat.Reason]string{
	grow.ReasonProvisionTimeout: "Unless it joins, it is given up %s, and its host is quarantined",
	grow.ReasonUnhealthy:        "Unless it recovers, it is given back %s",
	grow.ReasonIdle:             "Unless it gets a job, it is drained %s",
	grow.ReasonMaxAge:           "It is drained %s, to be back by its maximum age",
	grow.ReasonDrainTimeout:     "Its task is ended %s, even if it still has a job",
	grow.ReasonStuckDrain:       "If the drain does not end and the node stays idle, its task is ended %s",
}

func (v View) describeDeadline(s *Section, n grow.NodeStatus, p grow.PoolStatus, about names) {
	switch {
	case n.Deadline.IsZero():
	case n.State == heartbeat.Running && p.HoldsStill() && !p.Removed && !v.TearingDown:
		s.fact("It is not given back while its pool is paused")
	case n.DeadlineReason == grow.ReasonIdle && n.Entry.Ready() && !v.DemandKnown:
		s.fact("It is not given back as idle while the head's demand is not known")
	case atDeadline[n.DeadlineReason] == "":
		s.fact("It reaches its deadline (%s) %s", spaced(n.DeadlineReason), v.ahead(n.Deadline))
	default:
		s.fact(atDeadline[n.DeadlineReason], v.ahead(n.Deadline))
		if !n.Misplaced {
			s.remedy(v.remedy(n.DeadlineReason, about))
		}
	}
}

func (v View) failedHost(host grow.HostRecord) Section {
	s := newSection("host", host.Host)
	s.Output = host.Output
	if host.ByHand {
		s.says(OK, "%s is kept out until %s, because an operator asked for it", host.Host, v.until(host.Until))
		s.remedy(names{host: host.Host}.fill("'hpcpool unquarantine HOST' ends that."))
		return s
	}
	if host.Until.After(v.Time) {
		s.says(Waiting, "%s is quarantined until %s, so its offers are declined", host.Host, v.until(host.Until))
	} else {
		s.says(OK, "%s left quarantine at %s, and can be borrowed, though other machines go first", host.Host, v.ago(host.Until))
	}
	what := "Its setup"
	if host.HadJoined {
		what = "It"
	}
	s.fact("%s has failed %s; the last cause was: %s", what, units.Counted(host.Failures, "time"), host.Cause)
	s.remedy(v.remedy(hostFailed, names{host: host.Host}) + " The rest starts at --quarantine-time, and doubles with each failure.")
	return s
}

func (v View) declinedHost(name string) []Section {
	s := newSection("host", "")
	for _, p := range v.Pools {
		for _, refusal := range p.Refusals {
			if i := slices.IndexFunc(refusal.Hosts, func(host string) bool { return isHost(host, name) }); i >= 0 {
				s.Name = refusal.Hosts[i]
				s.fact("Pool %s last declined it because %s", p.Name, meaning(refusal.Reason))
				s.remedy(v.remedy(refusal.Reason, names{pool: p.Name, host: s.Name}))
			}
		}
	}
	if s.Name == "" {
		return nil
	}
	s.says(OK, "%s is not borrowed", s.Name)
	return []Section{s}
}
