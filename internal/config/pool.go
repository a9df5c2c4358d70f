package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// ownerGroup is hpcpack-mesos's mark for the nodes that it borrowed.
	ownerGroup      = "Mesos"
	windowsTemplate = "Default ComputeNode Template"
	linuxTemplate   = "LinuxNode Template"
	// maxNameLength is HPC Pack's limit for a group's name, from which a pool's may come.
	maxNameLength = 64
	// leftCPUs is what a task had to leave free on Windows agents before Mesos 1.5.1.
	leftCPUs = 0.1
)

var (
	notInPoolName = regexp.MustCompile(`[^\w-]`)

	poolName = textKind("name", func(text string) (string, error) {
		name, err := parseQuoted(text)
		if err == nil && (notInPoolName.MatchString(name) || len(name) > maxNameLength) {
			err = fmt.Errorf("%q cannot be part of a task's id: use at most %d ASCII letters, digits, hyphens and underscores", name, maxNameLength)
		}
		return name, err
	})
	// nodeGroup may be empty, as in hpcpack-mesos, and for a pool that is not to inherit one.
	nodeGroup = textKind("name", func(text string) (string, error) {
		if clean(text) == "" {
			return "", nil
		}
		name, err := parseQuoted(text)
		if length := utf8.RuneCountInString(name); length > maxNameLength {
			err = fmt.Errorf("the name has %d characters, and HPC Pack allows %d: shorten it", length, maxNameLength)
		}
		return name, err
	})
	demandKey = textKind("names", func(text string) (string, error) { return parseWord(strings.ToLower(text)) })
)

func (f *findings) readPool(from origin, layers ...layer) *pool {
	p := &pool{from: from}
	p.outcomes = f.resolve(p.table(), layers...)
	return p
}

// complete fills in what follows from the pool's settings.
func (p *pool) complete() {
	if p.forSlurm {
		p.completeForSlurm()
	}
	if !p.outcomes.given("name") {
		if p.Name = notInPoolName.ReplaceAllString(strings.ToLower(cmp.Or(p.NodeGroup, p.Partition)), "-"); p.Name == "" {
			p.Name = "default"
		}
		p.outcomes.derive("name", p.Name)
	}
	if !p.outcomes.given("demand-keys") {
		p.DemandKeys = p.usualDemandKeys()
		p.outcomes.derive("demand-keys", p.DemandKeys...)
	}
	p.DemandKeys = withoutRepeats(p.DemandKeys)
	if !p.outcomes.given("template") && !p.forSlurm {
		if p.Template = linuxTemplate; p.isWindows() {
			p.Template = windowsTemplate
		}
		p.outcomes.derive("template", p.Template)
	}

	p.MinMemoryMB = int((p.minMemory + units.MB - 1) / units.MB)
	if !p.allOrNothing {
		p.GatherTime = 0
	}
	if p.leaveCPU {
		p.LeaveCPUs = leftCPUs
	}
	if p.outcomes.given("command") {
		command := p.outcomes["command"]
		command.shown = hideInArguments(command.shown)
		p.outcomes["command"] = command
	} else {
		args, uris := p.standardCommand()
		p.Command.Args, p.Command.URIs = args, append(uris, p.Command.URIs...)
	}
}

func (p *pool) usualDemandKeys() []string {
	if name := cmp.Or(p.Partition, p.NodeGroup); name != "" {
		return []string{strings.ToLower(name)}
	}
	if p.forSlurm {
		return nil
	}
	// Every node joins these groups, so a job that names one can run on any.
	keys := []string{"default", "computenodes", strings.ToLower(ownerGroup)}
	if !p.isWindows() {
		keys = append(keys, "linuxnodes")
	}
	return keys
}

func withoutRepeats(list []string) []string {
	var kept []string
	for _, text := range list {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

func (p *pool) effective(windows *schedule.Schedule) EffectivePool {
	return EffectivePool{
		Name: p.Name, Values: p.outcomes.values(p.table()), Command: hideInArguments(p.Command.Args), OwnKeys: p.ownKeys, Schedule: windows,
	}
}
