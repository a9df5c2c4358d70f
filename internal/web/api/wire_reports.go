package api

import (
	"time"

	"github.com/hpcpool/hpcpool/internal/eventlog"
)

// Explanation answers GET /api/v1/explain.
type Explanation struct {
	// Time is in the controller's zone, as are the times within the sentences.
	Time     time.Time `json:"time"`
	Sections []Section `json:"sections"`
}

// Section explains one thing. Its sentences may quote Mesos or the head.
type Section struct {
	// Kind is "controller", "pool", "node" or "host".
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Level is "ok", "waiting" or "attention".
	Level    string   `json:"level"`
	Headline string   `json:"headline"`
	Facts    []string `json:"facts"`
	// Remedies say what would change it.
	Remedies []string `json:"remedies"`
}

// Events answers GET /api/v1/events, oldest first.
type Events struct {
	Events []eventlog.Line `json:"events"`
	// Next is the value of ?after= that continues from here.
	Next uint64 `json:"next"`
	// Missed says that events after the given cursor are no longer kept.
	Missed bool `json:"missed"`
}
