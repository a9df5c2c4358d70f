package explain

import (
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// remedies say what would change a refusal, a block or an alert. POOL, NODE and HOST are filled in where known.
var remedies = map[heartbeat.Reason]string{
	"wrong-os":      "Set --os to the value of the machines' os attribute, or mend the attribute on the agents.",
	"wrong-group":   "Give the agents a node_group attribute that equals the pool's --node-group. One that starts with _ goes only to a pool that names it.",
	"constraint":    "Loosen --constraint. 'hpcpool doctor' lists the agents that would match.",
	"too-small":     "Lower --min-cores, --min-memory or --min-gpus.",
	"has-gpus":      "Set --allow-gpus if this pool may use machines with GPUs.",
	"bad-host-name": "Give the agent a host name of letters, digits and hyphens that is not a number or an IP address.",
	"not-whole": "Wait for other frameworks' tasks to leave those machines, or reserve machines for hpcpool's --role. " +
		"If they are empty, check their cores attribute against the CPUs on offer.",
	"size-unknown":   "Give the agents a cores attribute, or let --mesos-principal read the agents from Mesos's operator API.",
	"already-held":   "Nothing to do: the machine is free again once its last task has ended.",
	"cleaning-up":    "Nothing to do: the machine can be borrowed once its old entry has left the head.",
	"name-unchecked": "Nothing to do, unless it lasts: then check the head with 'hpcpool doctor'.",
	"name-collision": "Rename the machine, or remove the other node of that name from the head.",
	"quarantined":    "See why with 'hpcpool explain HOST', mend it, and end the rest early with 'hpcpool unquarantine HOST'.",
	"fits-no-job":    "Add machines with the cores, memory and GPUs that the waiting jobs ask for, or have the jobs ask for less.",
	"maintenance":    "Wait for the maintenance window to pass, or shorten --maintenance-notice.",
	"dry-run":        "Start the controller without --dry-run.",

	"not-enough": "Lengthen --gather-timeout, raise --max-nodes or --max-cores if they are in the way, " +
		"or drop --all-or-nothing to take what there is.",
	"at-maximum":         "Raise --max-nodes or --max-cores, or wait for jobs to end. After editing the file, run 'hpcpool reload'.",
	"provisioning-limit": "Wait for the nodes that are being set up, or raise --max-provisioning.",
	"paused":             "Run 'hpcpool resume POOL'.",
	"pool-removed":       "To keep the pool, put it back in the file and run 'hpcpool reload'.",
	"probing": "Read the setup task's output in its Mesos sandbox, and mend the cause. " +
		"'hpcpool unquarantine HOST' then makes the pool try at once.",

	"mesos-disconnected": "Check --mesos and the login with 'hpcpool doctor'. The controller keeps trying, and jobs run on.",
	"demand-unknown":     "Check the head and the certificate with 'hpcpool doctor'. The controller keeps trying, and jobs run on.",
	"nodes-unknown":      "Check the head with 'hpcpool doctor'. If it is only slow, raise --head-timeout.",
	"state-unsaved":      "Free space in --state-dir, or mend ZooKeeper if --state names it. The controller keeps trying.",
	"unserved-demand":    "Add a pool for that group, or add the key to a pool's --demand-keys.",
	"health-brake":       "Check the head and the network. For a node that is really dead, run 'hpcpool drain NODE --force'.",
	"nodes-unused": "On the head, look for a queued job that these machines cannot run, " +
		"such as one that needs more memory, a licence, another group or more machines than the pool can get.",
	"busy-node-missing": "Look for the node on the head. If it has no job, run 'hpcpool drain NODE --force'.",
	"evidence-conflict": "Look at the node on the head and on its machine. If it has no job, run 'hpcpool drain NODE --force'.",
	"drain-overdue":     "Wait for the job, or end it with 'hpcpool drain NODE --force'. --drain-timeout sets a limit for all drains.",
	"kill-unconfirmed":  "Check the machine's Mesos agent. If the machine is gone for good, mark the agent as gone in Mesos.",
	"entry-stuck":       "Stop the node's services on the machine, and delete the node on the head.",

	"idle":              "--idle-timeout sets how long an idle node stays. --min-nodes and --spare-nodes keep some for good.",
	"unhealthy":         "Check the node's services and its network. --heartbeat-timeout sets how long it may look dead.",
	"provision-timeout": "The setup task's output is in its Mesos sandbox. --provision-timeout sets how long it may take.",
	"drain-timeout":     "--drain-timeout sets how long a job may hold up a drain; 'none' waits for ever.",
	"minimum":           "Lower --min-nodes to let it go.",
	"spare":             "Lower --spare-nodes to let it go.",
}

// names fill in a remedy's commands.
type names struct{ pool, node, host string }

// pasteable names mean the same to every shell. Others stay out of commands that a person might copy.
var pasteable = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,252}$`)

func (n names) fill(text string) string {
	var pairs []string
	for _, pair := range [][2]string{{"POOL", n.pool}, {"NODE", n.node}, {"HOST", n.host}} {
		if pasteable.MatchString(pair[1]) {
			pairs = append(pairs, pair[:]...)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// remedy is empty for a reason that nobody needs to act on.
func remedy(why heartbeat.Reason, about names) string { return about.fill(remedies[why]) }
