package batch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/lender/mesos"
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
)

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
	slots := map[string]int{} // by machine
	for id, l := range m.held {
		if changed[id] == nil {
			slots[l.machine()] += l.slots
		}
	}
	for id, l := range changed {
		delete(m.refused, id)
		if why, refuse := m.appraise(l, slots[l.machine()]); why != "" {
			m.refused[id] = refusal{mesos.Sum(l.offers), why}
			declines[refuse] = append(declines[refuse], l.offerIDs()...)
			delete(m.held, id)
		} else {
			slots[l.machine()] += l.slots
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

// usedUp reports whether ranks wait while a machine is refused only for having had its share.
func (m *market) usedUp() bool {
	if m.wanted() == 0 || !m.subscribed() {
		return false
	}
	for _, refused := range m.refused {
		if refused.why == machineLimit {
			return true
		}
	}
	return false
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
