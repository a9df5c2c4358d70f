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
	// LenderSetup is what the lender's Build adds to the setup digest. It holds no secret.
	LenderSetup []string

	scriptPath             string
	minMemory              int64
	allOrNothing, leaveCPU bool

	windows []window
	ownKeys []string
}

func newPool() *Pool {
	p := new(Pool)
	for _, t := range headTypes {
		p.heads = append(p.heads, t.NewPool(p))
	}
	return p
}

func (p *Pool) table() []Row {
	return withRows([]Row{
		{Name: "name", Target: into(&p.Name, poolName), fileOnly: true, Derived: `the node group or partition in lower case, or "default"`,
			Help: "the pool's name in commands, logs and task ids"},
		{Name: "node-group", short: "g", Target: into(&p.NodeGroup, nodeGroup),
			Help: "serve this node group, with machines whose node_group attribute or label names it"},
		{Name: "demand-keys", Target: listOf(&p.DemandKeys, demandKey, atCommas),
			Derived: "the partition or node group",
			Help:    "the head's groups whose demand the pool serves, with commas between them"},
		{Name: "priority", Target: into(&p.Priority, number(-maxCount)), Default: "0",
			Help: "the higher pool gets scarce machines"},

		{Name: "os", Target: Word(&p.OS), Default: "windows_server",
			Help: "value that a machine's os attribute, or kubernetes.io/os label, must have"},
		{Name: "role", Target: into(&p.Role, role), Default: "*",
			Help: "Mesos role whose offers to take"},
		{Name: "constraint", Target: listOf(&p.Constraints, constraint, whole),
			Help: "test of a machine's attribute or label: name=a, name=a|b, name!=a or name~pattern"},
		{Name: "min-cores", Target: into(&p.MinCores, number(0)), Default: "0",
			Help: "fewest cores that a machine must have"},
		{Name: "min-memory", Target: into(&p.minMemory, size(0)), Default: "0",
			Help: "least memory that a machine must offer"},
		{Name: "min-gpus", Target: into(&p.MinGPUs, number(0)), Default: "0",
			Help: "fewest GPUs that a machine must have"},
		{Name: "allow-gpus", Target: into(&p.AllowGPUs, yesOrNo), Default: "false",
			Help: "take machines with GPUs although min-gpus is 0"},

		{Name: "min-nodes", Target: into(&p.Limits.MinNodes, number(0)), Default: "0",
			Help: "nodes to keep even with no demand"},
		{Name: "max-nodes", Target: into(&p.Limits.MaxNodes, limit(0)), Default: none,
			Help: "most nodes to hold; 0 borrows nothing"},
		{Name: "max-cores", Target: into(&p.Limits.MaxCores, limit(0)), Default: none,
			Help: "most cores to hold"},
		{Name: "spare-nodes", Target: into(&p.Limits.Spares, number(0)), Default: "0",
			Help: "idle nodes to keep beyond the demand"},
		{Name: "schedules", Target: Target{label: "window", split: whole}, fileOnly: true,
			Help: "times at which other limits hold"},
		{Name: "max-provisioning", Target: into(&p.MaxProvisioning, limit(1)), Default: none,
			Help: "most nodes being set up at once"},
		{Name: "max-draining", Target: into(&p.MaxDraining, limit(1)), Default: "500",
			Help: "most nodes draining at once"},
		{Name: "all-or-nothing", Target: into(&p.allOrNothing, yesOrNo), Default: "false",
			Help: "borrow only when the offers cover the whole demand, as MPI jobs need"},
		{Name: "gather-timeout", Target: into(&p.GatherTime, duration(shortestTime)), Default: "30s",
			Help: "how long all-or-nothing holds offers while it waits for more"},

		{Name: "settle-time", Target: into(&p.SettleTime, duration(shortestTime)), Default: "10s",
			Help: "how long a new node still counts against demand, since the head's figure lags"},
		{Name: "idle-timeout", Target: into(&p.IdleTimeout, duration(shortestTime)), Default: "3m",
			Help: "how long a node is idle before it is given back"},
		{Name: "keep-warm", Target: into(&p.KeepWarm, durationOrOff), Default: none,
			Help: "how long a node may be idle, in place of idle-timeout, while the lender has the headroom"},
		{Name: "lender-headroom", Target: into(&p.Headroom, headroom), Default: "5%",
			Help: "how many of the lender's machines that suit the pool must be free for keep-warm: a number, or a share of them"},
		{Name: "max-node-age", Target: into(&p.MaxAge, durationOrNone), Default: none,
			Help: "age by which each machine is given back, and replaced if it is needed"},
		{Name: "provision-timeout", Target: into(&p.ProvisionTimeout, duration(shortestTime)), Default: "15m",
			Help: "how long a machine has to become a healthy node"},
		{Name: "heartbeat-timeout", Target: into(&p.HeartbeatTimeout, duration(shortestTime)), Default: "5m",
			Help: "how long a node may be unhealthy or missing before it is closed"},
		{Name: "drain-timeout", Target: into(&p.DrainTimeout, durationOrNone), Default: none,
			Help: "how long a drain waits for jobs before it kills them; none or 0 waits for ever"},
		{Name: "quarantine-time", Target: into(&p.QuarantineTime, duration(shortestTime)), Default: "1m",
			Help: "a host's rest after a failure, in setup or later; it doubles with each further failure"},
		{Name: "maintenance-notice", Target: into(&p.MaintenanceNotice, duration(0)), Default: "1h",
			Help: "how long before a machine's maintenance its node is drained"},

		{Name: "script-path", Target: into(&p.scriptPath, script),
			Help: "the setup script's path on the node, or a URL to fetch it from, by https or with #sha256=HEX; required, but on Kubernetes the image's entrypoint can stand in"},
		{Name: "headnode", Target: into(&p.Headnode, headNames), Cluster: true,
			Help: "the head's host name, or several with commas between them"},
		{Name: "command", Target: listOf(&p.Command.Args, argument, whole), fileOnly: true,
			Help: "program and arguments to run in place of the setup script"},
		{Name: "user", Target: Word(&p.Command.User), Derived: "root",
			Help: "account that runs the setup; Windows machines ignore it"},
		{Name: "env", Target: listOf(&p.Command.Env, envVar, whole),
			Help: "variable for the setup, which the lender's other users can read, so no secret"},
		{Name: "uri", Target: listOf(&p.Command.URIs, uri, whole),
			Help: "file to fetch into the setup's working directory, and unpack if it is an archive; a URL needs https or #sha256=HEX"},
		{Name: "image", Target: Word(&p.Command.Image),
			Help: "container image to run the setup in; Kubernetes needs one"},
		{Name: "pod-template", Target: File(&p.PodTemplate),
			Help: "for Kubernetes, YAML file with a Pod or PodTemplate whose first container is the node's"},
		{Name: "tolerate", Target: listOf(&p.Tolerations, textKind("key[=value][:effect]", parseWord), atCommas),
			Help: "for Kubernetes, taint that the pool's machines may have"},
		{Name: "volume", Target: listOf(&p.Command.Volumes, volume, whole),
			Help: "path of the machine to mount in the setup's container"},
		{Name: "leave-cpu", Target: into(&p.leaveCPU, yesOrNo), Default: "false",
			Help: "leave 0.1 CPU untaken, as Windows agents before Mesos 1.5.1 need"},
		{Name: "kill-grace", Target: into(&p.KillGrace, duration(time.Second)), Default: "30s",
			Help: "how long the setup has to stop before the lender kills it"},
	}, p.heads)
}
