package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// policy holds the settings, and the pools that they describe.
type policy struct {
	Config
	pools []*pool
	// teardown is nil unless everything is being given back.
	teardown *teardown
}

// pool is a configured Pool, and what each part knows about it.
type pool struct {
	Pool
	record PoolRecord
	// removed pools are no longer configured, and last as long as their nodes do.
	// An unknown one was never configured in this run, and has another's settings.
	removed, unknown bool
	// groups are those that a node must be in before it goes online.
	groups []string

	members // kept by the lifecycle
	sizing  // kept by the sizer
	bidding // kept by the allocator

	sizes knownSizes
	// lastGoodLaunch is when the newest node that went on to join was launched.
	lastGoodLaunch time.Time
}

func (pl *policy) configure(config Config) {
	pl.Config = config
	for _, p := range pl.pools {
		p.removed = true
	}
	for _, settings := range config.Pools {
		p := pl.poolNamed(settings.Name)
		p.Pool, p.record.Name, p.removed, p.unknown = settings, settings.Name, false, false
		p.groups = config.groupsOf(settings)
		p.deferral, p.attributesChecked, p.sizes = deferral{}, false, newKnownSizes()
	}
	pl.welcomeAgain()
}

func (c Config) groupsOf(p Pool) []string {
	switch {
	case c.OwnerGroup == "":
		return nil
	case p.NodeGroup == "":
		return []string{c.OwnerGroup}
	}
	return []string{c.OwnerGroup, p.NodeGroup}
}

func (pl *policy) restore(records []PoolRecord) {
	for _, record := range records {
		if p := pl.findPool(record.Name); p != nil {
			record.Name = p.Name
			p.record = record
		}
	}
}

// findPool takes a name in any case.
func (pl *policy) findPool(name string) *pool {
	for _, p := range pl.pools {
		if strings.EqualFold(p.Name, name) {
			return p
		}
	}
	return nil
}

// poolNamed makes up a removed pool for a name that is not configured, so that
// its nodes have timeouts to leave by.
func (pl *policy) poolNamed(name string) *pool {
	p := pl.findPool(name)
	if p == nil {
		p = &pool{Pool: pl.Pools[0], record: PoolRecord{Name: name}, removed: true, unknown: true, members: newMembers(), sizes: newKnownSizes()}
		p.Name = name
		pl.pools = append(pl.pools, p)
	}
	return p
}

func (pl *policy) dropEmptyPools() {
	pl.pools = slices.DeleteFunc(pl.pools, func(p *pool) bool { return p.removed && p.counts.rows == 0 })
}

// welcomeAgain is for when a machine that was declined may have become welcome.
func (pl *policy) welcomeAgain() {
	for _, p := range pl.pools {
		p.afresh = true
	}
}

// addsDemandKeys reports whether the config serves a key that the present one does not.
func (pl *policy) addsDemandKeys(config Config) bool {
	isNew := func(key string) bool {
		return !slices.ContainsFunc(pl.Pools, func(p Pool) bool { return slices.Contains(p.DemandKeys, key) })
	}
	return slices.ContainsFunc(config.Pools, func(p Pool) bool { return slices.ContainsFunc(p.DemandKeys, isNew) })
}

// bound is a limit on a pool's size that holds for a time, and the terms on which the excess leaves.
type bound struct {
	Limits
	// window names the schedule window that is open, and until is when that may change.
	window string
	until  time.Time

	reason heartbeat.Reason
	// overridesPause and overridesBudget let nodes leave a paused pool, and all at once.
	overridesPause, overridesBudget bool
	force                           bool
}

// boundAt folds all the bounds that hold for the pool into one.
func (pl *policy) boundAt(p *pool, now time.Time) bound {
	b := bound{Limits: p.Limits, reason: ReasonOverLimit}
	if p.Schedule != nil && !p.removed {
		b.Limits, b.window, b.until = p.Schedule.At(now, p.Limits)
	}
	if p.removed {
		b = b.tighten(bound{reason: ReasonPoolRemoved, overridesPause: true})
	}
	if pl.teardown != nil {
		b = b.tighten(bound{reason: ReasonTeardown, overridesPause: true, overridesBudget: true, force: pl.teardown.force})
	}
	b.MinNodes = min(b.MinNodes, b.MaxNodes)
	return b
}

// tighten lowers the maximums to the other bound's, whose terms then hold.
func (b bound) tighten(by bound) bound {
	by.MaxNodes, by.MaxCores = min(b.MaxNodes, by.MaxNodes), min(b.MaxCores, by.MaxCores)
	by.MinNodes, by.Spares = b.MinNodes, min(b.Spares, by.MaxNodes)
	by.window, by.until = b.window, b.until
	return by
}
