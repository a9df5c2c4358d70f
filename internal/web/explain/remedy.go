package explain

import (
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender"
)

// These have a remedy, though the core gives no such reason.
const (
	noOffers   heartbeat.Reason = "no-offers"
	hostFailed heartbeat.Reason = "host-failed"
)

const askTheActiveOne = "Ask the active one with --addr. This one takes over by itself when that one stops."

// remedies say what would change a refusal, a block or an alert. POOL, NODE and HOST are filled in where known.
var remedies = map[heartbeat.Reason]string{
	grow.ReasonWrongOS:     "Set --os to the value of the machines' os attribute, or mend the attribute on the agents.",
	grow.ReasonWrongGroup:  "Give the agents a node_group attribute that equals the pool's --node-group. One that starts with _ goes only to a pool that names it.",
	grow.ReasonConstraint:  "Loosen --constraint. 'hpcpool doctor' lists the agents that would match.",
	grow.ReasonTooSmall:    "Lower --min-cores, --min-memory or --min-gpus.",
	grow.ReasonHasGPUs:     "Set --allow-gpus if this pool may use machines with GPUs.",
	grow.ReasonBadHostName: "Give the agent a host name of letters, digits and hyphens that is not a number or an IP address.",
	grow.ReasonNotWhole: "Wait for other frameworks' tasks to leave those machines, or reserve machines for hpcpool's --role. " +
		"If they are empty, check their cores attribute against the CPUs on offer.",
	grow.ReasonTainted:       "If the pool may have those machines, name their taint in --tolerate. 'kubectl describe node HOST' shows it.",
	grow.ReasonUnschedulable: "See why with 'kubectl describe node HOST'. If it is cordoned and may be lent again, run 'kubectl uncordon HOST'.",
	grow.ReasonLaunchRefused: "Mend what the alert launch-refused names, such as the image, a quota, Pod Security or a right. " +
		"The pool tries one pod at a time, at growing waits; after 'hpcpool reload' it tries at once.",
	grow.ReasonSizeUnknown:   "Give the agents a cores attribute, or let --mesos-principal read the agents from Mesos's operator API.",
	grow.ReasonAlreadyHeld:   "Nothing to do: the machine is free again once its last task has ended.",
	grow.ReasonCleaningUp:    "Nothing to do: the machine can be borrowed once its old entry has left the head.",
	grow.ReasonNameUnchecked: "Nothing to do, unless it lasts: then check the head with 'hpcpool doctor'.",
	grow.ReasonNameCollision: "Rename the machine, or remove the other node of that name from the head.",
	grow.ReasonQuarantined:   "See why with 'hpcpool explain HOST', mend it, and end the rest early with 'hpcpool unquarantine HOST'.",
	grow.ReasonFitsNoJob:     "Add machines with the cores, memory and GPUs that the waiting jobs ask for, or have the jobs ask for less.",
	grow.ReasonEntryKept: "If an administrator drained it, resume or delete its node on the head once the machine is fit. " +
		"Otherwise wait for the reservation or the job.",
	grow.ReasonReserved:    "It goes back when the reservation ends, or when it is taken out of it.",
	grow.ReasonMaintenance: "Wait for the maintenance window to pass, or shorten --maintenance-notice.",
	grow.ReasonDryRun:      "Start the controller without --dry-run.",

	grow.ReasonNotEnough: "Lengthen --gather-timeout, raise --max-nodes or --max-cores if they are in the way, " +
		"or drop --all-or-nothing to take what there is.",
	grow.ReasonAtMaximum:         "Raise --max-nodes or --max-cores, or wait for jobs to end. After editing the file, run 'hpcpool reload'.",
	grow.ReasonProvisioningLimit: "Wait for the nodes that are being set up, or raise --max-provisioning.",
	grow.ReasonPaused:            "Run 'hpcpool resume POOL'.",
	grow.ReasonPoolRemoved:       "To keep the pool, put it back in the file and run 'hpcpool reload'.",
	grow.ReasonProbing: "'hpcpool explain HOST' shows the end of the last setup's output. Mend the cause; " +
		"'hpcpool unquarantine HOST' then makes the pool try at once.",

	grow.ReasonMesosDisconnected: "Check --mesos and the login with 'hpcpool doctor'. The controller keeps trying, and jobs run on.",
	grow.ReasonDemandUnknown:     "Check the head and the certificate with 'hpcpool doctor'. The controller keeps trying, and jobs run on.",
	grow.ReasonNodesUnknown:      "Check the head with 'hpcpool doctor'. If it is only slow, raise --head-timeout.",
	grow.ReasonStateUnsaved:      "Free space in --state-dir, or mend ZooKeeper if --state names it. The controller keeps trying.",
	grow.ReasonUnservedDemand:    "Add a pool for that group, or add the key to a pool's --demand-keys.",
	grow.ReasonHealthBrake:       "Check the head and the network. For a node that is really dead, run 'hpcpool drain NODE --force'.",
	grow.ReasonNodesUnused: "On the head, look for a queued job that these machines cannot run, " +
		"such as one that needs more memory, a licence, another group or more machines than the pool can get.",
	grow.ReasonBusyNodeMissing:  "Look for the node on the head. If it has no job, run 'hpcpool drain NODE --force'.",
	grow.ReasonEvidenceConflict: "Look at the node on the head and on its machine. If it has no job, run 'hpcpool drain NODE --force'.",
	grow.ReasonDrainOverdue:     "Wait for the job, or end it with 'hpcpool drain NODE --force'. --drain-timeout sets a limit for all drains.",
	grow.ReasonKillUnconfirmed:  "Check the machine's Mesos agent. If the machine is gone for good, mark the agent as gone in Mesos.",
	grow.ReasonEntryStuck:       "Stop the node's services on the machine, and delete the node on the head.",

	grow.ReasonPausedOverLimit: "To let them go and still borrow nothing, run 'hpcpool pause POOL --only-borrowing'.",
	grow.ReasonLargestSize:     "Move a pool to a second controller, with a node group and a state of its own.",
	grow.ReasonLeaseShort:      "Mend what keeps pool POOL from getting more machines, or lower the lease's number of nodes.",
	grow.ReasonDeadlineAtRisk:  "Wait for the jobs in the way, end them on the head, or return a node at once with 'hpcpool drain NODE --force'.",
	grow.ReasonRecycleStopped:  "Mend the setup and run 'hpcpool reload', or keep the old nodes with 'hpcpool recycle POOL --cancel'.",
	grow.ReasonReclaim:         "'hpcpool reclaim list' shows the plan, and 'hpcpool reclaim cancel ID' ends it.",
	grow.ReasonReclaimed:       "Wait for the reclaim to end, or cancel it. 'hpcpool reclaim list' shows it.",
	grow.ReasonOverTotal:       "Raise --max-total-nodes, or this pool's --priority.",
	grow.ReasonPreempted:       "Raise --max-total-nodes, or this pool's --priority.",
	grow.ReasonMaxAge:          "--max-node-age sets how long a machine is held.",
	grow.ReasonLease:           "'hpcpool lease list' shows when the lease ends.",

	grow.ReasonIdle:             "--idle-timeout sets how long an idle node stays. --min-nodes and --spare-nodes keep some for good.",
	grow.ReasonUnhealthy:        "Check the node's services and its network. --heartbeat-timeout sets how long it may look dead.",
	grow.ReasonProvisionTimeout: "--provision-timeout sets how long a setup may take.",
	grow.ReasonDrainTimeout:     "--drain-timeout sets how long a job may hold up a drain; 'none' waits for ever.",
	grow.ReasonMinimum:          "Lower --min-nodes to let it go.",
	grow.ReasonSpare:            "Lower --spare-nodes to let it go.",

	noOffers:   "Check in Mesos that machines are free and that the pool's --role may have them. 'hpcpool doctor' lists the agents that would match.",
	hostFailed: "Mend the cause, and run 'hpcpool unquarantine HOST'.",
}

