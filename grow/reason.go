package grow

import (
	"slices"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// ReasonText is one item of the fixed list of reasons.
type ReasonText struct {
	Reason  heartbeat.Reason
	Meaning string
}

var reasons []ReasonText

// Reasons lists every reason that the core gives. Later releases may add to it.
func Reasons() []ReasonText { return slices.Clone(reasons) }

func define(name heartbeat.Reason, meaning string) heartbeat.Reason {
	reasons = append(reasons, ReasonText{name, meaning})
	return name
}

// Why a node is borrowed or brought back.
var (
	ReasonDemand    = define("demand", "queued work needs more capacity")
	ReasonMinimum   = define("minimum", "the pool is below its minimum")
	ReasonSpare     = define("spare", "the pool has fewer idle nodes than it keeps warm")
	ReasonLease     = define("lease", "a lease needs the node")
	ReasonUpcoming  = define("upcoming", "a job that cannot start yet is about to need the node")
	ReasonRecycle   = define("recycle", "the pool's nodes are being replaced")
	ReasonReprieved = define("reprieved", "other nodes leave in its place, or none has to any more")
	ReasonAdopted   = define("adopted", "the lender runs a task of ours that was not in the saved state")
	ReasonJoined    = define("joined", "the head shows the node online, healthy and in its groups")
)

// Why a node is drained.
var (
	ReasonIdle             = define("idle", "the node had no job for the idle timeout")
	ReasonUnhealthy        = define("unhealthy", "the node was in error, unapproved or missing for the heartbeat timeout")
	ReasonTakenOffline     = define("taken-offline", "someone else took the node out of service, and it has no more work")
	ReasonFaulty           = define("faulty", "the head took the node out of service for a fault")
	ReasonLeftGroup        = define("left-group", "the node is no longer in its pool's groups, and it has no more work")
	ReasonProvisionTimeout = define("provision-timeout", "the node did not join within the provision timeout")
	ReasonResumeTimeout    = define("resume-timeout", "the node did not go back online within the heartbeat timeout")
	ReasonOverLimit        = define("over-limit", "the pool is larger than its maximum")
	ReasonOverTotal        = define("over-total", "all pools together are larger than their maximum")
	ReasonPreempted        = define("preempted", "a pool of higher priority needs the machine or its room for a lease or its minimum")
	ReasonReclaim          = define("reclaim", "an operator asked for machines back by a deadline")
	ReasonMaxAge           = define("max-age", "the node is nearing its maximum age")
	ReasonOutgrown         = define("outgrown", "the pool is at its maximum, and other machines would meet more of its demand")
	ReasonPoolRemoved      = define("pool-removed", "the node's pool is no longer configured")
	ReasonMaintenance      = define("maintenance", "the lender wants the machine back, now or for a maintenance window")
	ReasonOperator         = define("operator", "an operator asked for it")
	ReasonTeardown         = define("teardown", "everything is being given back")
	ReasonBackInUse        = define("back-in-use", "a node that was being closed is in service again")
	ReasonTaskCameBack     = define("task-came-back", "a task that was given up for lost is running again")
)

// Why a node is closed.
var (
	ReasonDrained         = define("drained", "the head shows the node out of service with no job")
	ReasonNeverJoined     = define("never-joined", "the node was never in service, so it can have no job")
	ReasonStuckDrain      = define("stuck-drain", "the node is stuck on its way online, where it takes no job, and the head reports it idle")
	ReasonDrainTimeout    = define("drain-timeout", "the drain timeout passed; a job may have been ended")
	ReasonForced          = define("forced", "an operator chose not to wait for jobs")
	ReasonSetupFailed     = define("setup-failed", "the setup command ended before the node joined")
	ReasonTaskEnded       = define("task-ended", "the lender reports that the task has ended")
	ReasonLaunchLost      = define("launch-lost", "the launch never reached the machine")
	ReasonLeftover        = define("leftover", "the head still lists the host from an earlier life")
	ReasonReturned        = define("returned", "the task has ended and the head no longer lists the node")
	ReasonEntryKept       = define("entry-kept", "the node's entry stays on the head, since an administrator has drained or reserved it, or a job names it")
	ReasonTaskUnreachable = define("task-unreachable", "the lender cannot reach the machine, which may still be at work")
	ReasonEntryStuck      = define("entry-stuck", "the head does not remove the node's entry")
)

// What a node in service is doing.
var (
	ReasonBusy     = define("busy", "the head shows a job on the node")
	ReasonReserved = define("reserved", "the node is in a reservation on the head")
	ReasonNoJob    = define("no-job", "the head shows no job on the node")
)

// Why an offer is declined, or a pool does not grow.
var (
	ReasonNotNeeded         = define("not-needed", "no pool needs the machine")
	ReasonWrongOS           = define("wrong-os", "the machine's os attribute does not match")
	ReasonWrongGroup        = define("wrong-group", "the machine's node_group attribute does not match")
	ReasonConstraint        = define("constraint", "the machine fails one of the pool's constraints")
	ReasonTooSmall          = define("too-small", "the machine has fewer cores, less memory or fewer GPUs than the pool asks for")
	ReasonHasGPUs           = define("has-gpus", "the machine has GPUs, and the pool neither asks for nor allows them")
	ReasonBadHostName       = define("bad-host-name", "the machine's name cannot be a node's name")
	ReasonNotWhole          = define("not-whole", "only part of the machine is on offer")
	ReasonTainted           = define("tainted", "the machine has a taint that the pool does not tolerate")
	ReasonUnschedulable     = define("unschedulable", "the machine is cordoned, not ready, or being removed")
	ReasonLaunchRefused     = define("launch-refused", "the lender does not start the pool's tasks, whatever the machine")
	ReasonSizeUnknown       = define("size-unknown", "the machine has no cores attribute, and the operator API did not give its size")
	ReasonAlreadyHeld       = define("already-held", "the machine's last task has not ended")
	ReasonCleaningUp        = define("cleaning-up", "the machine's last entry is being removed from the head")
	ReasonNameCollision     = define("name-collision", "another node has the same name on the head")
	ReasonNameUnchecked     = define("name-unchecked", "the head has not yet said whether the machine's name is free")
	ReasonReclaimed         = define("reclaimed", "a reclaim names the host")
	ReasonQuarantined       = define("quarantined", "the host is resting, after a failure or because an operator asked for it")
	ReasonFitsNoJob         = define("fits-no-job", "no waiting job fits the machine's cores, memory and GPUs, or those that do exclude it")
	ReasonNotEnough         = define("not-enough", "the offers do not cover the whole demand, and growth is all or nothing")
	ReasonAtMaximum         = define("at-maximum", "the pool has no room under its maximum nodes or cores")
	ReasonProvisioningLimit = define("provisioning-limit", "as many nodes are provisioning as the pool allows at once")
	ReasonPaused            = define("paused", "an operator paused the pool")
	ReasonDryRun            = define("dry-run", "this is a dry run")
)

// Alerts and notices.
var (
	ReasonMesosDisconnected = define("mesos-disconnected", "there is no subscription to the lender")
	ReasonSubscribed        = define("subscribed", "the lender accepted the subscription")
	ReasonDemandUnknown     = define("demand-unknown", "the head's demand cannot be read, so nothing is borrowed or returned as idle")
	ReasonNodesUnknown      = define("nodes-unknown", "the nodes' status cannot be read, so their deadlines wait")
	ReasonChangeFailed      = define("change-failed", "the head refused a change, or did not answer")
	ReasonStateUnsaved      = define("state-unsaved", "the state cannot be saved, so nothing is borrowed or killed")
	ReasonHealthBrake       = define("health-brake", "so many nodes look dead at once that none is released for ill health")
	ReasonProbing           = define("probing", "setup keeps failing across hosts, so the pool tries one at a time")
	ReasonBusyNodeMissing   = define("busy-node-missing", "the head no longer lists a node that may hold a job")
	ReasonEvidenceConflict  = define("evidence-conflict", "the head and the lender do not agree that a leaving node has no job, so it is kept")
	ReasonDrainOverdue      = define("drain-overdue", "a drain has not taken effect, or a job holds up one that the lender or the drain timeout waits for")
	ReasonDeadlineAtRisk    = define("deadline-at-risk", "jobs may keep machines past the time at which they are due back")
	ReasonLargestSize       = define("largest-size", "the pools lack machines, and hold as many as one controller supports")
	ReasonBelowMinimum      = define("below-minimum", "the pool gets too few machines for its minimum")
	ReasonPausedOverLimit   = define("paused-over-limit", "the pool holds more than it may, and its pause keeps nodes from leaving")
	ReasonLeaseShort        = define("lease-short", "a lease has fewer nodes ready than it should")
	ReasonRecycleStopped    = define("recycle-stopped", "new nodes fail, so no more old ones are drained")
	ReasonKillUnconfirmed   = define("kill-unconfirmed", "the lender has not confirmed the end of a task")
	ReasonStrayTask         = define("stray-task", "the lender runs a task of ours that cannot be adopted")
	ReasonToppedUp          = define("topped-up", "idle nodes did not satisfy the demand, so more are borrowed")
	ReasonNodesUnused       = define("nodes-unused", "the demand remains although nodes were kept idle for it")
	ReasonUnservedDemand    = define("unserved-demand", "the head reports demand under a key that no pool serves")
	ReasonFreshGrace        = define("fresh-grace", "deadlines were restarted after a time in which the nodes could not be watched")
	ReasonLimitsChanged     = define("limits-changed", "a schedule window opened or closed")
	ReasonConfigChanged     = define("config-changed", "a new configuration took effect")
	ReasonSetupOutput       = define("setup-output", "the lender was asked for the end of a failed setup's output")
	ReasonLeaseChanged      = define("lease-changed", "a lease was made, changed or begun")
	ReasonLeaseEnded        = define("lease-ended", "a lease has ended, for a node or for all its nodes")
	ReasonReclaimMet        = define("reclaim-met", "the machines of a reclaim are all back")
	ReasonReclaimEnded      = define("reclaim-ended", "a reclaim has ended, so its machines may be borrowed again")
	ReasonRecycleEnded      = define("recycle-ended", "a recycle has ended")
	ReasonResumed           = define("resumed", "a pause ended")
	ReasonQuarantineLifted  = define("quarantine-lifted", "an operator ended a host's quarantine")
)

// Further alerts and notices, most of which the driver gives.
var (
	ReasonDiedBusy       = define("died-busy", "the node died while it had a job")
	ReasonNamesake       = define("namesake", "Mesos has another framework of this name, which may hold machines from a lost state")
	ReasonOrphanNodes    = define("orphan-nodes", "the head lists live borrowed nodes that no controller is known to own")
	ReasonMesosSlow      = define("mesos-slow", "the Mesos master answers so slowly that launches or kills wait")
	ReasonLogWriteFailed = define("log-write-failed", "the heartbeat log or the console could not be written")
	ReasonAddressUnsaved = define("address-unsaved", "the address or the token cannot be saved, so the commands may not find the controller")
	ReasonFileExposed    = define("file-exposed", "others can read a secret or change a file in use, so a reload or a restart would be refused")
	ReasonTokenRefused   = define("token-refused", "a request to the API came with a wrong token")
	ReasonChangeAccepted = define("change-accepted", "a change was made through the API")
)

// Notices that the driver gives, so that one list has them all.
var (
	ReasonStarted          = define("started", "the controller became active")
	ReasonListening        = define("listening", "the page and the API are being served")
	ReasonStopped          = define("stopped", "the controller stopped, leaving its nodes and their jobs running")
	ReasonStandby          = define("standby", "the controller waits to become the active one")
	ReasonDeposed          = define("deposed", "another controller is active, or may be, so this one stopped acting")
	ReasonFrameworkRemoved = define("framework-removed", "Mesos has removed the framework and its tasks; a new one is registered")
	ReasonNamesakesUnknown = define("namesakes-unknown", "a teardown could not ask Mesos for other frameworks of this name")
	ReasonCallFailed       = define("call-failed", "the lender refused a call, or did not answer")
	ReasonReloadRefused    = define("reload-refused", "the new configuration has errors, so the old one stays")
	ReasonConfigWarning    = define("config-warning", "a setting is legal, but probably not what was meant")
)
