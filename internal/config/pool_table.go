package config

import (
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// Pool holds one pool's settings, during one load.
type Pool struct {
	grow.Pool
	Setup
	scope

	// Headnode has host names with commas between them, or is empty.
	Headnode string
	// Head is the chosen one of heads, which has a part for each of headTypes.
	Head  HeadPool
	heads []HeadPool

	scriptPath             string
	minMemory              int64
	allOrNothing, leaveCPU bool

	ownKeys []string
}

func newPool() *Pool {
	p := new(Pool)
	for _, t := range headTypes {
		p.heads = append(p.heads, t.NewPool(p))
	}
	return p
}

func (p *Pool) table() []setting {
	return withRows([]setting{
		{name: "name", target: into(&p.Name, poolName), only: fileOnly, derived: `the node group or partition in lower case, or "default"`,
			help: "the pool's name in commands, logs and task ids"},
		{name: "node-group", short: "g", target: into(&p.NodeGroup, nodeGroup),
			help: "serve this node group, with machines whose node_group attribute names it"},
		{name: "demand-keys", target: splitInto(&p.DemandKeys, demandKey, atCommas),
			derived: "the partition or node group",
			help:    "the head's groups whose demand the pool serves, with commas between them"},
		{name: "priority", target: into(&p.Priority, number(-maxCount)), fallback: "0",
			help: "the higher pool gets scarce machines"},

		{name: "os", target: into(&p.OS, word), fallback: "windows_server",
			help: "value that a machine's os attribute must have"},
		{name: "role", target: into(&p.Role, role), fallback: "*",
			help: "Mesos role whose offers to take"},
		{name: "constraint", target: appended(&p.Constraints, constraint),
			help: "test of a machine's attribute: name=a, name=a|b, name!=a or name~pattern"},
		{name: "min-cores", target: into(&p.MinCores, number(0)), fallback: "0",
			help: "fewest cores that a machine must have"},
		{name: "min-memory", target: into(&p.minMemory, size(0)), fallback: "0",
			help: "least memory that a machine must offer"},
		{name: "min-gpus", target: into(&p.MinGPUs, number(0)), fallback: "0",
			help: "fewest GPUs that a machine must have"},
		{name: "allow-gpus", target: into(&p.AllowGPUs, yesOrNo), fallback: "false",
			help: "take machines with GPUs although min-gpus is 0"},

		{name: "min-nodes", target: into(&p.Limits.MinNodes, number(0)), fallback: "0",
			help: "nodes to keep even with no demand"},
		{name: "max-nodes", target: into(&p.Limits.MaxNodes, limit(0)), fallback: none,
			help: "most nodes to hold; 0 borrows nothing"},
		{name: "max-cores", target: into(&p.Limits.MaxCores, limit(0)), fallback: none,
			help: "most cores to hold"},
		{name: "spare-nodes", target: into(&p.Limits.Spares, number(0)), fallback: "0",
			help: "idle nodes to keep beyond the demand"},
		{name: "schedules", target: Target{label: "window", split: whole}, only: fileOnly,
			help: "times at which other limits hold"},
		{name: "max-provisioning", target: into(&p.MaxProvisioning, limit(1)), fallback: none,
			help: "most nodes being set up at once"},
		{name: "max-draining", target: into(&p.MaxDraining, limit(1)), fallback: "500",
			help: "most nodes draining at once"},
		{name: "all-or-nothing", target: into(&p.allOrNothing, yesOrNo), fallback: "false",
			help: "borrow only when the offers cover the whole demand, as MPI jobs need"},
		{name: "gather-timeout", target: into(&p.GatherTime, duration(shortestTime)), fallback: "30s",
			help: "how long all-or-nothing holds offers while it waits for more"},

		{name: "settle-time", target: into(&p.SettleTime, duration(shortestTime)), fallback: "10s",
			help: "how long a new node still counts against demand, since the head's figure lags"},
		{name: "idle-timeout", target: into(&p.IdleTimeout, duration(shortestTime)), fallback: "3m",
			help: "how long a node is idle before it is given back"},
		{name: "provision-timeout", target: into(&p.ProvisionTimeout, duration(shortestTime)), fallback: "15m",
			help: "how long a machine has to become a healthy node"},
		{name: "heartbeat-timeout", target: into(&p.HeartbeatTimeout, duration(shortestTime)), fallback: "5m",
			help: "how long a node may be unhealthy or missing before it is closed"},
		{name: "drain-timeout", target: into(&p.DrainTimeout, durationOrNone), fallback: none,
			help: "how long a drain waits for jobs before it kills them; none or 0 waits for ever"},
		{name: "quarantine-time", target: into(&p.QuarantineTime, duration(shortestTime)), fallback: "1m",
			help: "a host's rest after a failed setup; it doubles with each further failure"},
		{name: "maintenance-notice", target: into(&p.MaintenanceNotice, duration(0)), fallback: "1h",
			help: "how long before a machine's maintenance its node is drained"},

		{name: "script-path", target: into(&p.scriptPath, script),
			help: "the setup script's path on the node, or a URL to fetch it from, by https or with #sha256=HEX; required"},
		{name: "headnode", target: into(&p.Headnode, headNames), cluster: true,
			help: "the head's host name, or several with commas between them"},
		{name: "command", target: appended(&p.Command.Args, argument), only: fileOnly,
			help: "program and arguments to run in place of the setup script"},
		{name: "user", target: into(&p.Command.User, word), derived: "root",
			help: "account that runs the setup; Windows agents ignore it"},
		{name: "env", target: appended(&p.Command.Env, envVar),
			help: "variable for the setup, which other Mesos users can read, so no secret"},
		{name: "uri", target: appended(&p.Command.URIs, uri),
			help: "file to fetch into the setup's working directory, and unpack if it is an archive; a URL needs https or #sha256=HEX"},
		{name: "image", target: into(&p.Command.Image, word),
			help: "Docker image to run the setup in"},
		{name: "volume", target: appended(&p.Command.Volumes, volume),
			help: "path of the machine to mount in the setup's container"},
		{name: "leave-cpu", target: into(&p.leaveCPU, yesOrNo), fallback: "false",
			help: "leave 0.1 CPU untaken, as Windows agents before Mesos 1.5.1 need"},
		{name: "kill-grace", target: into(&p.KillGrace, duration(time.Second)), fallback: "30s",
			help: "how long the setup has to stop before Mesos kills it"},
	}, p.heads)
}
