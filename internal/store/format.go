package store

import (
	"fmt"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
)

// formatVersion covers the types in this file, the keys and both layouts. A
// change needs the next number, and fixtures in testdata.
const formatVersion = 2

// longestCause bounds text that a setup script wrote, so that no script can
// make a value too large to save.
const longestCause = 4096

// preamble is the part of the header that every version must keep, so that any
// release can tell what it has found.
type preamble struct {
	Version     int    `json:"hpcpool_state_version"`
	FrameworkID string `json:"framework_id"`
}

type storedHeader struct {
	preamble
	Principal *string      `json:"principal,omitzero"`
	Pools     []storedPool `json:"pools"`
}

// storedCount is how many nodes and hosts are saved, which shows up any that vanish.
type storedCount struct {
	Records int `json:"records"`
}

type storedPool struct {
	Name        string    `json:"name"`
	Paused      bool      `json:"paused,omitzero"`
	PausedUntil time.Time `json:"paused_until,omitzero"`
	TopUps      int       `json:"top_ups,omitzero"`
	TopUpDemand int       `json:"top_up_demand,omitzero"`
	ToppedUpAt  time.Time `json:"topped_up_at,omitzero"`
	Failures    int       `json:"failures,omitzero"`
	LastFailure string    `json:"last_failure,omitzero"`
	NextProbe   time.Time `json:"next_probe,omitzero"`
}

type storedNode struct {
	Name         string    `json:"name"`
	Host         string    `json:"host"`
	Pool         string    `json:"pool"`
	TaskID       string    `json:"task_id"`
	AgentID      string    `json:"agent_id"`
	Cores        int       `json:"cores"`
	Sockets      int       `json:"sockets"`
	MemoryMB     int       `json:"memory_mb,omitzero"`
	GPUs         int       `json:"gpus,omitzero"`
	State        string    `json:"state"`
	Reason       string    `json:"reason"`
	Since        time.Time `json:"since,omitzero"`
	BorrowedAt   time.Time `json:"borrowed_at,omitzero"`
	OwnsEntry    bool      `json:"claimed,omitzero"`
	WasInService bool      `json:"exposed,omitzero"`
	Resuming     bool      `json:"resuming,omitzero"`
	Vouched      bool      `json:"vouched,omitzero"`
	TaskEnded    bool      `json:"task_ended,omitzero"`
	SetupFailed  bool      `json:"setup_failed,omitzero"`
	Admits       int       `json:"admits,omitzero"`
	AdmittedAt   time.Time `json:"admitted_at,omitzero"`
	// Departure is nil in a record of version 1. Records are rewritten only as they change.
	Departure *storedDeparture `json:"departure"`
}

type storedDeparture struct {
	Cancellable bool      `json:"cancellable,omitzero"`
	By          time.Time `json:"by,omitzero"`
	Force       bool      `json:"force,omitzero"`
}

// departure derives the terms from the reason where version 1 had only that.
func (s storedNode) departure() heartbeat.Departure {
	if s.Departure != nil {
		return heartbeat.Departure(*s.Departure)
	}
	switch s.State + " " + s.Reason {
	case "draining idle", "draining over-limit", "draining pool-removed", "draining teardown":
		return heartbeat.Departure{Cancellable: true}
	case "closing forced", "closing drain-timeout":
		return heartbeat.Departure{By: s.Since, Force: true}
	}
	return heartbeat.Departure{}
}

type storedHost struct {
	Host     string    `json:"host"`
	Failures int       `json:"failures"`
	Until    time.Time `json:"until,omitzero"`
	Cause    string    `json:"cause,omitzero"`
}

func storePool(r grow.PoolRecord) storedPool {
	return storedPool{
		Name: r.Name, Paused: r.Paused, PausedUntil: r.PausedUntil.UTC(),
		TopUps: r.TopUps, TopUpDemand: r.TopUpDemand, ToppedUpAt: r.ToppedUpAt.UTC(),
		Failures: r.Failures, LastFailure: clip(r.LastFailure), NextProbe: r.NextProbe.UTC(),
	}
}

func (s storedPool) record() grow.PoolRecord {
	return grow.PoolRecord{
		Name: s.Name, Paused: s.Paused, PausedUntil: s.PausedUntil,
		TopUps: s.TopUps, TopUpDemand: s.TopUpDemand, ToppedUpAt: s.ToppedUpAt,
		Failures: s.Failures, LastFailure: s.LastFailure, NextProbe: s.NextProbe,
	}
}

func storeNode(r heartbeat.Record) storedNode {
	return storedNode{
		Name: r.Name, Host: r.Host, Pool: r.Pool, TaskID: r.TaskID, AgentID: r.AgentID,
		Cores: r.Cores, Sockets: r.Sockets, MemoryMB: r.MemoryMB, GPUs: r.GPUs,
		State: string(r.State), Reason: string(r.Reason), Since: r.Since.UTC(), BorrowedAt: r.BorrowedAt.UTC(),
		OwnsEntry: r.OwnsEntry, WasInService: r.WasInService, Resuming: r.Resuming, Vouched: r.NeedsIdleAnswer, TaskEnded: r.TaskEnded,
		SetupFailed: r.SetupFailed, Admits: r.Admits, AdmittedAt: r.AdmittedAt.UTC(),
		Departure: &storedDeparture{r.Departure.Cancellable, r.Departure.By.UTC(), r.Departure.Force},
	}
}

func (s storedNode) record() heartbeat.Record {
	return heartbeat.Record{
		Name: s.Name, Host: s.Host, Pool: s.Pool, TaskID: s.TaskID, AgentID: s.AgentID,
		Cores: s.Cores, Sockets: s.Sockets, MemoryMB: s.MemoryMB, GPUs: s.GPUs,
		State: heartbeat.State(s.State), Reason: heartbeat.Reason(s.Reason), Since: s.Since, BorrowedAt: s.BorrowedAt,
		OwnsEntry: s.OwnsEntry, WasInService: s.WasInService, Resuming: s.Resuming, NeedsIdleAnswer: s.Vouched, TaskEnded: s.TaskEnded,
		SetupFailed: s.SetupFailed || s.Departure == nil && s.Reason == "provision-timeout",
		Admits:      s.Admits, AdmittedAt: s.AdmittedAt, Departure: s.departure(),
	}
}

func storeHost(r grow.HostRecord) storedHost {
	return storedHost{Host: r.Host, Failures: r.Failures, Until: r.Until.UTC(), Cause: clip(r.Cause)}
}

func (s storedHost) record() grow.HostRecord {
	return grow.HostRecord{Host: s.Host, Failures: s.Failures, Until: s.Until, Cause: s.Cause}
}

// clip cuts between characters.
func clip(cause string) string { return fmt.Sprintf("%.*s", longestCause, cause) }
