package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// Pools compete for machines. One that finds none for its floor takes them from pools of lower priority.

// Rival is a pool that holds machines which another could use. Those that are Unsure were borrowed before the last start.
type Rival struct {
	Pool          string
	Nodes, Unsure int
}

// suits reports whether the pool would take the machine of another pool's node, and whether that is certain.
func (p *pool) suits(n *node) (suits, isSure bool) {
	holder, offer := n.Notes.pool, n.Notes.offer
	switch {
	case holder == p || holder.Role != p.Role:
		return false, true
	case offer != nil:
		return p.misfit(offer) == "", true
	}
	// Of the machine's attributes, only those that its pool asks for are known.
	known := &Offer{Host: n.Host, Cores: n.Cores, MemoryMB: n.MemoryMB, GPUs: n.GPUs, Attributes: []Attribute{{osAttribute, holder.OS}, {groupAttribute, holder.NodeGroup}}}
	if p.misfit(known) == "" && len(p.Constraints) == 0 {
		return true, true
	}
	bySize := Pool{MinCores: p.MinCores, MinGPUs: p.MinGPUs, AllowGPUs: p.AllowGPUs}
	return bySize.misfit(known) == "" && (p.OS == "" || holder.OS == "" || strings.EqualFold(p.OS, holder.OS)), false
}

func (p *pool) canUseAny(nodes *nodeSet) bool {
	for n := range nodes.all() {
		if suits, _ := p.suits(n); suits && n.Cores <= p.deficit.cores && p.deficit.canUse(machineOf(n)) {
			return true
		}
	}
	return false
}

func (c *Core) rivalsOf(p *pool) (rivals []Rival) {
	if !p.deficit.isShort() || len(c.policy.pools) == 1 {
		return nil
	}
	for n := range c.lifecycle.table.All() {
		suits, isSure := p.suits(n)
		if !suits || !holdsMachine(n) {
			continue
		}
		i := slices.IndexFunc(rivals, func(r Rival) bool { return r.Pool == n.Pool })
		if i < 0 {
			i, rivals = len(rivals), append(rivals, Rival{Pool: n.Pool})
		}
		rivals[i].Nodes, rivals[i].Unsure = rivals[i].Nodes+1, rivals[i].Unsure+one(!isSure)
	}
	return rivals
}

// handOverTime is how long a machine that was given back may take to reach the next pool.
func (p *pool) handOverTime() time.Duration { return 3 * p.SettleTime }

// claimOnRivals is for a pool below its floor. It takes new nodes once the pool has had no offer that it could take for
// a while. Those that drain for it already stay its own through an outage or a restart.
func (s *shrinker) claimOnRivals(p *pool) *claim {
	lack := min(p.floor()-p.counts.held, p.deficit.slots)
	takesMore := p.deficit.blocked == "" && p.findsNoneFor(p.handOverTime(), s.now)
	mayHaveTaken := slices.ContainsFunc(s.policy.pools, func(other *pool) bool { return other.Priority < p.Priority && other.excess.size > 0 })
	if lack <= 0 || p.record.Paused || p.isProbing() || !takesMore && !mayHaveTaken {
		return nil
	}
	covers := func(n *node) bool {
		if n.Notes.pool.Priority >= p.Priority || n.Cores > p.deficit.cores {
			return false
		}
		suits, isSure := p.suits(n)
		isTaken := n.State == heartbeat.Draining && n.Reason == ReasonPreempted
		return suits && (isTaken || takesMore && isSure) && s.couldBorrow(p, n)
	}
	fitting, handedOver := 0, 0
	for n := range s.lifecycle.table.All() {
		isHandedOver := n.TaskEnded && !s.reached(n.Since.Add(p.handOverTime()))
		if (isHandedOver || holdsMachine(n)) && covers(n) {
			fitting, handedOver = max(fitting, p.deficit.cores/max(n.Cores, 1)), handedOver+one(isHandedOver)
		}
	}
	lack = min(lack, fitting) - handedOver
	return &claim{reason: ReasonPreempted, detail: "for pool " + p.Name, covers: covers, nodes: lack, relievedBy: covers, overtakes: true}
}

// couldBorrow reports whether the node's machine would be open to the pool once it has gone back.
func (s *shrinker) couldBorrow(p *pool, n *node) bool {
	history := s.lifecycle.quarantine.history(n.Host)
	isResting := history != nil && !s.reached(history.Until)
	isRecalled := recalledAt(n, s.now).Before(never) && p.isTooNear(&n.Notes.recall.Window, s.now)
	return !isResting && !isRecalled && !n.Notes.task.unreachable && !s.policy.isReclaimed(n.Name)
}
