package api

import "time"

// Change is the body of a POST to its path.
type Change interface{ path() string }

func (DrainRequest) path() string        { return "/api/v1/drain" }
func (PauseRequest) path() string        { return "/api/v1/pause" }
func (ResumeRequest) path() string       { return "/api/v1/resume" }
func (QuarantineRequest) path() string   { return "/api/v1/quarantine" }
func (UnquarantineRequest) path() string { return "/api/v1/unquarantine" }
func (RecycleRequest) path() string      { return "/api/v1/recycle" }
func (ReloadRequest) path() string       { return "/api/v1/reload" }

// DrainRequest gives a node back.
type DrainRequest struct {
	Node  string `json:"node"`
	Force bool   `json:"force,omitempty"`
}

// PauseRequest holds pools at their size. No pool means all, and no time means until resumed.
type PauseRequest struct {
	Pool  string    `json:"pool,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// OnlyBorrowing lets nodes go back as usual.
	OnlyBorrowing bool `json:"only_borrowing,omitempty"`
}

// QuarantineRequest keeps a host from being borrowed for a time.
type QuarantineRequest struct {
	Host  string    `json:"host"`
	Until time.Time `json:"until"`
}

// ResumeRequest ends pauses. No pool means all.
type ResumeRequest struct {
	Pool string `json:"pool,omitempty"`
}

// UnquarantineRequest forgets a host's failed setups, or those of all hosts.
type UnquarantineRequest struct {
	Host string `json:"host"`
	All  bool   `json:"all,omitempty"`
}

// RecycleRequest replaces pools' nodes, or stops that. No pool means all.
type RecycleRequest struct {
	Pool   string `json:"pool,omitempty"`
	Cancel bool   `json:"cancel,omitempty"`
}

// ReloadRequest has the controller read its settings again.
type ReloadRequest struct{}

// Outcome answers a change that was made.
type Outcome struct {
	// Changed names the nodes, pools or hosts.
	Changed []string `json:"changed"`
	Message string   `json:"message"`
}