// kubernetesRemedies replace those that hold only for Mesos.
var kubernetesRemedies = map[heartbeat.Reason]string{
	grow.ReasonWrongOS:     "Set --os to the value of the machines' kubernetes.io/os label.",
	grow.ReasonWrongGroup:  "Give the machines a node_group label that equals the pool's --node-group.",
	grow.ReasonConstraint:  "Loosen --constraint, or the pod template's nodeSelector. 'hpcpool doctor' lists the machines that would match.",
	grow.ReasonBadHostName: "Register the machine under a name of letters, digits and hyphens that is not a number or an IP address.",
	grow.ReasonNotWhole: "Wait for other pods to leave those machines, or keep some free with a taint that the pool names in --tolerate. " +
		"DaemonSet and static pods may stay.",
	grow.ReasonMaintenance:       "The machine was cordoned or tainted, or its pod was deleted. To lend it again, run 'kubectl uncordon HOST' or remove the taint.",
	grow.ReasonMesosDisconnected: "Check the API server, --kubeconfig and the rights with 'hpcpool doctor'. The controller keeps trying, and jobs run on.",
	grow.ReasonKillUnconfirmed:   "Check the machine's kubelet. If the machine is gone for good, delete its Node in Kubernetes.",

	noOffers: "Check with 'kubectl get nodes' that there are machines to lend. 'hpcpool doctor' lists those that would match.",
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
func (v View) remedy(why heartbeat.Reason, about names) string {
	if why == grow.ReasonMesosDisconnected && v.standby() != "" {
		return askTheActiveOne
	}
	if p, err := FindPool(v.Status, about.pool); err == nil && why == grow.ReasonProbing {
		about.host, _, _ = strings.Cut(p.LastFailure, ": ")
	}
	if text, differs := kubernetesRemedies[why]; differs && v.Lender == lender.Kubernetes {
		return about.fill(text)
	}
	return about.fill(remedies[why])
}
