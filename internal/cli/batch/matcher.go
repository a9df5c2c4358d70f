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

// offerMatcher asks for offers while ranks wait, judges them, and answers each.
type offerMatcher struct {
	*run
	pool    grow.Pool
	asking  bool
	held    map[string]*candidate // by agent id; those that the plan has kept
	refused map[string]refusal

	totalCPUs  map[string]float64 // by agent id
	sizesAsked time.Time
	sizesErr   error

	waitingSince time.Time
	explainedAt  time.Time
	explanation  string
	lastHeld     int // the slots that were held when gathering last ran out of time
}

func newOfferMatcher(r *run) offerMatcher {
	pool := r.job.Machines
	pool.AllowGPUs = true
	return offerMatcher{run: r, pool: pool, held: map[string]*candidate{}, refused: map[string]refusal{}}
}

func (m *offerMatcher) wanted() int {
	if m.stopping() || m.draining >= maxDraining {
		return 0
	}
	return m.plan.wanted()
}

// reset follows the start or end of a subscription, which voids and suppresses offers.
func (m *offerMatcher) reset() {
	m.asking = false
	clear(m.held)
}

// adjust revives or suppresses offers.
func (m *offerMatcher) adjust() {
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

func (m *offerMatcher) offered(offers []framework.Offer) {
	changed := map[string]*candidate{}
	for _, offer := range offers {
		c := cmp.Or(m.held[offer.AgentID], &candidate{})
		c.offers = append(c.offers, offer)
		m.held[offer.AgentID], changed[offer.AgentID] = c, c
	}
	declines := map[time.Duration][]string{}
	decline := func(c *candidate, refuse time.Duration) {
		declines[refuse] = append(declines[refuse], c.offerIDs()...)
		delete(m.held, c.agentID())
	}
	slots := map[string]int{} // by machine
	for id, c := range m.held {
		if changed[id] == nil {
			slots[c.machine()] += c.slots
		}
	}
	for id, c := range changed {
		count, why, refuse := m.countSlots(c, slots[c.machine()])
		c.slots = count
		slots[c.machine()] += count
		delete(m.refused, id)
		if why != "" {
			m.refused[id] = refusal{mesos.Sum(c.offers), why}
			decline(c, refuse)
		}
		if why == grow.ReasonSizeUnknown {
			m.askSizes()
		}
	}
	unused := slices.SortedFunc(maps.Values(m.held), func(a, b *candidate) int { return cmp.Compare(a.offers[0].Host, b.offers[0].Host) })
	if m.wanted() > 0 {
		unused = m.plan.place(unused)
	}
	for _, c := range unused {
		decline(c, usualRefusal)
	}
	for refuse, ids := range declines {
		m.scheduler.Decline(ids, refuse)
	}
}

// launched notes a launch, which spends the machine's offers.
func (m *offerMatcher) launched(agentID string) {
	delete(m.held, agentID)
	m.waitingSince, m.lastHeld = time.Now(), 0
}

// rescinded gives back the rest of the offer's candidate too, which then returns as one offer.
func (m *offerMatcher) rescinded(offerID string) {
	for id, c := range m.held {
		if ids := c.offerIDs(); slices.Contains(ids, offerID) {
			m.scheduler.Decline(ids, 0)
			delete(m.held, id)
		}
	}
}

// release declines all that is held.
func (m *offerMatcher) release(refuse time.Duration) {
	var ids []string
	for _, c := range m.held {
		ids = append(ids, c.offerIDs()...)
	}
	clear(m.held)
	m.scheduler.Decline(ids, refuse)
}

// exhausted reports whether ranks wait while a machine is refused only for having had its share.
func (m *offerMatcher) exhausted() bool {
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

func (m *offerMatcher) heldSlots() (slots int) {
	for _, c := range m.held {
		slots += c.slots
	}
	return slots
}

// askSizes learns how large the machines are that have no cores attribute.
func (m *offerMatcher) askSizes() {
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
		m.post(func() {
			if m.sizesErr = err; err == nil {
				m.totalCPUs = totals
			}
		})
	}()
}
