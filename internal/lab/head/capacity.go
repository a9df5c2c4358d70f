package head

import (
	"container/list"
	"slices"
	"strings"
)

// units is an amount in each of the three units that a job can ask for.
type units struct{ cores, sockets, nodes int }

func (u *units) add(other units, sign int) {
	u.cores += sign * other.cores
	u.sockets += sign * other.sockets
	u.nodes += sign * other.nodes
}

// capacity is what a group's ready nodes have free. It is kept up to date node
// by node, so that asking whether a job fits costs nothing.
type capacity struct {
	free  units
	nodes list.List // partly used ones first, so that jobs pack
}

func (h *Head) capacityOf(group string) *capacity {
	key := strings.ToLower(group)
	if h.capacity[key] == nil {
		h.capacity[key] = new(capacity)
	}
	return h.capacity[key]
}

func (n *node) coresPerSocket() int { return max(1, n.Cores/max(1, n.Sockets)) }

func (n *node) free() units {
	free := units{cores: n.Cores - n.usedCores}
	free.sockets = min(free.cores/n.coresPerSocket(), max(1, n.Sockets))
	if n.usedCores == 0 {
		free.nodes = 1
	}
	return free
}

func (h *Head) takesJobs(n *node) bool {
	return n.state == Online && n.up() && h.health(n) == OK && n.usedCores < n.Cores
}

// change must surround whatever can alter what a machine offers to jobs.
func (h *Head) change(m *machine, alter func()) {
	n := h.nodes[m.name]
	if n == nil {
		alter()
		return
	}
	for c, listing := range n.listings {
		c.free.add(n.free(), -1)
		c.nodes.Remove(listing)
	}
	clear(n.listings)
	alter()
	h.requestPass()
	if !h.takesJobs(n) {
		return
	}
	for _, group := range slices.Concat(n.groups, []string{""}) {
		c := h.capacityOf(group)
		c.free.add(n.free(), 1)
		if n.usedCores > 0 {
			n.listings[c] = c.nodes.PushFront(n)
		} else {
			n.listings[c] = c.nodes.PushBack(n)
		}
	}
}

// slot is the part of a node that a job holds.
type slot struct {
	node  *node
	cores int
}

// place finds room for all of a job, or returns nil.
func (c *capacity) place(j Job) []slot {
	if j.Cores > c.free.cores || j.Sockets > c.free.sockets || j.Nodes > c.free.nodes {
		return nil
	}
	var slots []slot
	for e, missing := c.nodes.Front(), j.Cores+j.Sockets+j.Nodes; missing > 0; e = e.Next() {
		n := e.Value.(*node)
		available, coresEach := n.free().cores, 1
		if j.Sockets > 0 {
			available, coresEach = n.free().sockets, n.coresPerSocket()
		} else if j.Nodes > 0 {
			available, coresEach = n.free().nodes, n.Cores
		}
		if taken := min(available, missing); taken > 0 {
			slots = append(slots, slot{n, taken * coresEach})
			missing -= taken
		}
	}
	return slots
}
