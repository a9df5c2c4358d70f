package grow

import (
	"iter"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// StateCounts counts nodes by state.
type StateCounts struct {
	HeldStates
	Closed int `json:"closed"`
}

// HeldStates counts the nodes that have not closed.
type HeldStates struct {
	Provisioning int `json:"provisioning"`
	Running      int `json:"running"`
	Draining     int `json:"draining"`
	Closing      int `json:"closing"`
}

// Add counts one node.
func (c *StateCounts) Add(state heartbeat.State) {
	c.HeldStates.Add(state)
	if state == heartbeat.Closed {
		c.Closed++
	}
}

// Add counts one node, unless it has closed.
func (h *HeldStates) Add(state heartbeat.State) {
	switch state {
	case heartbeat.Provisioning:
		h.Provisioning++
	case heartbeat.Running:
		h.Running++
	case heartbeat.Draining:
		h.Draining++
	case heartbeat.Closing:
		h.Closing++
	case heartbeat.Closed:
	}
}

// Total is the sum of the counts.
func (h HeldStates) Total() int { return h.Provisioning + h.Running + h.Draining + h.Closing }

// Held gives the states in the order of a node's life.
func (h HeldStates) Held() iter.Seq2[heartbeat.State, int] {
	return func(yield func(heartbeat.State, int) bool) {
		_ = yield(heartbeat.Provisioning, h.Provisioning) && yield(heartbeat.Running, h.Running) &&
			yield(heartbeat.Draining, h.Draining) && yield(heartbeat.Closing, h.Closing)
	}
}
