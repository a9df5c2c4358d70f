package grow

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// State is everything that survives a restart.
type State struct {
	FrameworkID string
	// Principal is the one under which a master last accepted the framework, or
	// nil if none is known to have. The driver fills it in.
	Principal *string
	Pools     []PoolRecord
	Nodes     []heartbeat.Record
	Hosts     []HostRecord
}

// Changes is one batch to save. FrameworkID and Pools are always whole, and
// must be written no later than the rest; Nodes and Hosts are those that changed.
type Changes struct {
	State
	// ForgottenNodes holds values of Record.Name, and ForgottenHosts of HostRecord.Host.
	ForgottenNodes []string
	ForgottenHosts []string
}

// PoolRecord is the saved part of a pool.
type PoolRecord struct {
	Name   string
	Paused bool
	// PausedUntil is zero for a pause without an end.
	PausedUntil time.Time

	// TopUps counts the extra rounds of borrowing for a demand that idle nodes
	// did not satisfy, and TopUpDemand is the size of that demand.
	TopUps      int
	TopUpDemand int
	// Idle nodes that joined before ToppedUpAt do not count against demand.
	ToppedUpAt time.Time

	// Failures counts the failed setups since the last that worked.
	Failures    int
	LastFailure string
	NextProbe   time.Time
}

// HostRecord is a host's history of failed setups.
type HostRecord struct {
	// Host is in lower case.
	Host     string
	Failures int
	// Until is the end of the quarantine. The record outlives it, so that the next one can be longer.
	Until time.Time
	Cause string
}

const (
	firstSaveRetry   = time.Second
	longestSaveRetry = 10 * time.Second
	// A write has three times as long as the last one took, within these bounds.
	// They also bound how long a launch holds its offers.
	shortestSaveLimit, longestSaveLimit = 10 * time.Second, time.Minute
)

// saves keeps one write under way at most, so changes made meanwhile form a batch.
type saves struct {
	busy    bool
	begunAt time.Time
	took    time.Duration
	// due forces a write though no node or host has changed.
	due   bool
	hosts map[string]bool
	// writing and pools are the hosts in, and the pools as of, the last write.
	writing map[string]bool
	pools   []PoolRecord

	err      error
	failedAt time.Time
	retry    backoff
}

func (c *Core) restore(saved State) error {
	for _, record := range saved.Nodes {
		if !record.State.Valid() {
			return fmt.Errorf("saved node %q is in the unknown state %q", record.Name, record.State)
		}
		if name := c.nodes.Name(record.Host); name != record.Name {
			return fmt.Errorf("saved node %q would be %q on this kind of head", record.Name, name)
		}
		// A clock that was set back, or another machine's, must not put off every deadline.
		if record.Since.After(c.now) {
			record.Since, record.BorrowedAt = c.now, c.now
		}
		n, err := c.track(record)
		if err != nil {
			return err
		}
		n.Notes.order.mayBeDrained = !isStaying(n)
	}
	// What was just read needs no writing.
	c.nodes.TakeChanges()
	c.nodes.Written(true)

	for _, record := range saved.Hosts {
		c.hosts[record.Host] = &record
	}
	for _, record := range saved.Pools {
		if p := c.findPool(record.Name); p != nil {
			record.Name = p.Name
			p.record = record
		}
	}
	return nil
}

// watchSave takes a write that is overdue for failed, until it returns.
func (c *Core) watchSave() {
	s := &c.saves
	if limit := min(max(3*s.took, shortestSaveLimit), longestSaveLimit); s.busy && s.err == nil && c.due(s.begunAt.Add(limit)) {
		s.err, s.failedAt = fmt.Errorf("a write has not returned for %s", span(limit)), s.begunAt
	}
}

func (c *Core) scheduleSave() {
	s := &c.saves
	if s.busy {
		return
	}
	poolsAsSaved := slices.EqualFunc(c.pools, s.pools, func(p *pool, saved PoolRecord) bool { return p.record == saved })
	changed := s.due || c.nodes.HasChanges() || len(s.hosts) > 0 || !poolsAsSaved
	if !changed || !c.due(s.retry.next) {
		return
	}

	pools := make([]PoolRecord, len(c.pools))
	for i, p := range c.pools {
		pools[i] = p.record
	}
	changes := &Changes{State: State{FrameworkID: c.mesos.frameworkID, Pools: pools}}
	changes.Nodes, changes.ForgottenNodes = c.nodes.TakeChanges()
	for _, host := range sortedKeys(s.hosts) {
		if record := c.hosts[host]; record != nil {
			changes.Hosts = append(changes.Hosts, *record)
		} else {
			changes.ForgottenHosts = append(changes.ForgottenHosts, host)
		}
	}
	s.busy, s.begunAt, s.due, s.pools = true, c.now, false, pools
	s.writing, s.hosts = s.hosts, map[string]bool{}
	c.plan.Save = changes
}

// Saved reports the outcome of [Plan.Save].
func (c *Core) Saved(err error, now time.Time) {
	c.tick(now)
	s := &c.saves
	s.busy, s.took = false, c.now.Sub(s.begunAt)
	c.nodes.Written(err == nil)
	switch {
	case err != nil:
		if s.err == nil {
			s.failedAt = c.now
		}
		s.due = true
		maps.Copy(s.hosts, s.writing)
		s.retry.tried(c.now, firstSaveRetry, longestSaveRetry)
	case s.err != nil:
		s.retry = backoff{}
		c.excuseGap(s.failedAt, "the state could not be saved")
	}
	s.err = err
}
