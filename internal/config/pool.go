package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/text/plain"
	"github.com/hpcpool/hpcpool/internal/text/units"
)

const (
	// OwnerGroup is hpcpack-mesos's mark for the nodes that it borrowed.
	OwnerGroup = "Mesos"
	// MaxNameLength is the limit for a group's name, from which a pool's may come.
	MaxNameLength = 64
	// leftCPUs is what a task had to leave free on Windows agents before Mesos 1.5.1.
	leftCPUs = 0.1
)

var (
	notInPoolName = regexp.MustCompile(`[^\w-]`)

	poolName = textKind("name", parseQuoted).checked(func(name string) error {
		if notInPoolName.MatchString(name) || len(name) > MaxNameLength {
			return fmt.Errorf("%q cannot be part of a task's id: use at most %d ASCII letters, digits, hyphens and underscores", name, MaxNameLength)
		}
		return nil
	})
	// nodeGroup may be empty, as in hpcpack-mesos, and for a pool that is not to inherit one.
	nodeGroup = textKind("name", func(text string) (string, error) {
		if plain.Visible(text) == "" {
			return "", nil
		}
		name, err := parseQuoted(text)
		if length := utf8.RuneCountInString(name); length > MaxNameLength {
			err = fmt.Errorf("the name has %d characters, and HPC Pack allows %d: shorten it", length, MaxNameLength)
		}
		return name, err
	})
	demandKey = textKind("names", func(text string) (string, error) { return parseWord(strings.ToLower(text)) })
)

func (s *Site) readPool(from origin, layers ...layer) *Pool {
	p := newPool()
	p.scope = s.resolve(p.table(), layers...)
	p.from = from
	p.Head = p.heads[s.chosen()]
	return p
}

// complete fills in what follows from the pool's settings.
func (p *Pool) complete() {
	if !p.Given("name") {
		if p.Name = notInPoolName.ReplaceAllString(strings.ToLower(cmp.Or(p.NodeGroup, p.Partition)), "-"); p.Name == "" {
			p.Name = "default"
		}
		p.Derive("name", p.Name)
	}
	if !p.Given("demand-keys") {
		// Without either, the head type's default holds.
		if name := cmp.Or(p.Partition, p.NodeGroup); name != "" {
			p.DemandKeys = []string{strings.ToLower(name)}
		}
		p.Derive("demand-keys", p.DemandKeys...)
	}
	p.DemandKeys, p.Features = withoutRepeats(p.DemandKeys), withoutRepeats(p.Features)

	p.MinMemoryMB = int((p.minMemory + units.MB - 1) / units.MB)
	if !p.allOrNothing {
		p.GatherTime = 0
	}
	if p.leaveCPU {
		p.LeaveCPUs = leftCPUs
	}
	p.show("command", HideInArguments(p.entries["command"].shown)...)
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

func (p *Pool) effective(windows *schedule.Schedule) EffectivePool {
	return EffectivePool{
		Name: p.Name, Values: p.values(p.table()), Command: HideInArguments(p.Command.Args), OwnKeys: p.ownKeys, Schedule: windows,
	}
}
