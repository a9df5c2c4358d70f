package batch

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

const (
	sizeUnknown heartbeat.Reason = "size-unknown"
	// The reasons that only a batch has.
	lacksCPUs    heartbeat.Reason = "lacks-cpus"
	lacksMemory  heartbeat.Reason = "lacks-memory"
	lacksGPUs    heartbeat.Reason = "lacks-gpus"
	machineLimit heartbeat.Reason = "machine-limit"
)

// lot is all that is on offer of one machine.
type lot struct {
	offers []framework.Offer
	slots  int // how many ranks it has room for
}

func (l *lot) agentID() string { return l.offers[0].AgentID }

// machineName goes by the host, since one may have several agents, or a new one after a restart.
func machineName(host string) string { return strings.ToLower(host) }

func (l *lot) machine() string { return machineName(l.offers[0].Host) }

func (l *lot) offerIDs() []string {
	ids := make([]string, len(l.offers))
	for i, offer := range l.offers {
		ids[i] = offer.ID
	}
	return ids
}

// appraise counts the lot's slots, given those held in other lots of its machine.
// If it has none, it says why, and for how long to refuse it.
func (m *market) appraise(l *lot, held int) (why heartbeat.Reason, refuse time.Duration) {
	sum, share := mesos.Sum(l.offers), m.job.Share
	offer, total := mesos.Describe(sum, m.totalCPUs[sum.AgentID]), sum.Resources
	if why := m.pool.Mismatch(&offer); why != "" {
		return why, longRefusal
	}
	limit := cmp.Or(m.job.PerMachine, math.MaxInt)
	if m.job.WholeNode {
		switch why := m.pool.Objection(&offer); {
		case why == sizeUnknown:
			m.askSizes()
			return why, shortRefusal
		case why != "":
			return why, usualRefusal
		case m.job.MPI == nil:
			limit = 1
		}
	}
	cpus, memory, gpus := fits(share.CPUs, total.CPUs), fits(share.MemoryMB, total.MemoryMB), fits(share.GPUs, total.GPUs)
	switch l.slots = min(cpus, memory, gpus, limit-held-m.onHost[l.machine()]); {
	case gpus == 0:
		return lacksGPUs, usualRefusal
	case cpus == 0:
		return lacksCPUs, usualRefusal
	case memory == 0:
		return lacksMemory, usualRefusal
	case l.slots <= 0:
		// A rank that is to be tried again gives up its place.
		return machineLimit, shortRefusal
	}
	return "", 0
}

// fits counts in thousandths, as Mesos does, so that 0.1 goes into 0.3 three times.
func fits(each, offered float64) int {
	if each == 0 {
		return math.MaxInt
	}
	return int(min(math.Floor(math.Round(offered*1000)/math.Round(each*1000)), math.MaxInt32))
}
