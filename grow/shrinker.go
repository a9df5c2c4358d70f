package grow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// shrinker meets the claims. In every round it chooses afresh the nodes that cost least, and
// drains the others too while one of those may not be free in time. What it no longer wants comes back.
type shrinker struct {
	*round
	policy    *policy
	saver     *saver
	lifecycle *lifecycle
}

// choice is the nodes that a claim takes, the best first, and those that it drains in case they are free sooner.
type choice struct {
	*claim
	chosen, hedges []*node
	// takenBy is shared by all choices. A node leaves on the terms of the last claim that chose it.
	takenBy map[*node]*claim
}

// choose gives each node to one claim, unless a later one needs it sooner.
func (s *shrinker) choose(claims []*claim) (choices []choice) {
	takenBy := map[*node]*claim{}
	for _, c := range claims {
		ch := choice{claim: c, takenBy: takenBy}
		candidates, nodes, cores := s.openTo(c, takenBy)
		if nodes <= 0 && cores <= 0 {
			continue
		}
		if nodes < len(candidates) {
			s.sortByCost(candidates, c)
		}
		isDoubtful := false
		for _, n := range candidates {
			if nodes > 0 || cores > 0 {
				nodes, cores = nodes-1, cores-n.Cores
				ch.chosen, isDoubtful = append(ch.chosen, n), isDoubtful || !isSure(n, c.due)
				// A takeover waits for a pause too, since it may start the drain timeout.
				if takenBy[n] == nil || !n.Notes.pool.record.HoldsStill() {
					takenBy[n] = c
				}
			} else if isDoubtful && isWorthHedging(n) && !c.forcesAt(s.now) {
				ch.hedges = append(ch.hedges, n)
			}
		}
		choices = append(choices, ch)
	}
	for i := range choices {
		choices[i].hedges = slices.DeleteFunc(choices[i].hedges, func(n *node) bool {
			takenBy[n] = cmp.Or(takenBy[n], choices[i].claim)
			return takenBy[n] != choices[i].claim
		})
	}
	return choices
}

// openTo returns the nodes that the claim may choose, and what it lacks beside those that earlier claims take.
func (s *shrinker) openTo(c *claim, takenBy map[*node]*claim) (candidates []*node, nodes, cores int) {
	nodes, cores = c.nodes, c.cores
	for n := range s.lifecycle.table.All() {
		switch isFree := takenBy[n] == nil || c.takesOverFrom(takenBy[n], s.now); {
		case !holdsMachine(n):
		case isFree && c.covers(n):
			candidates = append(candidates, n)
		case !isFree && c.relievedBy != nil && c.relievedBy(n):
			nodes, cores = nodes-1, cores-n.Cores
		}
	}
	return candidates, nodes, cores
}

func (s *shrinker) sortByCost(nodes []*node, c *claim) {
	type ranked struct {
		rank
		node *node
	}
	all := make([]ranked, len(nodes))
	for i, n := range nodes {
		if all[i] = (ranked{rankOf(n, c.due), n}); c.force {
			all[i].lostWork = lostWork(n, c.nodes, later(c.due, s.now))
		}
		all[i].useless = c.gainsNothingBy(n)
		all[i].paused = !c.urgent && isStaying(n) && n.Notes.pool.record.HoldsStill()
	}
	slices.SortStableFunc(all, func(a, b ranked) int { return a.compare(b.rank) })
	for i := range all {
		nodes[i] = all[i].node
	}
}

// isWorthHedging leaves out the nodes of leases, and those that someone else has drained.
func isWorthHedging(n *node) bool {
	return n.Lease == "" && (n.Departure.Excess || n.State == heartbeat.Running && !isTakenOffline(n))
}

func (s *shrinker) shrink() {
	// Just after a restart nothing tells one node from another. What was chosen before stands meanwhile.
	isBlind := slices.ContainsFunc(s.policy.pools, func(p *pool) bool { return p.counts.unread > 0 })
	var choices []choice
	if claims := s.claims(s.policy); len(claims) > 0 {
		choices = s.choose(claims)
	}
	// The alert of a pool's most pressing claim is raised last, and so is the one that shows.
	for _, ch := range slices.Backward(choices) {
		s.raiseIfAtRisk(ch)
	}

	wanted := map[*node]bool{}
	for _, ch := range choices {
		for _, n := range slices.Concat(ch.chosen, ch.hedges) {
			wanted[n], n.Notes.claimedAt = true, s.now
		}
	}
	for _, p := range s.policy.pools {
		for n := range p.excess.all() {
			if !wanted[n] && !isBlind {
				s.lifecycle.cancelDrain(n, ReasonReprieved)
			}
		}
	}
	for _, ch := range choices {
		if !isBlind || ch.named || ch.nodes == Unlimited || ch.forcesAt(s.now) && s.lifecycle.head.nodesErr != nil {
			s.drain(ch)
		}
	}
}

func (s *shrinker) drain(ch choice) {
	l := s.lifecycle
	for i, n := range slices.Concat(ch.chosen, ch.hedges) {
		p, why, detail := n.Notes.pool, ch.reason, ch.detail
		terms := heartbeat.Departure{Cancellable: true, Excess: true, Hedge: i >= len(ch.chosen), Due: ch.due}
		mayStart := ch.urgent && l.lender.connected && l.saver.err == nil || l.mayRelease(p) && (!ch.due.IsZero() || p.counts.draining < p.MaxDraining)
		switch {
		case ch.takenBy[n] != ch.claim && !isStaying(n):
			// The other claim sets its terms. This one still starts the drain, which the shrink budget may keep that one from.
			continue
		case ch.forcesAt(s.now) && l.lender.connected && !ch.gainsNothingBy(n):
			terms = heartbeat.Departure{Force: true}
		case isLeasedUntilBefore(n, ch.due):
			continue
		case isStaying(n) && !mayStart:
			if p.record.HoldsStill() && !terms.Hedge {
				s.raise(ReasonPausedOverLimit, p.subject(), fmt.Sprintf("it holds %s, and some should leave (%s)", units.Counted(p.counts.held, "node"), why))
			}
			continue
		case n.State == heartbeat.Running && isTakenOffline(n):
			// To come back would undo an administrator's drain.
			terms, why = heartbeat.Departure{Due: ch.due}, ReasonTakenOffline
		case terms.Hedge:
			detail = "it comes back if others are free first"
		}
		l.depart(n, terms, why, detail)
	}
}

func (s *shrinker) raiseIfAtRisk(ch choice) {
	if ch.due.IsZero() {
		return
	}
	var obstacles []string
	for _, n := range ch.chosen {
		at := atRiskFrom(n, ch.since, ch.due)
		if s.wakeAt(at); s.reached(at) && !n.ReadAt().IsZero() {
			obstacles = append(obstacles, describeObstacle(n, ch.due))
		}
	}
	// A forced return needs a moment too.
	if obstacles != nil && (!ch.force || !s.reached(ch.due) || s.reached(ch.due.Add(time.Minute))) {
		s.raise(ReasonDeadlineAtRisk, Event{Pool: ch.pool}, fmt.Sprintf("%s: %s in the way: %s", ch.detail, units.Counted(len(obstacles), "node"), units.Some(obstacles)))
	}
}

func describeObstacle(n *node, due time.Time) string {
	switch {
	case n.Notes.task.unreachable:
		return n.Name + " (the lender cannot reach it)"
	case !mayHaveJob(n):
		return fmt.Sprintf("%s (%s)", n.Name, n.State)
	}
	return fmt.Sprintf("%s (%s)", n.Name, describeJobs(n, due))
}
