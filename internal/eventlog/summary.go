package eventlog

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// Summary is a pool's figures at one moment.
type Summary struct {
	// PeriodSeconds is the time since this controller's last summary, or 0 on its first.
	PeriodSeconds float64 `json:"period_seconds"`
	// Demand is nil while it is not known.
	Demand *Demand `json:"demand"`
	// States leaves out the entries left over from an earlier life, which are no machines.
	States grow.HeldStates `json:"states"`
	Held   grow.Capacity   `json:"held"`
	Idle   grow.Capacity   `json:"idle"`
	Busy   grow.Capacity   `json:"busy"`
	// Alerts are those of the pool and of the whole controller, each reason once.
	Alerts []heartbeat.Reason `json:"alerts"`
}

// Demand is the head's unmet need.
type Demand struct {
	Cores   int `json:"cores"`
	Nodes   int `json:"nodes"`
	Sockets int `json:"sockets"`
}

// Period is the time that a summary speaks for, and 0 for any other line.
func (l Line) Period() time.Duration {
	if l.Summary == nil {
		return 0
	}
	const longest = 366 * units.Day
	return time.Duration(min(max(l.Summary.PeriodSeconds, 0), longest.Seconds()) * float64(time.Second))
}

func summaryLines(status grow.Status, period time.Duration) (lines []Line) {
	for _, pool := range status.Pools {
		summary := &Summary{
			PeriodSeconds: float64(period.Milliseconds()) / 1000, Alerts: alertsOf(status, pool.Name),
			States: pool.States.HeldStates, Held: pool.Held.Minus(pool.Unsent), Idle: pool.Idle, Busy: pool.Busy,
		}
		summary.States.Provisioning -= pool.Unsent.Nodes
		summary.States.Closing -= pool.Leftovers
		if status.DemandKnown {
			summary.Demand = &Demand{Cores: pool.Demand.Cores, Nodes: pool.Demand.Nodes, Sockets: pool.Demand.Sockets}
		}
		line := Line{
			Version: Version, Time: stamp(status.Time), Level: Info, Event: Summarized,
			Pool: cut(pool.Name, longestName), FrameworkID: cut(status.LenderID, longestName), Summary: summary,
		}
		line.Message = line.sentence()
		lines = append(lines, line)
	}
	return lines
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
	text := s.Demand.text() + "; holds " + units.Counted(s.Held.Nodes, "node")
	if s.Held.Nodes > 0 {
		text += fmt.Sprintf(" (%s), %d busy, %d idle", units.Counted(s.Held.Cores, "core"), s.Busy.Nodes, s.Idle.Nodes)
	}
	var states, alerts string
	for state, nodes := range s.States.Held() {
		if nodes > 0 {
			states = plain.Join(", ", states, fmt.Sprint(nodes, " ", state))
		}
	}
	for _, alert := range s.Alerts {
		alerts = plain.Join(", ", alerts, string(alert))
	}
	if alerts != "" {
		alerts = "alerts: " + alerts
	}
	return plain.Join("; ", text, states, alerts)
}

func (d *Demand) text() string {
	if d == nil {
		return "demand not known"
	}
	if parts := plain.Join(" + ", units.UnlessZero(d.Cores, "core"), units.UnlessZero(d.Nodes, "node"), units.UnlessZero(d.Sockets, "socket")); parts != "" {
		return "demand for " + parts
	}
	return "no demand"
}
