package sim

import (
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Pool returns a pool with the command line's defaults, for a node group or for none.
func Pool(group string) grow.Pool {
	name := strings.ToLower(group)
	if name == "" {
		name = "default"
	}
	return grow.Pool{
		Name: name, DemandKeys: []string{name}, Role: "*", OS: "windows_server", NodeGroup: group,
		Limits:          grow.Limits{MaxNodes: grow.Unlimited, MaxCores: grow.Unlimited},
		MaxProvisioning: grow.Unlimited, MaxDraining: 500,
		SettleTime: 10 * time.Second, IdleTimeout: 3 * time.Minute,
		ProvisionTimeout: 15 * time.Minute, HeartbeatTimeout: 5 * time.Minute,
		QuarantineTime: time.Minute, MaintenanceNotice: time.Hour,
	}
}

// Config returns the policy for an HPC Pack head with these pools.
func Config(pools ...grow.Pool) grow.Config {
	return grow.Config{Pools: pools, PollInterval: time.Second, OwnerGroup: "Mesos", DefaultGroups: []string{"ComputeNodes"}, NameLength: 15}
}
