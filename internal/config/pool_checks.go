package config

import (
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

// check finds the faults that no one setting shows.
func (p *Pool) check() {
	limits := p.Limits
	if p.Sound("max-nodes") {
		switch {
		case limits.MinNodes > limits.MaxNodes:
			p.Fail("min-nodes", "%d is more than the maximum of %d (%s): lower the one or raise the other",
				limits.MinNodes, limits.MaxNodes, p.entries["max-nodes"].from.place())
		case limits.MaxNodes == 0 && p.Schedule == nil:
			p.Warn("max-nodes", `0 lets pool %s borrow nothing: write "none" if you mean no limit`, p.Name)
		case limits.Spares > limits.MaxNodes && limits.MaxNodes > 0:
			p.Warn("spare-nodes", "%d spares do not fit in the maximum of %d nodes, which wins", limits.Spares, limits.MaxNodes)
		}
	}
	switch {
	case limits.MaxCores == 0 && p.Schedule == nil:
		p.Warn("max-cores", `0 lets pool %s borrow nothing: write "none" if you mean no limit`, p.Name)
	case limits.MaxCores > 0 && p.MinCores > limits.MaxCores:
		p.Warn("max-cores", "%d is less than one machine of %d cores, so pool %s can borrow nothing", limits.MaxCores, p.MinCores, p.Name)
	}
	if strings.HasPrefix(p.Name, "-") {
		p.Warn("node-group", "the pool's name is %s, which commands would take for a flag: give it a name in the file", p.Name)
	}
	if strings.Contains(p.NodeGroup, ",") {
		p.Warn("node-group", "%q is read as one group: for several, write a pool for each in a file", p.NodeGroup)
	}
	if p.allOrNothing && p.Sound("max-provisioning") && p.MaxProvisioning < limits.MaxNodes {
		p.Fail("max-provisioning", `it would launch a part of the demand, which all-or-nothing forbids: write "none" for pool %s`, p.Name)
	}
	if p.Given("gather-timeout") && !p.Given("all-or-nothing") {
		p.Warn("gather-timeout", "it has no effect on pool %s: set all-or-nothing too", p.Name)
	}
	p.checkLifetimes()
}

func (p *Pool) checkLifetimes() {
	show := units.FormatDuration
	switch {
	case p.KeepWarm > 0 && p.KeepWarm <= p.IdleTimeout:
		p.Warn("keep-warm", "it has no effect on pool %s, whose idle timeout is %s: give a longer time", p.Name, show(p.IdleTimeout))
	case p.Given("lender-headroom") && !p.Given("keep-warm"):
		p.Warn("lender-headroom", "it has no effect on pool %s: set keep-warm too", p.Name)
	}
	if p.MaxAge > 0 && p.MaxAge <= p.ProvisionTimeout {
		p.Warn("max-node-age", "a machine of pool %s may take %s to join, and so be given back before it has run a job: give a longer time, or lower provision-timeout",
			p.Name, show(p.ProvisionTimeout))
	}
}

// capPools sets the limit on all pools together, in which their minimums must fit.
func (s *Site) capPools() {
	var least int64
	for _, p := range s.Pools {
		if least += int64(p.Limits.MinNodes); least > grow.MostNodes && p.Sound("min-nodes") {
			p.Fail("min-nodes", "it makes %d nodes in all, and one controller holds %d at most", least, grow.MostNodes)
			return
		}
	}
	most := s.maxTotalNodes
	if most == grow.Unlimited || !s.Sound("max-total-nodes") {
		return
	}
	if most > grow.MostNodes {
		s.Fail("max-total-nodes", "%d is more than the %d that one controller holds at most", most, grow.MostNodes)
		return
	}
	s.Policy.MaxTotalNodes = &most
	if least > int64(most) {
		s.Fail("max-total-nodes", "%d is less than the %d that min-nodes asks for in all: raise the one or lower the other", most, least)
		return
	}
	if most == 0 {
		s.Warn("max-total-nodes", `0 lets no pool borrow anything: write "none" if you mean no limit`)
	}
	for _, p := range s.Pools {
		// Only a warning, since the other pools may have windows that make room.
		left := most - int(least) + p.Limits.MinNodes
		for _, w := range p.windows {
			if w.MinNodes != nil && *w.MinNodes > left {
				w.Warn("min-nodes", "max_total_nodes, which wins, leaves pool %s only %d beside any other pool's minimum: raise it", p.Name, left)
			}
		}
	}
}

// checkApart makes sure that no two pools share a name, or count the same demand.
func (s *Site) checkApart() {
	byName, byKey := map[string]*Pool{}, map[string]*Pool{}
	for _, p := range s.Pools {
		if !p.Sound("name", "node-group") {
			continue
		}
		if other, taken := byName[strings.ToLower(p.Name)]; taken {
			p.fail(p.from, "the pool at line %d is named %s too: give each pool a name of its own", other.from.line, other.Name)
		}
		byName[strings.ToLower(p.Name)] = p

		if i := slices.IndexFunc(p.DemandKeys, func(key string) bool { return byKey[key] != nil }); i >= 0 {
			key := p.DemandKeys[i]
			p.Fail("demand-keys", "pools %s and %s both serve the demand of %q, which would be counted twice: give each its own node_group or demand_keys",
				byKey[key].Name, p.Name, key)
		}
		for _, key := range p.DemandKeys {
			byKey[key] = p
		}
	}
}

// checkOverridden tells of a flag or variable that is of no use, since a pool's own key wins.
func (f *findings) checkOverridden(defaults *Pool, sections []section) {
	for _, s := range defaults.table() {
		inherits := func(pool section) bool { _, own := pool.values[s.Name]; return !own }
		if from := defaults.entries[s.Name].from; from.rank > byFile && !s.Cluster && !slices.ContainsFunc(sections, inherits) {
			f.warn(from, "it has no effect, since every pool in the file sets its own %s", keyOf(s.Name))
		}
	}
}
