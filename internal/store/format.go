package store

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// formatVersion covers the JSON tags of the stored types, the keys and both layouts.
// A change needs the next number, and fixtures in testdata.
const formatVersion = 2

// longestCause bounds text that a setup script wrote, so that no script can
// make a value too large to save.
const longestCause = 4096

// preamble is the part of the header that every version must keep, so that any
// release can tell what it has found.
type preamble struct {
	Version  int    `json:"hpcpool_state_version"`
	LenderID string `json:"framework_id"`
}

type storedHeader struct {
	preamble
	Principal     *string           `json:"principal,omitzero"`
	Pools         []grow.PoolRecord `json:"pools"`
	Leases        []grow.Lease      `json:"leases,omitempty"`
	Reclaims      []grow.Reclaim    `json:"reclaims,omitempty"`
	LastReclaimID int               `json:"last_reclaim_id,omitzero"`
}

// storedCount is how many nodes and hosts are saved, which shows up any that vanish.
type storedCount struct {
	Records int `json:"records"`
}

// storedNode tells a record of version 1, which has no departure. In ZooKeeper
// one may lie under a newer header, as records are rewritten only when they change.
type storedNode struct {
	heartbeat.Record
	Departure *heartbeat.Departure `json:"departure"`
}

// upgraded derives from the reason what version 1 did not store. The words are that version's.
func (s storedNode) upgraded() heartbeat.Record {
	node := s.Record
	if s.Departure != nil {
		node.Departure = *s.Departure
		return node
	}
	node.SetupFailed = node.Reason == "provision-timeout"
	switch string(node.State) + " " + string(node.Reason) {
	case "draining idle", "draining over-limit", "draining pool-removed", "draining teardown":
		node.Departure = heartbeat.Departure{Cancellable: true}
	case "closing forced", "closing drain-timeout":
		node.Departure = heartbeat.Departure{By: node.Since, Force: true}
	}
	return node
}

// toUTC keeps the instants exact, as JSON drops the seconds of a zone's offset.
func toUTC(times ...*time.Time) {
	for _, t := range times {
		*t = t.UTC()
	}
}

// clip cuts between characters.
func clip(cause string) string { return fmt.Sprintf("%.*s", longestCause, cause) }
