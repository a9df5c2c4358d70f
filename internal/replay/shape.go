package replay

import (
	"github.com/hpcpool/hpcpool/internal/replay/trace"
)

// shape is what a job takes from the pool.
type shape struct {
	cores int
	// nodes share the cores equally. If it is 0, the cores may lie anywhere.
	nodes int
}

// shapeOf gives a job of several nodes whole ones, since a trace does not say whether it shared them.
func (s Setup) shapeOf(job trace.Job) shape {
	cores := int(job.Cores)
	switch {
	case job.Nodes > 1:
		nodes := max(int(job.Nodes), (cores+s.CoresPerNode-1)/s.CoresPerNode)
		return shape{nodes * s.CoresPerNode, nodes}
	case job.Nodes == 1 && cores <= s.CoresPerNode:
		return shape{cores, 1}
	}
	return shape{cores: cores}
}

func (h *head) fits(s shape) bool {
	switch {
	case s.cores > h.freeCores:
		return false
	case s.nodes <= h.idleNodes:
		return true
	}
	return s.nodes == 1 && h.partlyUsedWith(s.cores) != nil
}

// place packs a job that fits: onto partly used nodes first, and lower numbers first.
func (h *head) place(s shape) []share {
	shares := make([]share, 0, s.cores/h.coresPerNode+1)
	least := 1
	if s.nodes > 0 {
		least = s.cores / s.nodes
	}
	for cores := s.cores; cores > 0; {
		n := h.partlyUsedWith(least)
		if n == nil {
			first, _ := h.idle.NextSet(0)
			n = h.nodes[first]
		}
		taken := min(cores, h.coresPerNode-n.usedCores)
		h.set(n, n.phase, n.usedCores+taken)
		shares, cores = append(shares, share{n, taken}), cores-taken
	}
	return shares
}

func (h *head) mostFreeOnANode() (most int) {
	if h.idleNodes > 0 {
		return h.coresPerNode
	}
	for number := range h.partlyUsed.EachSet() {
		most = max(most, h.coresPerNode-h.nodes[number].usedCores)
	}
	return most
}

// partlyUsedWith returns the first such node that has the cores free, or nil.
func (h *head) partlyUsedWith(cores int) *node {
	if cores >= h.coresPerNode {
		return nil
	}
	for number := range h.partlyUsed.EachSet() {
		if n := h.nodes[number]; h.coresPerNode-n.usedCores >= cores {
			return n
		}
	}
	return nil
}
