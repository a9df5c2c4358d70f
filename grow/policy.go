package grow

import (
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// policy holds the settings, the pools that they describe, and what operators have asked of those.
type policy struct {
	Config
	pools []*pool
	// leases and reclaims are in the order in which they were made.
	leases        []*lease
	reclaims      []Reclaim
	lastReclaimID int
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
	leased  // kept by leasing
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

func (pl *policy) canOrder(step hpcclient.Step) bool { return slices.Contains(pl.OptionalSteps, step) }

func (pl *policy) restore(saved State) {
	pl.reclaims, pl.lastReclaimID = slices.Clone(saved.Reclaims), saved.LastReclaimID
	for _, record := range saved.Leases {
		pl.leases = append(pl.leases, newLease(record))
	}
	for _, record := range saved.Pools {
		p := pl.poolNamed(record.Name)
		record.Name = p.Name
		p.record = record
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
