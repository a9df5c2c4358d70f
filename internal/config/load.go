package config

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient/hpcpack"
	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

// clusterSettings are the pool settings that, outside a pool, also say which
// head to talk to.
var clusterSettings = []string{"headnode", "ssl-thumbprint"}

// loading is one call of Load.
type loading struct {
	findings
	site     site
	outcomes outcomes
	// defaults has the pool settings that are written outside any pool.
	defaults *pool
	// policyOnly leaves out what only a controller needs.
	policyOnly bool
}

// Load reads the variables and every file afresh, and contacts nothing. Its
// error has a line for each fault.
func (s *Source) Load(positionals []string) (*Settings, error) {
	var l loading
	return l.load(s.commandLine(positionals, &l.findings))
}

// LoadFileFirst is [Source.Load] for a command whose arguments may start with the file.
func (s *Source) LoadFileFirst(args []string) (*Settings, error) {
	if len(args) != 1 && len(args) != 1+len(positionalNames) {
		return s.Load(args)
	}
	var l loading
	commandLine := s.commandLine(args[1:], &l.findings)
	l.addArgument(commandLine, "config", "FILE", args[0])
	return l.load(commandLine)
}

func (l *loading) load(commandLine layer) (*Settings, error) {
	layers := []layer{commandLine, environment()}
	file, readable := l.readNamedFile(layers)
	if !readable {
		// Whatever else seems to be missing may well be in the file.
		l.resolve(allSettings(), layers...)
		return nil, l.err()
	}
	// A fault in the file is one even while a flag hides it.
	l.resolve(allSettings(), file)
	layers = append(layers, file)

	l.outcomes = l.resolve(l.site.table(), layers...)
	if !l.outcomes.sound("head-type") {
		// Which settings are needed depends on it.
		return nil, l.err()
	}
	if l.site.headAllowHTTP {
		l.site.consent = append(l.site.consent, insecure.Head)
	}
	l.checkHeadType(l.outcomes)
	l.defaults = l.readPool(origin{}, layers...)
	l.addPools(file["pools"], layers)
	if !l.policyOnly {
		l.noteFixed()
		l.buildMesos()
		l.buildHead()
		l.placeState()
		l.buildListener()
		l.checkExposure()
		l.checkFilesInUse()
	}
	if err := l.err(); err != nil {
		return nil, err
	}

	settings := l.site.Settings
	settings.Policy.OwnerGroup = ownerGroup
	if settings.HeadType == HPCPack {
		settings.Policy.NameLength, settings.Policy.DefaultGroups = hpcpack.NameLength, hpcpack.DefaultGroups
	}
	settings.Warnings = inFileOrder(l.warnings)
	settings.Effective.Site = l.outcomes.values(l.site.table())
	return &settings, nil
}

func (l *loading) readNamedFile(layers []layer) (values layer, readable bool) {
	var named site
	config := l.resolve([]setting{settingNamed(named.table(), "config")}, layers...)["config"]
	if named.configFile == "" {
		return nil, !config.spoilt
	}
	return l.readFile(named.configFile, config.from)
}

func (l *loading) addPools(listed entry, defaults []layer) {
	var pools []*pool
	for _, s := range listed.sections {
		p := l.readPool(s.from, append([]layer{s.values}, defaults...)...)
		for _, name := range slices.Sorted(maps.Keys(s.values)) {
			p.ownKeys = append(p.ownKeys, keyOf(name))
		}
		pools = append(pools, p)
	}
	if len(pools) > 0 {
		if !l.policyOnly {
			l.checkOverridden(l.defaults, listed.sections)
		}
		if l.defaults.outcomes.given("name") {
			l.fail(l.defaults.at("name"), "pools cannot share a name: move it into one of them, or write framework_name to name the whole")
		}
	} else if !listed.spoilt {
		pools = []*pool{l.defaults}
	}

	l.site.Setups = map[string]Setup{}
	for _, p := range pools {
		p.forSlurm = l.site.HeadType == Slurm
		l.checkHeadType(p.outcomes)
		p.complete()
		windows := l.readSchedule(p)
		if windows != nil {
			p.Schedule = windows
		}
		if !l.policyOnly {
			l.checkCommand(p)
			l.checkTaskSecrets(p)
		}
		l.checkPool(p)
		l.site.Policy.Pools = append(l.site.Policy.Pools, p.Pool)
		l.site.Setups[p.Name] = p.Setup
		l.site.Effective.Pools = append(l.site.Effective.Pools, p.effective(windows))
		if p.outcomes.sound("role") {
			l.site.Mesos.Roles = append(l.site.Mesos.Roles, p.Role)
		}
	}
	slices.Sort(l.site.Mesos.Roles)
	l.site.Mesos.Roles = slices.Compact(l.site.Mesos.Roles)
	l.checkApart(pools)
}

// require reports a setting that is not given. pool is the one that lacks it, if any.
func (f *findings) require(o outcomes, pool origin, name, what string) {
	switch {
	case o.given(name):
	case pool.rank == byFile:
		f.fail(pool, "%s is missing: give %s, in this pool or at the top level", keyOf(name), what)
	default:
		f.fail(o[name].from, "it is missing: give %s, by this flag, %s or the key %s", what, Variable(name), keyOf(name))
	}
}

func (l *loading) placeState() {
	given := l.outcomes["state-dir"]
	dir, err := filepath.Abs(l.site.StateDir)
	if err != nil {
		l.fail(given.from, "%v: give a full path", err)
	}
	l.site.StateDir = dir
	l.outcomes["state-dir"] = outcome{given.entry, []string{dir}}
	l.fix("state-dir", dir)
	l.fix("state", l.site.StateURL)
}
