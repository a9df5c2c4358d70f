package api

import "time"

// DrainRequest is the body of POST /api/v1/drain.
type DrainRequest struct {
	Node  string `json:"node"`
	Force bool   `json:"force,omitempty"`
}

// PauseRequest is the body of POST /api/v1/pause. No pool means all, and no time means until resumed.
type PauseRequest struct {
	Pool  string    `json:"pool,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// ResumeRequest is the body of POST /api/v1/resume. No pool means all.
type ResumeRequest struct {
	Pool string `json:"pool,omitempty"`
}

// UnquarantineRequest is the body of POST /api/v1/unquarantine.
type UnquarantineRequest struct {
	Host string `json:"host"`
}

// Outcome answers a change that was made.
type Outcome struct {
	// Changed names the nodes, pools or hosts.
	Changed []string `json:"changed"`
	Message string   `json:"message"`
}
