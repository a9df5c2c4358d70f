package eventlog

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// The kinds of line that the history has, and the heartbeat log has not.
const (
	// Sampled has each pool's figures, and shows that the controller is active.
	Sampled grow.EventKind = "sample"
	// Held names a node in a roll call.
	Held grow.EventKind = "held"
	// RollCalled ends a roll call, which has named every node.
	RollCalled grow.EventKind = "roll-call"
	// Used stands for the lines that it has replaced.
	Used grow.EventKind = "usage"
)

// SampleEvery is how often a sample is stored while nothing changes. A crash leaves about that much unobserved.
const SampleEvery = 3 * time.Second

// PoolSample is a pool's figures at one moment. Its JSON is a stored format.
type PoolSample struct {
	Name        string        `json:"name"`
	DemandKnown bool          `json:"demand_known,omitzero"`
	Demand      Demand        `json:"demand,omitzero"`
	Held        grow.Capacity `json:"held,omitzero"`
	Arriving    grow.Capacity `json:"arriving,omitzero"`
	Busy        grow.Capacity `json:"busy,omitzero"`
	Idle        grow.Capacity `json:"idle,omitzero"`
}

// IsHistory reports whether the line bears on what the nodes were used for.
func (l Line) IsHistory() bool { return isHistory(l.Event, l.Reason) }

func isHistory(kind grow.EventKind, reason heartbeat.Reason) bool {
	switch kind {
	case grow.Transition, grow.Activity, Summarized, Sampled, Held, RollCalled:
		return true
	case grow.Raised, grow.Cleared:
		return reason == grow.ReasonNodesUnknown
	case grow.Noticed:
		switch reason {
		case grow.ReasonStarted, grow.ReasonStopped, grow.ReasonStandby, grow.ReasonDeposed, grow.ReasonLease, grow.ReasonLeaseEnded:
			return true
		}
	default:
	}
	return false
}

// Brief keeps of a line of the heartbeat log what the history needs.
func (l Line) Brief() Line {
	brief := Line{
		Version: l.Version, Time: l.Time, Event: l.Event, Reason: l.Reason, Pool: l.Pool, Node: l.Node, Host: l.Host,
		TaskID: l.TaskID, Cores: l.Cores, Lease: l.Lease, From: l.From, To: l.To, Summary: l.Summary,
	}
	if l.Level == Warn {
		brief.Level = Warn
	}
	return brief
}

func sampleLine(status grow.Status, at time.Time) Line {
	line := Line{Version: Version, Time: stamp(at), Event: Sampled}
	line.Pools = make([]PoolSample, len(status.Pools))
	for i, pool := range status.Pools {
		line.Pools[i] = PoolSample{
			Name: pool.Name, DemandKnown: status.DemandKnown, Held: pool.Held, Arriving: pool.Arriving, Busy: pool.Busy, Idle: pool.Idle,
		}
		if status.DemandKnown {
			line.Pools[i].Demand = Demand{Cores: pool.Demand.Cores, Nodes: pool.Demand.Nodes, Sockets: pool.Demand.Sockets}
		}
	}
	return line
}

// rollCall says all that a [History] needs in order to begin at that time.
func rollCall(status grow.Status, at time.Time) (lines []Line) {
	for _, alert := range status.Alerts {
		if alert.Reason == grow.ReasonNodesUnknown {
			lines = append(lines, Line{Version: Version, Time: stamp(at), Event: grow.Raised, Reason: alert.Reason})
		}
	}
	end := Line{Version: Version, Time: stamp(at), Event: RollCalled}
	for i := range status.Nodes {
		node := &status.Nodes[i]
		if node.Unsent || node.State == heartbeat.Closed {
			continue
		}
		line := fieldsOf(grow.Event{
			Time: at, Kind: grow.Transition, Reason: node.Reason, To: node.State,
			Pool: node.Pool, Node: node.Name, Host: node.Host, TaskID: node.TaskID, Cores: node.Cores, Lease: node.Lease,
		}).Brief()
		line.Event, line.Since, line.Activity = Held, stamp(node.Since), activityOf(node)
		lines = append(lines, line)
		end.Count++
	}
	return append(lines, end)
}

func activityOf(node *grow.NodeStatus) heartbeat.Reason {
	switch {
	case node.State != heartbeat.Running && node.State != heartbeat.Draining:
	case node.Entry.Activity == hpcclient.Busy:
		return grow.ReasonBusy
	case node.Entry.Activity == hpcclient.Idle:
		return grow.ReasonNoJob
	}
	return ""
}
