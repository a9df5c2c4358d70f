package grow

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// claim asks that some of the nodes go back. Every reclaim and every limit takes this form.
type claim struct {
	reason heartbeat.Reason
	// pool is empty for a claim on several, and reclaim is the id of one that a reclaim makes.
	pool    string
	reclaim int
	detail  string
	covers  func(*node) bool
	// named claims have no choice of nodes.
	named bool

	// nodes and cores are how much must go. For a limit, relievedBy says which of the nodes that earlier claims take count towards that.
	nodes, cores int
	relievedBy   func(*node) bool
	// overtakes is set if it cannot count on a node that another claim wants only later.
	overtakes bool

	// due is zero for as soon as may be. Such a claim waits for a pause and for the shrink budget, unless it is urgent.
	since, due time.Time
	urgent     bool
	// force ends jobs from due on.
	force bool
}

func (c *claim) forcesAt(now time.Time) bool { return c.force && !now.Before(c.due) }

func (c *claim) takesOverFrom(other *claim, now time.Time) bool {
	return c.overtakes && other.due.After(later(c.due, now))
}

// gainsNothingBy reports whether the node's end would not bring a reclaim nearer its number.
func (c *claim) gainsNothingBy(n *node) bool {
	return c.reclaim != 0 && !c.named && n.Notes.task.unreachable
}

// compare puts first the claim that chooses first. That is one that is ending jobs, or another would take its
// nodes and it would end more. Then comes one with no choice, and then the one that is due sooner.
func (c *claim) compare(other *claim, now time.Time) int {
	return cmp.Or(falseFirst(!c.forcesAt(now), !other.forcesAt(now)), falseFirst(!c.named, !other.named),
		cmp.Or(c.due, never).Compare(cmp.Or(other.due, never)))
}

func (r *Reclaim) claim() *claim {
	return &claim{
		reason: ReasonReclaim, pool: r.Pool, reclaim: r.ID, covers: r.covers, named: r.Named != nil,
		nodes: r.Nodes - r.Returned, since: r.Since, due: r.By, urgent: true, force: r.Force,
	}
}

// claims returns those that are not met, in the order in which they choose.
func (s *shrinker) claims(pl *policy) (all []*claim) {
	if pl.teardown != nil {
		return []*claim{{reason: ReasonTeardown, covers: anyNode, nodes: Unlimited, urgent: true, force: pl.teardown.force}}
	}
	for i := range pl.reclaims {
		if r := &pl.reclaims[i]; r.Returned < r.Nodes {
			all = append(all, r.claim())
			all[len(all)-1].detail = r.String()
		}
	}
	for _, p := range pl.pools {
		all = append(all, p.claims()...)
		if c := s.claimOnRivals(p); c != nil && c.nodes > 0 {
			all = append(all, c)
		}
	}
	all = append(all, pl.totalClaims(pl.totalCap(), true)...)
	all = append(all, pl.totalClaims(pl.ceilingAt("", s.now), false)...)
	slices.SortStableFunc(all, func(a, b *claim) int { return a.compare(b, s.now) })
	return all
}

func (p *pool) claims() (all []*claim) {
	if !p.exceeds(p.bound.Limits) {
		return nil
	}
	for _, notice := range p.bound.notices {
		c := p.claimBeyond(notice.Limits, true)
		c.since, c.due, c.detail = notice.Since, notice.Opens, fmt.Sprintf("the window %q opens at %s", notice.Window, timestamp(notice.Opens))
		all = append(all, c)
	}
	all = append(all, p.claimBeyond(p.bound.inForce, true))
	if p.bound.Limits != p.bound.inForce {
		all = append(all, p.claimBeyond(p.bound.Limits, false))
	}
	return slices.DeleteFunc(all, func(c *claim) bool { return c.nodes <= 0 && c.cores <= 0 })
}

// claimBeyond asks for what the pool holds beyond those limits, which may be nothing.
func (p *pool) claimBeyond(limits Limits, overtakes bool) *claim {
	inPool := func(n *node) bool { return n.Notes.pool == p }
	c := &claim{
		reason: ReasonOverLimit, pool: p.Name, covers: inPool, relievedBy: inPool, overtakes: overtakes,
		nodes: p.counts.held - limits.MaxNodes, cores: p.counts.heldCores - limits.MaxCores,
	}
	if p.removed {
		c.reason = ReasonPoolRemoved
	}
	return c
}

// totalClaims hold the pools up to each priority within what a cap on all pools leaves beside the higher ones and their floors.
func (pl *policy) totalClaims(most int, overtakes bool) (all []*claim) {
	if most == Unlimited {
		return nil
	}
	for _, level := range pl.priorities() {
		over, belowFloors := -most, 0
		for _, p := range pl.pools {
			if over += p.counts.held; p.Priority > level && !p.record.Paused {
				belowFloors += max(0, p.floor()-p.counts.held)
			}
		}
		c := &claim{reason: ReasonOverTotal, covers: func(n *node) bool { return n.Notes.pool.Priority <= level }, nodes: over + belowFloors}
		c.relievedBy, c.overtakes = anyNode, overtakes
		if belowFloors > 0 {
			c.reason = ReasonPreempted
		}
		if c.nodes > 0 {
			all = append(all, c)
		}
	}
	return all
}

func anyNode(*node) bool { return true }

func falseFirst(a, b bool) int { return one(a) - one(b) }
