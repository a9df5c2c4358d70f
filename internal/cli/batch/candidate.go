package batch

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
)

// The reasons that only a batch has.
const (
	lacksCPUs    heartbeat.Reason = "lacks-cpus"
	lacksMemory  heartbeat.Reason = "lacks-memory"
	lacksGPUs    heartbeat.Reason = "lacks-gpus"
	machineLimit heartbeat.Reason = "machine-limit"
)

// candidate is all that is on offer of one machine.
type candidate struct {
	offers []framework.Offer
	slots  int // how many ranks it has room for
}

func (c *candidate) agentID() string { return c.offers[0].AgentID }

// machineName goes by the host, since one may have several agents, or a new one after a restart.
func machineName(host string) string { return strings.ToLower(host) }

func (c *candidate) machine() string { return machineName(c.offers[0].Host) }

func (c *candidate) offerIDs() []string {
	ids := make([]string, len(c.offers))
	for i, offer := range c.offers {
		ids[i] = offer.ID
	}
	return ids
}

// countSlots counts the candidate's slots, given those held in other candidates of its machine.
// If it has none, it says why, and for how long to refuse it.
func (m *offerMatcher) countSlots(c *candidate, held int) (slots int, why heartbeat.Reason, refuse time.Duration) {
	sum, share := mesos.Sum(c.offers), m.job.Share
	offer, total := mesos.Describe(sum, m.totalCPUs[sum.AgentID]), sum.Resources
	if why := m.pool.Mismatch(&offer); why != "" {
		return 0, why, longRefusal
	}
	limit := cmp.Or(m.job.PerMachine, math.MaxInt)
	if m.job.WholeNode {
		switch why := m.pool.Objection(&offer); {
		case why == grow.ReasonSizeUnknown:
			return 0, why, shortRefusal
		case why != "":
			return 0, why, usualRefusal
		case m.job.MPI == nil:
			limit = 1
		}
	}
	cpus, memory, gpus := fits(share.CPUs, total.CPUs), fits(share.MemoryMB, total.MemoryMB), fits(share.GPUs, total.GPUs)
	switch slots = min(cpus, memory, gpus, limit-held-m.onHost[c.machine()]); {
	case gpus == 0:
		return 0, lacksGPUs, usualRefusal
	case cpus == 0:
		return 0, lacksCPUs, usualRefusal
	case memory == 0:
		return 0, lacksMemory, usualRefusal
	case slots <= 0:
		// A rank that is to be tried again gives up its place.
		return 0, machineLimit, shortRefusal
	}
	return slots, "", 0
}

// fits counts in thousandths, as Mesos does, so that 0.1 goes into 0.3 three times.
func fits(each, offered float64) int {
	if each == 0 {
		return math.MaxInt
	}
	return int(min(math.Floor(math.Round(offered*1000)/math.Round(each*1000)), math.MaxInt32))
}
