package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	defaultRefusal = 5 * time.Second
	longestRefusal = 365 * 24 * time.Hour
)

type offer struct {
	id        string
	framework *framework
	role      string
	agent     *agent
	resources bundle
	expiry    *world.Timer
}

// filter hides an agent from a role while no more than resources is free.
type filter struct {
	role      string
	resources bundle
	until     time.Time
}

// bidder is one role of a framework that wants offers.
type bidder struct {
	framework *framework
	role      string
}

func (m *Master) allocate() { m.allocateAmong(m.agents) }

func (m *Master) allocateAmong(agents []*agent) {
	bidders := m.bidders()
	made := map[*framework][]wireOffer{}
	for _, a := range agents {
		first := a.turn
		for i := range bidders {
			b := bidders[(first+i)%len(bidders)]
			if resources := b.share(a); resources != nil {
				a.turn = first + i + 1
				made[b.framework] = append(made[b.framework], m.makeOffer(b, a, resources))
			}
		}
	}
	for f, offers := range made {
		f.stream.send("OFFERS", member("offers", offers))
	}
	m.sendInverseOffers(agents)
}

func (m *Master) bidders() []bidder {
	var bidders []bidder
	for _, f := range m.frameworks {
		for _, role := range f.info.roles() {
			if f.stream != nil && !f.suppressed[role] {
				bidders = append(bidders, bidder{f, role})
			}
		}
	}
	return bidders
}

// share is what the bidder may be offered of the agent now, or nil.
func (b bidder) share(a *agent) bundle {
	f := b.framework
	if a.link != connected || !a.free.worthOffering() || a.total.total("gpus") > 0 && !f.info.can("GPU_RESOURCES") {
		return nil
	}
	usable := a.free.usableBy(b.role)
	hides := func(fl filter) bool { return fl.role == b.role && !fl.expired() && fl.resources.contains(usable) }
	if !usable.worthOffering() || slices.ContainsFunc(f.filters[a], hides) {
		return nil
	}
	return usable
}

func (fl filter) expired() bool { return !time.Now().Before(fl.until) }

func (m *Master) makeOffer(b bidder, a *agent, resources bundle) wireOffer {
	w := m.offerHeading(b.framework, a)
	o := &offer{id: w.ID.Value, framework: b.framework, role: b.role, agent: a, resources: resources}
	m.offers[o.id] = o
	a.offers = append(a.offers, o)
	a.free = a.free.minus(resources)
	m.counters.OffersSent++
	if m.config.OfferTimeout > 0 {
		o.expiry = m.world.After(m.config.OfferTimeout, func() { m.rescind(o) })
	}

	format := roleField
	if b.framework.info.can("RESERVATION_REFINEMENT") {
		format = reservationsList
	}
	if b.framework.info.can("MULTI_ROLE") {
		w.Allocation = &allocationInfo{b.role}
	}
	w.Hostname, w.Attributes, w.Resources = a.spec.Host, a.attributes, resources.wire(format, w.Allocation)
	return w
}

// offerHeading gives a new id and what offers and inverse offers have in common.
func (m *Master) offerHeading(f *framework, a *agent) wireOffer {
	m.nextOffer++
	at := m.config.AgentAddress
	return wireOffer{
		ID: id{fmt.Sprintf("%s-O%d", m.id, m.nextOffer-1)}, FrameworkID: id{f.id}, AgentID: id{a.id},
		URL:            agentURL{"http", address{a.spec.Host, at.Addr().String(), at.Port()}, "/slave(1)"},
		Unavailability: a.window,
	}
}

// release ends an offer and frees its resources.
func (m *Master) release(o *offer) {
	delete(m.offers, o.id)
	o.expiry.Stop()
	o.agent.offers = slices.DeleteFunc(o.agent.offers, func(other *offer) bool { return other == o })
	o.agent.free = o.agent.free.plus(o.resources)
}

func (m *Master) rescind(o *offer) {
	m.release(o)
	o.framework.stream.send("RESCIND", member("offer_id", id{o.id}))
}

func (m *Master) rescindAll(a *agent) {
	for len(a.offers) > 0 {
		m.rescind(a.offers[0])
	}
	m.rescindInverseOffers(a)
}

// voidOffers ends a framework's offers without telling it.
func (m *Master) voidOffers(f *framework) {
	for _, o := range m.offers {
		if o.framework == f {
			m.release(o)
		}
	}
	clear(f.inverse)
}

func (m *Master) decline(f *framework, c *declineCall) {
	for _, o := range m.offersOf(f, c.OfferIDs) {
		m.release(o)
		f.refuse(o.agent, filter{o.role, o.resources, c.Filters.until()})
	}
}

func (f *framework) refuse(a *agent, fl filter) {
	f.filters[a] = slices.DeleteFunc(append(f.filters[a], fl), filter.expired)
}

func (fs filters) until() time.Time {
	refusal := defaultRefusal
	if seconds := fs.RefuseSeconds; seconds != nil && *seconds >= 0 {
		refusal = time.Duration(min(float64(*seconds), longestRefusal.Seconds()) * float64(time.Second))
	}
	return time.Now().Add(refusal)
}

// ownRoles is the roles that a call means: all if it names none, and none if
// it names one that the framework lacks.
func (f *framework) ownRoles(c rolesCall) []string {
	own := f.info.roles()
	if len(c.Roles) == 0 {
		return own
	}
	if slices.ContainsFunc(c.Roles, func(role string) bool { return !slices.Contains(own, role) }) {
		return nil
	}
	return c.Roles
}

func (f *framework) suppress(c rolesCall) {
	for _, role := range f.ownRoles(c) {
		f.suppressed[role] = true
	}
}

func (m *Master) revive(f *framework, c rolesCall) {
	roles := f.ownRoles(c)
	if len(roles) == 0 {
		return
	}
	for _, role := range roles {
		delete(f.suppressed, role)
	}
	for a, list := range f.filters {
		f.filters[a] = slices.DeleteFunc(list, func(fl filter) bool { return slices.Contains(roles, fl.role) })
	}
	m.allocate()
}
