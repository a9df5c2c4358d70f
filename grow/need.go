package grow

import (
	"math"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// need is a demand in whole units. Copies do not affect each other.
type need struct {
	cores, nodes, sockets int
	jobs                  []jobShape
}

// needOf also returns the jobs that a pool with those limits does not plan for.
func needOf(d hpcclient.Demand, limits Limits, largest []hpcclient.Size) (need, []hpcclient.Ignored) {
	// Sums of fractions gather dust, which must not borrow a machine.
	roundUp := func(amount float64) int { return int(math.Ceil(min(max(amount, 0), Unlimited/4) - 1e-6)) }
	jobs, ignored := planned(d, limits, largest)
	return need{cores: roundUp(d.Cores), nodes: roundUp(d.Nodes), sockets: roundUp(d.Sockets), jobs: jobs}, ignored
}

func (n need) none() bool { return !n.hasTotals() && len(n.jobs) == 0 }

func (n need) hasTotals() bool { return n.cores+n.nodes+n.sockets > 0 }

func (n need) equal(other need) bool {
	return n.cores == other.cores && n.nodes == other.nodes && n.sockets == other.sockets && slices.Equal(n.jobs, other.jobs)
}

// with adds what a node could serve of each kind of need, or takes that off if the sign is negative.
func (n need) with(one *node, sign int) need {
	n.cores, n.nodes, n.sockets = n.cores+sign*one.Cores, n.nodes+sign, n.sockets+sign*one.Sockets
	return n
}

// less returns what the need has beyond the other. Jobs match by their shape.
func (n need) less(other need) need {
	rest := need{cores: max(0, n.cores-other.cores), nodes: max(0, n.nodes-other.nodes), sockets: max(0, n.sockets-other.sockets)}
	counts := make(map[jobShape]int, len(other.jobs))
	for _, job := range other.jobs {
		counts[job.shape()] += job.Count
	}
	for _, job := range n.jobs {
		matched := min(job.Count, counts[job.shape()])
		counts[job.shape()] -= matched
		if job.Count -= matched; job.Count > 0 {
			rest.jobs = append(rest.jobs, job)
		}
	}
	return rest
}

func (n need) covers(other need) bool { return other.none() || other.less(n).none() }

func (n need) amount() Amount {
	amount := Amount{Cores: n.cores, Nodes: n.nodes, Sockets: n.sockets}
	for _, job := range n.jobs {
		amount.Jobs += job.Count
		amount.Cores += job.Count * max(job.Cores, job.Nodes)
	}
	return amount
}

// size is one number that falls whenever part of the need is met.
func (n need) size() int {
	amount := n.amount()
	return amount.Cores + amount.Nodes + amount.Sockets
}

func (n need) String() string {
	amount := n.amount()
	var parts []string
	for i, count := range []int{amount.Cores, amount.Nodes, amount.Sockets} {
		if count > 0 {
			parts = append(parts, units.Counted(count, []string{"core", "node", "socket"}[i]))
		}
	}
	switch {
	case parts == nil:
		return "nothing"
	case amount.Jobs > 0:
		return strings.Join(parts, " and ") + " for " + units.Counted(amount.Jobs, "job")
	}
	return strings.Join(parts, " and ")
}

func (n need) canUse(m machine) bool {
	return n.hasTotals() || slices.ContainsFunc(n.jobs, func(job jobShape) bool { return job.share(m.usable, m.usable) > 0 && !job.excludes(m.name) })
}

// servedBy takes one machine's worth off the need. A machine serves one kind of need only.
func (n need) servedBy(m machine) need {
	switch {
	case n.nodes > 0:
		n.nodes--
	case n.sockets > 0:
		n.sockets = max(0, n.sockets-m.sockets)
	case n.cores > 0:
		n.cores = max(0, n.cores-m.cores)
	default:
		n.jobs, _ = pack(n.jobs, m)
	}
	return n
}
