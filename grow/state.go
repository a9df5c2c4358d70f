package grow

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// State is everything that survives a restart.
type State struct {
	LenderID string
	// Principal is the login under which the lender last accepted LenderID, or
	// nil if it is not known to have. The driver fills it in.
	Principal *string
	Pools     []PoolRecord
	Leases    []Lease
	Reclaims  []Reclaim
	// LastReclaimID keeps an id from being used twice.
	LastReclaimID int
	Nodes         []heartbeat.Record
	Hosts         []HostRecord
}

// Header returns the state without its nodes and hosts.
func (s State) Header() State {
	s.Nodes, s.Hosts = nil, nil
	return s
}

// Changes is one batch to save. The header is always whole, and must be
// written no later than the rest; Nodes and Hosts are those that changed.
type Changes struct {
	State
	// ForgottenNodes holds values of Record.Name, and ForgottenHosts of HostRecord.Host.
	ForgottenNodes []string
	ForgottenHosts []string
	// IsPartial is set if more has changed, and follows in the next batch.
	IsPartial bool
}

// PoolRecord is the saved part of a pool.
type PoolRecord struct {
	Name   string `json:"name"`
	Paused bool   `json:"paused,omitzero"`
	// OnlyBorrowing lets nodes go back during the pause.
	OnlyBorrowing bool `json:"only_borrowing,omitzero"`
	// PausedUntil is zero for a pause without an end.
	PausedUntil time.Time `json:"paused_until,omitzero"`

	// TopUps counts the extra rounds of borrowing for a demand that idle nodes
	// did not satisfy, and TopUpDemand is the size of that demand.
	TopUps      int `json:"top_ups,omitzero"`
	TopUpDemand int `json:"top_up_demand,omitzero"`
	// Idle nodes that joined before ToppedUpAt do not count against demand.
	ToppedUpAt time.Time `json:"topped_up_at,omitzero"`

	// Failures counts the failed setups since the last that worked.
	Failures    int       `json:"failures,omitzero"`
	LastFailure string    `json:"last_failure,omitzero"`
	NextProbe   time.Time `json:"next_probe,omitzero"`

	// JoinTime is how long the slowest of the recent setups took, or zero before the first.
	JoinTime time.Duration `json:"join_time_ns,omitzero"`

	// Nodes that were borrowed before RecycleBefore are being replaced. Those
	// borrowed from RecycleBatchFrom on replace the present batch.
	RecycleBefore    time.Time `json:"recycle_before,omitzero"`
	RecycleBatchFrom time.Time `json:"recycle_batch_from,omitzero"`
}

// HoldsStill reports whether a pause keeps nodes from leaving.
func (p PoolRecord) HoldsStill() bool { return p.Paused && !p.OnlyBorrowing }

// HostRecord is a host's history of failures.
type HostRecord struct {
	// Host is in lower case.
	Host     string `json:"host"`
	Failures int    `json:"failures"`
	// Until is the end of the quarantine. The record outlives it, so that the next one can be longer.
	Until time.Time `json:"until,omitzero"`
	Cause string    `json:"cause,omitzero"`
	// HadJoined is set if the last failure came after the setup. Only a sound return then clears the record.
	HadJoined bool `json:"had_joined,omitzero"`
	// Output is the end of what the last failed setup wrote.
	Output string `json:"output,omitzero"`
	// ByHand is set if an operator chose Until. Host may then be a short name.
	ByHand bool `json:"by_hand,omitzero"`
}

// requestSave gathers what each part has changed, if a write may begin.
func (c *Core) requestSave() {
	s, table := c.saver, c.lifecycle.table
	c.round.raiseFor(ReasonStateUnsaved, s.err)
	poolsAsSaved := slices.EqualFunc(c.policy.pools, s.pools, func(p *pool, saved PoolRecord) bool { return p.record == saved })
	if s.busy || !s.dirty && poolsAsSaved && !table.HasChanges() && len(c.quarantine.changed) == 0 {
		return
	}
	if !c.round.reached(s.retry.Next) {
		c.round.wakeAt(s.retry.Next)
		return
	}

	changes := &Changes{State: State{LenderID: c.lender.id}}
	for _, p := range c.policy.pools {
		changes.Pools = append(changes.Pools, p.record)
	}
	for _, l := range c.policy.leases {
		changes.Leases = append(changes.Leases, l.Lease)
	}
	changes.Reclaims, changes.LastReclaimID = slices.Clone(c.policy.reclaims), c.policy.lastReclaimID
	changes.Nodes, changes.ForgottenNodes = table.TakeChanges(mostAtOnce)
	changes.IsPartial = table.HasChanges()
	changes.Hosts, changes.ForgottenHosts = c.quarantine.takeChanges()
	s.begin(changes)
}

// Saved reports the outcome of [Plan.Save].
func (c *Core) Saved(err error, now time.Time) {
	c.round.advance(now)
	if err == nil && c.saver.err != nil {
		c.lifecycle.allowForGap(c.saver.failedAt, "the state could not be saved")
	}
	c.saver.end(err)
	c.quarantine.written(err == nil)
	for _, n := range c.lifecycle.table.Written(err == nil) {
		if n.Notes.awaitsSave {
			c.lifecycle.wake(n)
		}
	}
}
