package config

import (
	"slices"

	"github.com/spf13/pflag"
)

// sizingSettings are those that decide how many nodes a pool holds, and for how long.
var sizingSettings = []string{
	"config", "min-nodes", "max-nodes", "max-total-nodes", "max-cores", "spare-nodes", "max-provisioning", "max-draining",
	"all-or-nothing", "gather-timeout", "settle-time", "idle-timeout", "provision-timeout", "drain-timeout",
	"keep-warm", "lender-headroom", "max-node-age",
}

// AddPolicyFlags is [AddFlags] for a command that only studies the policy. It
// takes every flag, so that run's can be pasted, but lists only those that size a pool.
func AddPolicyFlags(flags *pflag.FlagSet) *Source {
	source := AddFlags(flags)
	for name := range source.flags {
		flags.Lookup(name).Hidden = !slices.Contains(sizingSettings, name)
	}
	return source
}

// LoadPolicy is [Source.Load] for Policy, Warnings and Effective alone. It needs no
// Mesos, head or setup script, and reads no file but the one that --config names.
func (s *Source) LoadPolicy() (*Settings, error) {
	site := newSite()
	site.policyOnly = true
	return site.load(s.commandLine(nil, site.findings))
}
