package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/hpcpool/hpcpool/hpcclient"
)

type nodeRecord struct {
	Name string `json:"name"`
	// State has the flags too, except in v0.0.38.
	State     words   `json:"state"`
	Flags     words   `json:"state_flags"`
	AllocCPUs *number `json:"alloc_cpus"`
	// LastBusy is set by the end of any job, and by a suspension that leaves the node idle.
	LastBusy number `json:"last_busy"`
	Reason   string `json:"reason"`
	ReasonAt number `json:"reason_changed_at"`

	Features       words `json:"features"`
	ActiveFeatures words `json:"active_features"`

	CPUs           number `json:"cpus"`
	Sockets        number `json:"sockets"`
	CoresPerSocket number `json:"cores"`
	// EffectiveCPUs leaves out those kept for the system. v0.0.38 has neither it nor SystemMemory.
	EffectiveCPUs number `json:"effective_cpus"`
	Memory        number `json:"real_memory"`
	SystemMemory  number `json:"specialized_memory"`
	Resources     string `json:"gres"`
}

func (n nodeRecord) admit() (bool, error) {
	if n.Name == "" || len(n.State) == 0 {
		return false, errors.New("has no name or no state")
	}
	return true, nil
}

func (n nodeRecord) is(anyOf ...string) bool { return n.State.has(anyOf...) || n.Flags.has(anyOf...) }

func (n nodeRecord) drained() bool { return n.is("DRAIN") }

func (n nodeRecord) failed() bool {
	return n.is("DOWN", "NOT_RESPONDING", "INVALID_REG", "FAIL", "ERROR")
}

func (n nodeRecord) activity() hpcclient.Activity {
	switch {
	case n.is("ALLOCATED", "MIXED", "COMPLETING") || n.AllocCPUs != nil && *n.AllocCPUs > 0:
		return hpcclient.Busy
	case n.is("IDLE", "DOWN"):
		return hpcclient.Idle
	}
	return ""
}

// allocatedToNothing is how Slurm 22.05 shows a dynamic node for good, once a job
// that ran there during `scontrol reconfigure` has ended.
func (n nodeRecord) allocatedToNothing() bool {
	return n.is("ALLOCATED") && !n.is("COMPLETING") && n.AllocCPUs != nil && *n.AllocCPUs == 0
}

// changedAt is the later of its last job's end and its drain, or 0 if that is not known.
func (n nodeRecord) changedAt() number { return lastOf(n.LastBusy, max(n.LastBusy, n.ReasonAt)) }

// quietSince is the time from which no job has run on a node that looks idle. A
// start leaves no time in the record, so if that is allocated only a drain rules one out.
func (n nodeRecord) quietSince() number {
	if n.allocatedToNothing() {
		return n.changedAt()
	}
	return n.LastBusy
}

func (n nodeRecord) size() hpcclient.Size {
	return hpcclient.Size{
		Cores: cmp.Or(n.EffectiveCPUs, n.CPUs).count(), MemoryMB: max(0, n.Memory.count()-n.SystemMemory.count()), GPUs: nodeGPUs(n.Resources),
		// Slurm gives no two jobs threads of one core.
		CoreUnit: n.CPUs.count() / max(product(n.Sockets.count(), n.CoresPerSocket.count()), 1),
	}
}

var (
	// passingReason is of a node that Slurm sets down for its silence, and brings back by itself.
	passingReason = regexp.MustCompile(`^(Not responding|Node unexpectedly rebooted( boot_time.*)?)$`)
	// faultReason has those with which Slurm itself drains a node. The record names root for them, as it may for a person.
	faultReason = regexp.MustCompile(`^(` + strings.Join([]string{
		"Prolog error", "Epilog error", "Prolog/Epilog failure", "Job env setup error", "Kill task failed", "batch job complete failure",
		"Duplicate jobid", "SlurmdSpoolDir is full", "Bad core count", `switch_g_\w+ failed`, "Low (RealMemory|CPUs|TmpDisk)",
		`gres/\S+ count (too low|reported lower than configured)`, "Reboot ASAP", "reboot (requested|issued|timed out)",
	}, "|") + `)( \(.*\))?$`)
)

// othersReasons returns why Slurm, or else an administrator, has drained the node.
// A reason outlasts a resume for a moment, and then counts for nothing. A node that is only down is dead.
func (n nodeRecord) othersReasons() (fault, byAdministrator string) {
	if n.is("INVALID_REG") {
		return fmt.Sprintf("it has less than it declared (%s): correct the setup's CPUs, memory or GPUs, or gres.conf", quote(n.Reason)), ""
	}
	if !n.is("DRAIN", "FAIL") {
		return "", ""
	}
	// Newer releases add Slurm's own reason to the one that is there.
	for reason := range strings.SplitSeq(n.Reason, " : ") {
		switch {
		case reason == "" || reason == drain.reason || reason == setDown.reason || passingReason.MatchString(reason):
		case !faultReason.MatchString(reason):
			return "", quote(reason)
		default:
			fault = quote(reason)
		}
	}
	return fault, ""
}
