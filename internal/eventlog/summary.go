package eventlog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

// Summary is a pool's figures at one moment.
type Summary struct {
	// PeriodSeconds is the time since this controller's last summary, or 0 on its first.
	PeriodSeconds float64 `json:"period_seconds"`
	// Demand is nil while it is not known.
	Demand *Demand  `json:"demand"`
	States States   `json:"states"`
	Held   Capacity `json:"held"`
	Idle   Capacity `json:"idle"`
	Busy   Capacity `json:"busy"`
	// Alerts are those of the pool and of the whole controller, each reason once.
	Alerts []heartbeat.Reason `json:"alerts"`
}

// Demand is the head's unmet need.
type Demand struct {
	Cores   float64 `json:"cores"`
	Nodes   float64 `json:"nodes"`
	Sockets float64 `json:"sockets"`
}

// States counts borrowed machines. An entry left over from an earlier life is not one.
type States struct {
	Provisioning int `json:"provisioning"`
	Running      int `json:"running"`
	Draining     int `json:"draining"`
	Closing      int `json:"closing"`
}

// Total counts the machines in any state.
func (s States) Total() int { return s.Provisioning + s.Running + s.Draining + s.Closing }

// Capacity is an amount of machines.
type Capacity struct {
	Nodes int `json:"nodes"`
	Cores int `json:"cores"`
}

func (c *Capacity) add(cores int) { c.Nodes, c.Cores = c.Nodes+1, c.Cores+cores }

func summaryLines(status grow.Status, period time.Duration) []Line {
	lines := make([]Line, len(status.Pools))
	byPool := map[string]*Summary{}
	for i, pool := range status.Pools {
		summary := &Summary{
			PeriodSeconds: float64(period.Milliseconds()) / 1000,
			Held:          Capacity(pool.Held), Alerts: alertsOf(status, pool.Name),
		}
		if status.DemandKnown {
			summary.Demand = &Demand{Cores: float64(pool.Demand.Cores), Nodes: float64(pool.Demand.Nodes), Sockets: float64(pool.Demand.Sockets)}
		}
		byPool[pool.Name] = summary
		lines[i] = Line{
			Version: Version, Time: stamp(status.Time), Level: Info, Event: Summarized,
			Pool: cut(pool.Name, longestName), FrameworkID: cut(status.LenderID, longestName), Summary: summary,
		}
	}
	for i := range status.Nodes {
		if node := &status.Nodes[i]; node.TaskID != "" && byPool[node.Pool] != nil {
			byPool[node.Pool].count(node)
		}
	}
	for i := range lines {
		lines[i].Message = lines[i].sentence()
	}
	return lines
}

func (s *Summary) count(node *grow.NodeStatus) {
	switch node.State {
	case heartbeat.Provisioning:
		s.States.Provisioning++
	case heartbeat.Running:
		s.States.Running++
	case heartbeat.Draining:
		s.States.Draining++
	case heartbeat.Closing:
		s.States.Closing++
	case heartbeat.Closed:
	}
	if node.State != heartbeat.Running && node.State != heartbeat.Draining {
		return
	}
	switch node.Entry.Activity {
	case hpcclient.Idle:
		s.Idle.add(node.Cores)
	case hpcclient.Busy:
		s.Busy.add(node.Cores)
	}
}

func alertsOf(status grow.Status, pool string) []heartbeat.Reason {
	reasons := []heartbeat.Reason{}
	for _, alert := range status.Alerts {
		if (alert.Pool == "" || alert.Pool == pool) && !slices.Contains(reasons, alert.Reason) {
			reasons = append(reasons, alert.Reason)
		}
	}
	slices.Sort(reasons)
	return reasons
}

// figures leaves out the period, so that it is the same while nothing changes.
func (s *Summary) figures() string {
	text := s.Demand.text() + "; holds " + counted(float64(s.Held.Nodes), "node")
	if s.Held.Nodes > 0 {
		text += fmt.Sprintf(" (%s), %d busy, %d idle", counted(float64(s.Held.Cores), "core"), s.Busy.Nodes, s.Idle.Nodes)
	}
	separator := "; "
	for _, state := range []struct {
		name  heartbeat.State
		nodes int
	}{
		{heartbeat.Provisioning, s.States.Provisioning}, {heartbeat.Running, s.States.Running},
		{heartbeat.Draining, s.States.Draining}, {heartbeat.Closing, s.States.Closing},
	} {
		if state.nodes > 0 {
			text += fmt.Sprintf("%s%d %s", separator, state.nodes, state.name)
			separator = ", "
		}
	}
	separator = "; alerts: "
	for _, alert := range s.Alerts {
		text += separator + string(alert)
		separator = ", "
	}
	return text
}

func (d *Demand) text() string {
	if d == nil {
		return "demand not known"
	}
	var parts []string
	for _, part := range []struct {
		amount float64
		unit   string
	}{{d.Cores, "core"}, {d.Nodes, "node"}, {d.Sockets, "socket"}} {
		if part.amount > 0 {
			parts = append(parts, counted(part.amount, part.unit))
		}
	}
	if parts == nil {
		return "no demand"
	}
	return "demand for " + strings.Join(parts, " + ")
}
