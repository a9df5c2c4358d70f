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

// Window is a schedule that opens once.
type Window struct {
	From, Until time.Time
	MinNodes    int
	MaxNodes    int
	Notice      time.Duration
}

// At implements [grow.Schedule].
func (w Window) At(now time.Time, limits grow.Limits) (grow.Limits, string, time.Time) {
	switch {
	case now.Before(w.From):
		return limits, "", w.From
	case now.Before(w.Until):
		limits.MinNodes, limits.MaxNodes = w.MinNodes, w.MaxNodes
		return limits, "window", w.Until
	}
	return limits, "", time.Time{}
}

// Notices implements [grow.Schedule].
func (w Window) Notices(now time.Time, usual grow.Limits) ([]grow.Notice, time.Time) {
	switch since := w.From.Add(-w.Notice); {
	case now.Before(since):
		return nil, since
	case now.Before(w.From):
		limits, _, _ := w.At(w.From, usual)
		return []grow.Notice{{Window: "window", Since: since, Opens: w.From, Limits: limits}}, w.From
	}
	return nil, time.Time{}
}
