package batch

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/controller"
)

const (
	// A refusal hides only as much as was declined, so a machine that frees up is
	// offered at once. These are for what can change without that.
	shortRefusal = time.Second
	usualRefusal = 5 * time.Second
	longRefusal  = time.Hour

	// maxDraining stops launches from outrunning a slow reader of the output.
	maxDraining = 1000
	// sizesInterval is the least time between two readings of the agents' sizes.
	sizesInterval = 10 * time.Second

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

// market asks for offers while ranks wait, judges them, and answers each.
type market struct {
	*run
	pool    grow.Pool
	asking  bool
	held    map[string]*lot // by agent id; those that the plan has kept
	refused map[string]refusal

	totalCPUs  map[string]float64 // by agent id
	sizesAsked time.Time
	sizesErr   error

	waitingSince time.Time
	explainedAt  time.Time
	explanation  string
	lastHeld     int // the slots that were held when gathering last ran out of time
}

// refusal is why a machine's last offer was of no use.
type refusal struct {
	host string
	why  heartbeat.Reason
}

func newMarket(r *run) market {
	pool := r.job.Machines
	pool.AllowGPUs = true
	return market{run: r, pool: pool, held: map[string]*lot{}, refused: map[string]refusal{}}
}

func (m *market) wanted() int {
	if m.stopping() || m.draining >= maxDraining {
		return 0
	}
	return m.plan.wanted()
}

// reset follows the start or end of a subscription, which voids and suppresses offers.
func (m *market) reset() {
	m.asking = false
	clear(m.held)
}

// adjust revives or suppresses offers.
func (m *market) adjust() {
	switch want := m.wanted() > 0; {
	case !m.subscribed() || want == m.asking:
	case want:
		m.asking, m.waitingSince = true, time.Now()
		m.scheduler.Revive(nil)
	default:
		m.asking = false
		m.scheduler.Suppress(nil)
		m.release(0)
	}
}

func (m *market) offered(offers []framework.Offer) {
	changed := map[string]*lot{}
	for _, offer := range offers {
		l := cmp.Or(m.held[offer.AgentID], &lot{})
		l.offers = append(l.offers, offer)
		m.held[offer.AgentID], changed[offer.AgentID] = l, l
	}
	declines := map[time.Duration][]string{}
	for id, l := range changed {
		delete(m.refused, id)
		if why, refuse := m.appraise(l); why != "" {
			m.refused[id] = refusal{l.offers[0].Host, why}
			declines[refuse] = append(declines[refuse], l.offerIDs()...)
			delete(m.held, id)
		}
	}
	unused := slices.SortedFunc(maps.Values(m.held), func(a, b *lot) int { return cmp.Compare(a.offers[0].Host, b.offers[0].Host) })
	if m.wanted() > 0 {
		unused = m.plan.place(unused)
	}
	for _, l := range unused {
		declines[usualRefusal] = append(declines[usualRefusal], l.offerIDs()...)
		delete(m.held, l.agentID())
	}
	for refuse, ids := range declines {
		m.scheduler.Decline(ids, refuse)
	}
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

// served notes a launch, which spends the machine's offers.
func (m *market) served(agentID string) {
	delete(m.held, agentID)
	m.waitingSince, m.lastHeld = time.Now(), 0
}

// rescinded gives back the rest of the offer's lot too, which then returns as one offer.
func (m *market) rescinded(offerID string) {
	for id, l := range m.held {
		if ids := l.offerIDs(); slices.Contains(ids, offerID) {
			m.scheduler.Decline(ids, 0)
			delete(m.held, id)
		}
	}
}

// release declines all that is held.
func (m *market) release(refuse time.Duration) {
	var ids []string
	for _, l := range m.held {
		ids = append(ids, l.offerIDs()...)
	}
	clear(m.held)
	m.scheduler.Decline(ids, refuse)
}

func (m *market) heldSlots() (slots int) {
	for _, l := range m.held {
		slots += l.slots
	}
	return slots
}

// askSizes learns how large the machines are that have no cores attribute.
func (m *market) askSizes() {
	if time.Since(m.sizesAsked) < sizesInterval {
		return
	}
	m.sizesAsked = time.Now()
	go func() {
		agents, err := m.scheduler.Agents(m.ctx)
		totals := map[string]float64{}
		for _, agent := range agents {
			totals[agent.ID] = agent.Total.CPUs
		}
		m.tell(func() {
			if m.sizesErr = err; err == nil {
				m.totalCPUs = totals
			}
		})
	}()
}
