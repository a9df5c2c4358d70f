package batch

import (
	"cmp"
	"math"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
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

func (l *lot) offerIDs() []string {
	ids := make([]string, len(l.offers))
	for i, offer := range l.offers {
		ids[i] = offer.ID
	}
	return ids
}

func (l *lot) total() grow.Offer {
	total := controller.CoreOffer(l.offers[0])
	for _, offer := range l.offers[1:] {
		total.CPUs += offer.Resources.CPUs
		total.MemoryMB += offer.Resources.MemoryMB
		total.GPUs += offer.Resources.GPUs
	}
	return total
}

// appraise counts the lot's slots. If it has none, it says why, and for how long to refuse it.
func (m *market) appraise(l *lot) (why heartbeat.Reason, refuse time.Duration) {
	total, share := l.total(), m.job.Share
	if why := m.pool.Mismatch(&total); why != "" {
		return why, longRefusal
	}
	limit := cmp.Or(m.job.PerMachine, math.MaxInt)
	if m.job.WholeNode {
		switch why := m.pool.Objection(&total, m.totalCPUs[total.AgentID]); {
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
	switch l.slots = min(cpus, memory, gpus, limit-m.onAgent[total.AgentID]); {
	case gpus == 0:
		return lacksGPUs, usualRefusal
	case cpus == 0:
		return lacksCPUs, usualRefusal
	case memory == 0:
		return lacksMemory, usualRefusal
	case l.slots <= 0:
		// The offer of a task's resources can come before the news of its end.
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
