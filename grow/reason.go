package grow

import (
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
)

type reason = heartbeat.Reason

// ReasonText is one item of the fixed list of reasons.
type ReasonText struct {
	Reason  heartbeat.Reason
	Meaning string
}

var reasons []ReasonText

// Reasons lists every reason that the core gives. Later releases may add to it.
func Reasons() []ReasonText { return slices.Clone(reasons) }

func define(name reason, meaning string) reason {
	reasons = append(reasons, ReasonText{name, meaning})
	return name
}

// Why a node is borrowed or brought back.
var (
	forDemand  = define("demand", "queued work needs more capacity")
	forMinimum = define("minimum", "the pool is below its minimum")
	forSpare   = define("spare", "the pool has fewer idle nodes than it keeps warm")
	adopted    = define("adopted", "Mesos runs a task of ours that was not in the saved state")
	joined     = define("joined", "the head shows the node online, healthy and in its groups")
)

// Why a node is drained.
var (
	idle             = define("idle", "the node had no job for the idle timeout")
	unhealthy        = define("unhealthy", "the node was in error, unapproved or missing for the heartbeat timeout")
	takenOffline     = define("taken-offline", "someone else took the node out of service, and it has no more work")
	leftGroup        = define("left-group", "the node is no longer in its pool's groups, and it has no more work")
	provisionTimeout = define("provision-timeout", "the node did not join within the provision timeout")
	resumeTimeout    = define("resume-timeout", "the node did not go back online within the heartbeat timeout")
	overLimit        = define("over-limit", "the pool is larger than its maximum")
	outgrown         = define("outgrown", "the pool is at its maximum, and other machines would meet more of its demand")
	poolRemoved      = define("pool-removed", "the node's pool is no longer configured")
	maintenance      = define("maintenance", "the machine has a maintenance window coming")
	operator         = define("operator", "an operator asked for it")
	teardown         = define("teardown", "everything is being given back")
	backInUse        = define("back-in-use", "a node that was being closed is in service again")
	taskCameBack     = define("task-came-back", "a task that was given up for lost is running again")
)

// Why a node is closed.
var (
	drained         = define("drained", "the head shows the node out of service with no job")
	neverJoined     = define("never-joined", "the node was never in service, so it can have no job")
	stuckDrain      = define("stuck-drain", "the node is stuck on its way online, where it takes no job, and the head reports it idle")
	drainTimeout    = define("drain-timeout", "the drain timeout passed; a job may have been ended")
	forced          = define("forced", "an operator chose not to wait for jobs")
	setupFailed     = define("setup-failed", "the setup command ended before the node joined")
	taskEnded       = define("task-ended", "Mesos reports that the task has ended")
	launchLost      = define("launch-lost", "the launch never reached the machine, through no fault of the host")
	leftover        = define("leftover", "the head still lists the host from an earlier life")
	returned        = define("returned", "the task has ended and the head no longer lists the node")
	taskUnreachable = define("task-unreachable", "Mesos cannot reach the machine; its task is ended if it comes back")
	entryStuck      = define("entry-stuck", "the head does not remove the node's entry")
)

// Why an offer is declined, or a pool does not grow.
var (
	notNeeded       = define("not-needed", "no pool needs the machine")
	wrongOS         = define("wrong-os", "the machine's os attribute does not match")
	wrongGroup      = define("wrong-group", "the machine's node_group attribute does not match")
	failsConstraint = define("constraint", "the machine fails one of the pool's constraints")
	tooSmall        = define("too-small", "the machine has fewer cores, less memory or fewer GPUs than the pool asks for")
	hasGPUs         = define("has-gpus", "the machine has GPUs, and the pool neither asks for nor allows them")
	badHostName     = define("bad-host-name", "the machine's name cannot be a node's name")
	notWhole        = define("not-whole", "only part of the machine is on offer")
	sizeUnknown     = define("size-unknown", "the machine has no cores attribute, and the operator API did not give its size")
	alreadyHeld     = define("already-held", "the machine's last task has not ended")
	cleaningUp      = define("cleaning-up", "the machine's last entry is being removed from the head")
	nameCollision   = define("name-collision", "another node has the same name on the head")
	nameUnchecked   = define("name-unchecked", "the head has not yet said whether the machine's name is free")
	quarantined     = define("quarantined", "the host failed setup and is resting")
	fitsNoJob       = define("fits-no-job", "no waiting job fits the machine's cores, memory and GPUs")
	notEnough       = define("not-enough", "the offers do not cover the whole demand, and growth is all or nothing")
	atMaximum       = define("at-maximum", "the pool has no room under its maximum nodes or cores")
	rampLimit       = define("provisioning-limit", "as many nodes are provisioning as the pool allows at once")
	paused          = define("paused", "an operator paused the pool")
	dryRun          = define("dry-run", "this is a dry run")
)

