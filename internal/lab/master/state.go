package master

import (
	"maps"
	"slices"
	"time"
)

// Resources is an amount of a machine, reserved or not.
type Resources struct {
	CPUs     float64 `json:"cpus"`
	MemoryMB float64 `json:"memory_mb"`
	DiskMB   float64 `json:"disk_mb"`
	GPUs     float64 `json:"gpus"`
}

func (b bundle) amounts() Resources {
	return Resources{b.total("cpus"), b.total("mem"), b.total("disk"), b.total("gpus")}
}

// Task is a task that passed validation, as it truly is on its agent, whatever
// the master believes.
type Task struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	FrameworkID string            `json:"framework_id"`
	Role        string            `json:"role"`
	Host        string            `json:"host"`
	State       TaskState         `json:"state"`
	Shell       bool              `json:"shell"`
	Program     string            `json:"program"`
	Argv        []string          `json:"argv"`
	Env         map[string]string `json:"env"`
	URIs        []string          `json:"uris,omitempty"`
	User        string            `json:"user"`
	Image       string            `json:"image,omitempty"`
	Resources   Resources         `json:"resources"`
	Launched    time.Time         `json:"launched"`
	Ended       time.Time         `json:"ended,omitzero"`
}

// Live reports whether the task still holds its resources.
func (t Task) Live() bool { return !t.State.Ended() }

// Framework is a framework that has subscribed at some time.
type Framework struct {
	ID              string        `json:"id"`
	Name            string        `json:"name"`
	Principal       string        `json:"principal,omitempty"`
	Connected       bool          `json:"connected"`
	Removed         bool          `json:"removed"`
	Subscriptions   int           `json:"subscriptions"`
	Checkpoint      bool          `json:"checkpoint"`
	Roles           []string      `json:"roles"`
	SuppressedRoles []string      `json:"suppressed_roles"`
	FailoverTimeout time.Duration `json:"failover_timeout_ns"`
	WebUIURL        string        `json:"webui_url,omitempty"`
}

// Offer is an offer that has not been answered.
type Offer struct {
	ID          string    `json:"id"`
	FrameworkID string    `json:"framework_id"`
	Host        string    `json:"host"`
	Resources   Resources `json:"resources"`
}

// Counters count from the lab's start, across restarts of the master.
type Counters struct {
	Launches   int            `json:"launches"`
	Kills      int            `json:"kills"` // tasks that a KILL reached
	OffersSent int            `json:"offers_sent"`
	MesosCalls map[string]int `json:"mesos_calls"` // well-formed ones by type, dropped ones too
}

// State is a copy of the master's side of the lab.
type State struct {
	Tasks         []Task      `json:"tasks"` // oldest first, ended ones too
	Frameworks    []Framework `json:"frameworks"`
	Offers        []Offer     `json:"offers"`
	InverseOffers int         `json:"inverse_offers"` // not yet answered
	Counters
}

// State copies what a test may want to know.
func (m *Master) State() State {
	s := State{Tasks: make([]Task, len(m.tasks)), Counters: m.counters}
	s.MesosCalls = maps.Clone(s.MesosCalls)
	for i, t := range m.tasks {
		s.Tasks[i] = t.Task
	}
	for _, f := range m.frameworks {
		s.Frameworks = append(s.Frameworks, Framework{
			ID: f.id, Name: f.info.Name, Principal: f.principal, Connected: f.stream != nil, Removed: f.removed,
			Subscriptions: f.subscriptions, Checkpoint: f.info.Checkpoint, Roles: f.info.roles(),
			SuppressedRoles: slices.Sorted(maps.Keys(f.suppressed)),
			FailoverTimeout: f.info.failoverTimeout(), WebUIURL: f.info.WebUIURL,
		})
		for _, o := range f.inverse {
			if !o.answered {
				s.InverseOffers++
			}
		}
	}
	for _, a := range m.agents {
		for _, o := range a.offers {
			s.Offers = append(s.Offers, Offer{o.id, o.framework.id, a.spec.Host, o.resources.amounts()})
		}
	}
	return s
}

// Calls counts those of one type.
func (m *Master) Calls(kind string) int { return m.counters.MesosCalls[kind] }
