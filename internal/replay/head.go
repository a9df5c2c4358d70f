package replay

import (
	"strconv"

	"github.com/bits-and-blooms/bitset"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// node is one of the lender's machines, and its entry on the head while it has one.
type node struct {
	number uint
	name   string
	// taskID is empty unless the pool holds the machine.
	taskID string

	phase     hpcclient.Phase
	usedCores int
	// told is what the core last heard, and changed is set while the node is on the list to check.
	told    nodeView
	changed bool
}

type nodeView struct {
	phase hpcclient.Phase
	busy  bool
}

// head keeps the nodes' states, and places jobs on them.
type head struct {
	coresPerNode int
	nodes        []*node
	byName       map[string]*node

	// partlyUsed and idle hold the online nodes that have free cores.
	partlyUsed, idle                bitset.BitSet
	freeCores, idleNodes, busyNodes int

	changed []*node
	// hosts and entries are buffers.
	hosts      []string
	entries    []hpcclient.Node
	toldDemand int
}

func (h *head) addNode() *node {
	n := &node{number: uint(len(h.nodes)), name: "N" + strconv.Itoa(len(h.nodes))}
	h.nodes, h.byName[n.name] = append(h.nodes, n), n
	return n
}

// set is the only place where a node changes, and keeps the sums true.
func (h *head) set(n *node, phase hpcclient.Phase, usedCores int) {
	if phase == hpcclient.Draining && usedCores == 0 {
		phase = hpcclient.Offline
	}
	h.count(n, -1)
	n.phase, n.usedCores = phase, usedCores
	h.count(n, +1)

	online := phase == hpcclient.Online
	h.idle.SetTo(n.number, online && usedCores == 0)
	h.partlyUsed.SetTo(n.number, online && usedCores > 0 && usedCores < h.coresPerNode)
	if !n.changed {
		n.changed, h.changed = true, append(h.changed, n)
	}
}

func (h *head) count(n *node, sign int) {
	online := n.phase == hpcclient.Online
	if online {
		h.freeCores += sign * (h.coresPerNode - n.usedCores)
	}
	if n.usedCores > 0 {
		h.busyNodes += sign
	} else if online {
		h.idleNodes += sign
	}
}

// share is a job's part of one node.
type share struct {
	node  *node
	cores int
}

func (h *head) obey(order grow.Order) {
	for _, name := range order.Names {
		switch n := h.byName[name]; {
		case n.phase == hpcclient.Missing:
		case order.Step == hpcclient.Resume:
			h.set(n, hpcclient.Online, n.usedCores)
		case order.Step == hpcclient.Drain:
			h.set(n, hpcclient.Draining, n.usedCores)
		}
	}
}

var groups = []string{ownerGroup}

// takeChanged returns the hosts whose entries differ from their last read. They are good until the next call.
func (h *head) takeChanged() []string {
	h.hosts = h.hosts[:0]
	for _, n := range h.changed {
		if n.changed = false; n.view() != n.told {
			h.hosts = append(h.hosts, n.name)
		}
	}
	h.changed = h.changed[:0]
	return h.hosts
}

func (n *node) view() nodeView { return nodeView{n.phase, n.usedCores > 0} }

// read returns entries that are good until the next call.
func (h *head) read(hosts []string) []hpcclient.Node {
	h.entries = h.entries[:0]
	for _, host := range hosts {
		n := h.byName[host]
		entry := hpcclient.Node{Name: n.name, Phase: n.phase, Health: hpcclient.Healthy, Activity: hpcclient.Idle, Groups: groups}
		if n.told = n.view(); n.told.busy {
			entry.Activity = hpcclient.Busy
		}
		if n.phase != hpcclient.Missing {
			h.entries = append(h.entries, entry)
		}
	}
	return h.entries
}