// Alerts and notices.
var (
	mesosDown        = define("mesos-disconnected", "there is no subscription to a Mesos master")
	subscribed       = define("subscribed", "a Mesos master accepted the subscription")
	demandUnknown    = define("demand-unknown", "the head's demand cannot be read, so nothing is borrowed or returned as idle")
	nodesUnknown     = define("nodes-unknown", "the nodes' status cannot be read, so their deadlines wait")
	changeFailed     = define("change-failed", "the head refused a change, or did not answer")
	stateUnsaved     = define("state-unsaved", "the state cannot be saved, so nothing is borrowed or killed")
	healthBrake      = define("health-brake", "so many nodes look dead at once that none is released for ill health")
	probing          = define("probing", "setup keeps failing across hosts, so the pool tries one at a time")
	busyMissing      = define("busy-node-missing", "the head no longer lists a node that may hold a job")
	evidenceConflict = define("evidence-conflict", "the head and Mesos do not agree that a leaving node has no job, so it is kept")
	drainOverdue     = define("drain-overdue", "a drain has outlasted the heartbeat timeout, and the node may hold a job")
	killUnconfirmed  = define("kill-unconfirmed", "Mesos has not confirmed the end of a task")
	strayTask        = define("stray-task", "Mesos runs a task of ours that cannot be adopted")
	toppedUp         = define("topped-up", "idle nodes did not satisfy the demand, so more are borrowed")
	nodesUnused      = define("nodes-unused", "the demand remains although nodes were kept idle for it")
	unservedDemand   = define("unserved-demand", "the head reports demand under a key that no pool serves")
	freshGrace       = define("fresh-grace", "deadlines were restarted after a time in which the nodes could not be watched")
	limitsChanged    = define("limits-changed", "a schedule window opened or closed")
	configChanged    = define("config-changed", "a new configuration took effect")
	resumed          = define("resumed", "a pause ended")
	quarantineLifted = define("quarantine-lifted", "an operator ended a host's quarantine")
)

// Reasons that other packages give or look for.
var (
	ReasonDiedBusy       = define("died-busy", "the node died while it had a job")
	ReasonNamesake       = define("namesake", "Mesos has another framework of this name, which may hold machines from a lost state")
	ReasonOrphanNodes    = define("orphan-nodes", "the head lists live borrowed nodes that no controller is known to own")
	ReasonMesosSlow      = define("mesos-slow", "the Mesos master answers so slowly that launches or kills wait")
	ReasonLogWriteFailed = define("log-write-failed", "the heartbeat log or the console could not be written")
	ReasonAddressUnsaved = define("address-unsaved", "the address or the token cannot be saved, so the commands may not find the controller")
	ReasonFileExposed    = define("file-exposed", "others can read a secret or change a file in use, so a reload or a restart would be refused")
	ReasonTokenRefused   = define("token-refused", "a request to the API came with a wrong token")
)

// Notices that the driver gives, so that one list has them all.
var _ = []reason{
	define("started", "the controller became active"),
	define("listening", "the page and the API are being served"),
	define("stopped", "the controller stopped, leaving its nodes and their jobs running"),
	define("standby", "the controller waits to become the active one"),
	define("deposed", "another controller is active, or may be, so this one stopped acting"),
	define("framework-removed", "Mesos has removed the framework and its tasks; a new one is registered"),
	define("namesakes-unknown", "a teardown could not ask Mesos for other frameworks of this name"),
	define("call-failed", "Mesos refused a call, or did not answer"),
	define("reload-refused", "the new configuration has errors, so the old one stays"),
	define("config-warning", "a setting is legal, but probably not what was meant"),
}
