package grow

import (
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Most nodes spend most of their lives busy and healthy, with nothing to decide.
// Such a node rests: rounds pass it by and count it in bulk, so their cost
// follows the nodes in motion rather than the size of the pool. Whatever
// changes a node must rouse it first.

func (c *Core) mayRest(n *node) bool {
	return n.State == heartbeat.Running && !n.Resuming && isAtWork(n.Entry()) &&
		!n.Notes.task.doubted && !c.hasWindow(n) &&
		!c.isSettling(n) && !c.justTookItsJob(n)
}

func isAtWork(entry hpcclient.Node) bool { return entry.Ready() && entry.Activity == hpcclient.Busy }

// sortOutActive drops the rows that are gone, and those that can rest.
func (c *Core) sortOutActive() {
	c.active = slices.DeleteFunc(c.active, func(n *node) bool {
		if !c.nodes.Holds(n) {
			return true
		}
		if n.Notes.resting = c.mayRest(n); n.Notes.resting {
			n.Notes.pool.resting.Nodes++
			n.Notes.pool.resting.Cores += n.Cores
		}
		return n.Notes.resting
	})
}

func (c *Core) rouse(n *node) {
	if n.Notes.resting {
		n.Notes.resting = false
		n.Notes.pool.resting.Nodes--
		n.Notes.pool.resting.Cores -= n.Cores
		c.active = append(c.active, n)
	}
}
