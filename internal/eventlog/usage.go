package eventlog

import "github.com/hpcpool/hpcpool/internal/text/units"

// Usage is what was used in some time. Its JSON is a stored format.
type Usage struct {
	Nodes Seconds `json:"node_seconds,omitzero"`
	Cores Seconds `json:"core_seconds,omitzero"`
	// Estimated is the node-seconds that are a share of a larger sum, and not timed by themselves.
	Estimated float64 `json:"estimated_node_seconds,omitzero"`
	// Covered is the seconds in which the controller was active. It belongs to no pool.
	Covered  float64 `json:"covered_seconds,omitzero"`
	Launches int     `json:"launches,omitzero"`
	Failures int     `json:"failures,omitzero"`
}

// Seconds is a time held, and the parts of it that were observed.
type Seconds struct {
	Held    float64 `json:"held,omitzero"`
	Busy    float64 `json:"busy,omitzero"`
	Idle    float64 `json:"idle,omitzero"`
	Booting float64 `json:"booting,omitzero"`
	Leaving float64 `json:"leaving,omitzero"`
}

// Observed is the sum of the parts.
func (s Seconds) Observed() float64 { return min(s.Busy+s.Idle+s.Booting+s.Leaving, s.Held) }

// Times multiplies each figure.
func (s Seconds) Times(factor float64) Seconds {
	return Seconds{s.Held * factor, s.Busy * factor, s.Idle * factor, s.Booting * factor, s.Leaving * factor}
}

func (s Seconds) plus(other Seconds) Seconds {
	return Seconds{s.Held + other.Held, s.Busy + other.Busy, s.Idle + other.Idle, s.Booting + other.Booting, s.Leaving + other.Leaving}
}

func (s Seconds) rounded() Seconds {
	return Seconds{units.Rounded(s.Held), units.Rounded(s.Busy), units.Rounded(s.Idle), units.Rounded(s.Booting), units.Rounded(s.Leaving)}
}

// Plus is the sum.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		u.Nodes.plus(other.Nodes), u.Cores.plus(other.Cores), u.Estimated + other.Estimated, u.Covered + other.Covered,
		u.Launches + other.Launches, u.Failures + other.Failures,
	}
}

// Rounded keeps whole milliseconds.
func (u Usage) Rounded() Usage {
	return Usage{u.Nodes.rounded(), u.Cores.rounded(), units.Rounded(u.Estimated), units.Rounded(u.Covered), u.Launches, u.Failures}
}
