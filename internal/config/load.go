package config

import (
	"maps"
	"slices"

	"github.com/hpcpool/hpcpool/internal/security/insecure"
)

// Load reads the variables and every file afresh, and contacts nothing. Its
// error has a line for each fault.
func (s *Source) Load(positionals []string) (*Settings, error) {
	site := newSite()
	return site.load(s.commandLine(positionals, site.findings))
}

// LoadFileFirst is [Source.Load] for a command whose arguments may start with the file.
func (s *Source) LoadFileFirst(args []string) (*Settings, error) {
	if len(args) != 1 && len(args) != 1+len(positionalNames) {
		return s.Load(args)
	}
	site := newSite()
	commandLine := s.commandLine(args[1:], site.findings)
	site.addArgument(commandLine, "config", "FILE", args[0])
	return site.load(commandLine)
}

func (s *Site) load(commandLine layer) (*Settings, error) {
	layers := []layer{commandLine, environment()}
	file, readable := s.readNamedFile(layers)
	if !readable {
		// Whatever else seems to be missing may well be in the file.
		s.resolve(allSettings(), layers...)
		return nil, s.err()
	}
	// A fault in the file is one even while a flag hides it.
	s.resolve(allSettings(), file)
	layers = append(layers, file)

	s.scope = s.resolve(s.table(), layers...)
	if !s.Sound("head-type") {
		// Which settings are needed depends on it.
		return nil, s.err()
	}
	if s.headAllowHTTP {
		s.Consent = append(s.Consent, insecure.Head)
	}
	checkOtherHeads(s.scope, s.heads, s.chosen())
	s.Defaults = s.readPool(origin{}, layers...)
	s.addPools(file["pools"], layers)
	s.capPools()
	if !s.policyOnly {
		s.noteFixed()
		s.buildLender()
		for i, p := range s.Pools {
			s.Policy.Pools[i].SetupDigest = p.setupDigest()
		}
		s.heads[s.chosen()].Build()
		s.placeState()
		s.placeTokens()
		s.buildListener()
		s.checkExposure()
		s.checkFilesInUse()
	}
	if err := s.err(); err != nil {
		return nil, err
	}

	settings := s.Settings
	headType := headTypes[s.chosen()]
	if !headType.NoGroups {
		settings.Policy.OwnerGroup = OwnerGroup
	}
	settings.Policy.NameLength, settings.Policy.DefaultGroups = headType.NameLength, headType.DefaultGroups
	settings.Policy.OptionalSteps = headType.OptionalSteps
	settings.Warnings = inFileOrder(s.warnings)
	settings.Effective.Site = s.values(s.table())
	return &settings, nil
}

func (s *Site) readNamedFile(layers []layer) (values layer, readable bool) {
	named := newSite()
	config := s.resolve([]Row{*rowNamed(named.table(), "config")}, layers...).entries["config"]
	if named.configFile == "" {
		return nil, !config.spoilt
	}
	return s.readFile(named.configFile, config.from)
}

func (s *Site) addPools(listed entry, defaults []layer) {
	for _, section := range listed.sections {
		p := s.readPool(section.from, append([]layer{section.values}, defaults...)...)
		for _, name := range slices.Sorted(maps.Keys(section.values)) {
			p.ownKeys = append(p.ownKeys, keyOf(name))
		}
		s.Pools = append(s.Pools, p)
	}
	if len(s.Pools) > 0 {
		if !s.policyOnly {
			s.checkOverridden(s.Defaults, listed.sections)
		}
		if s.Defaults.Given("name") {
			s.Defaults.Fail("name", "pools cannot share a name: move it into one of them, or write framework_name to name the whole")
		}
	} else if !listed.spoilt {
		s.Pools = []*Pool{s.Defaults}
	}

	s.Setups = map[string]Setup{}
	for _, p := range s.Pools {
		checkOtherHeads(p.scope, p.heads, s.chosen())
		p.Head.Complete()
		p.complete()
		windows := p.readSchedule()
		if windows != nil {
			p.Schedule = windows
		}
		if !s.policyOnly {
			p.buildCommand(lenderTypes[s.chosenLender()].RunsImages)
			s.checkTaskSecrets(p)
		}
		p.Head.Check()
		p.check()
		s.Policy.Pools = append(s.Policy.Pools, p.Pool)
		s.Setups[p.Name] = p.Setup
		s.Effective.Pools = append(s.Effective.Pools, p.effective(windows))
	}
	s.checkApart()
}

func (s *Site) placeState() {
	dir := s.absolute("state-dir", s.StateDir)
	s.StateDir = dir
	s.show("state-dir", dir)
	s.Fix("state-dir", dir)
	s.Fix("state", s.StateURL)
	s.WarnOfPasswordInFlag("state")
}
