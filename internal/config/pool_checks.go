package config

import (
	"slices"
	"strings"
)

// at points to a setting, or to the pool if the setting is not written anywhere.
func (p *pool) at(name string) origin {
	if p.outcomes.given(name) || p.from.rank == byDefault {
		return p.outcomes[name].from
	}
	return p.from
}

// checkPool finds the faults that no one setting shows.
func (f *findings) checkPool(p *pool) {
	if p.forSlurm {
		f.checkSlurmPool(p)
	}
	o, limits := p.outcomes, p.Limits
	if o.sound("max-nodes") {
		switch {
		case limits.MinNodes > limits.MaxNodes:
			f.fail(p.at("min-nodes"), "%d is more than the maximum of %d (%s): lower the one or raise the other",
				limits.MinNodes, limits.MaxNodes, o["max-nodes"].from.place())
		case limits.MaxNodes == 0 && p.Schedule == nil:
			f.warn(p.at("max-nodes"), `0 lets pool %s borrow nothing: write "none" if you mean no limit`, p.Name)
		case limits.Spares > limits.MaxNodes && limits.MaxNodes > 0:
			f.warn(p.at("spare-nodes"), "%d spares do not fit in the maximum of %d nodes, which wins", limits.Spares, limits.MaxNodes)
		}
	}
	switch {
	case limits.MaxCores == 0 && p.Schedule == nil:
		f.warn(p.at("max-cores"), `0 lets pool %s borrow nothing: write "none" if you mean no limit`, p.Name)
	case limits.MaxCores > 0 && p.MinCores > limits.MaxCores:
		f.warn(p.at("max-cores"), "%d is less than one machine of %d cores, so pool %s can borrow nothing", limits.MaxCores, p.MinCores, p.Name)
	}
	if strings.HasPrefix(p.Name, "-") {
		f.warn(p.at("node-group"), "the pool's name is %s, which commands would take for a flag: give it a name in the file", p.Name)
	}
	if strings.Contains(p.NodeGroup, ",") {
		f.warn(p.at("node-group"), "%q is read as one group: for several, write a pool for each in a file", p.NodeGroup)
	}
	if p.allOrNothing && o.sound("max-provisioning") && p.MaxProvisioning < limits.MaxNodes {
		f.fail(p.at("max-provisioning"), `it would launch a part of the demand, which all-or-nothing forbids: write "none" for pool %s`, p.Name)
	}
	if o.given("gather-timeout") && !o.given("all-or-nothing") {
		f.warn(p.at("gather-timeout"), "it has no effect on pool %s: set all-or-nothing too", p.Name)
	}
}

func (f *findings) checkCommand(p *pool) {
	if command := p.outcomes["command"]; p.outcomes.given("command") {
		if !command.spoilt && (len(p.Command.Args) == 0 || p.Command.Args[0] == "") {
			f.fail(command.from, "it names no program: write a list such as [bash, /opt/join.sh]")
		}
		return
	}
	f.require(p.outcomes, p.from, "script-path", "the setup script's path on the nodes")
	if !p.forSlurm {
		f.require(p.outcomes, p.from, "setup-path", "the HPC Pack installer's path on the nodes")
		f.require(p.outcomes, p.from, "ssl-thumbprint", "the thumbprint of the cluster's certificate")
	}

	switch isPowerShell := p.scriptType() == ".ps1"; {
	case p.isWindows() && !isPowerShell:
		f.warn(p.at("script-path"), "pool %s is for %s, where PowerShell runs only a .ps1 file: name one, or change the pool's os", p.Name, p.OS)
	case !p.isWindows() && isPowerShell:
		f.warn(p.at("script-path"), "pool %s is for %s, but this is a PowerShell script: name another, or change the pool's os", p.Name, p.OS)
	}
}

// checkApart makes sure that no two pools share a name, or count the same demand.
func (f *findings) checkApart(pools []*pool) {
	byName, byKey := map[string]*pool{}, map[string]*pool{}
	for _, p := range pools {
		if !p.outcomes.sound("name", "node-group") {
			continue
		}
		if other, taken := byName[strings.ToLower(p.Name)]; taken {
			f.fail(p.from, "the pool at line %d is named %s too: give each pool a name of its own", other.from.line, other.Name)
		}
		byName[strings.ToLower(p.Name)] = p

		if i := slices.IndexFunc(p.DemandKeys, func(key string) bool { return byKey[key] != nil }); i >= 0 {
			key := p.DemandKeys[i]
			f.fail(p.at("demand-keys"), "pools %s and %s both serve the demand of %q, which would be counted twice: give each its own node_group or demand_keys",
				byKey[key].Name, p.Name, key)
		}
		for _, key := range p.DemandKeys {
			byKey[key] = p
		}
	}
}

// checkOverridden tells of a flag or variable that is of no use, since a pool's own key wins.
func (f *findings) checkOverridden(defaults *pool, sections []section) {
	for _, s := range defaults.table() {
		inherits := func(pool section) bool { _, own := pool.values[s.name]; return !own }
		if from := defaults.outcomes[s.name].from; from.rank > byFile && !slices.Contains(clusterSettings, s.name) && !slices.ContainsFunc(sections, inherits) {
			f.warn(from, "it has no effect, since every pool in the file sets its own %s", keyOf(s.name))
		}
	}
}
