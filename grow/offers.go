package grow

import (
	"slices"
	"time"
)

// Offer is part or all of a machine, on offer to one role.
type Offer struct {
	ID      string
	AgentID string
	Host    string
	Role    string

	CPUs     float64
	MemoryMB float64
	GPUs     float64

	Attributes []Attribute
	// Maintenance is the machine's next window, if it has one.
	Maintenance *Window
}

// Attribute describes a machine. Numbers are written in their shortest form.
type Attribute struct{ Name, Value string }

// lot is all that is on offer of one machine, which can arrive in several offers.
type lot struct {
	Offer
	parts     []Offer
	name      string
	heldSince time.Time

	// The rest is worked out afresh in each round.
	machine
	// unfit says why no pool can take the lot now.
	unfit reason
	// awaited lots may become fit within moments, and are worth holding.
	awaited bool
	// doubtful lots are taken only if the others do not suffice.
	doubtful bool
	// chosen lots are launched, or wait for their names to be checked.
	chosen, taken bool
	holdUntil     time.Time
}

type lotKey struct{ agentID, role string }

// offerBook holds the offers that have not been answered, oldest first.
type offerBook struct {
	lots    []*lot
	byAgent map[lotKey]*lot
	byOffer map[string]*lot
	// promised offers belong to launches that wait for their rows to be saved.
	promised map[string]*node
}

func newOfferBook() offerBook {
	return offerBook{byAgent: map[lotKey]*lot{}, byOffer: map[string]*lot{}, promised: map[string]*node{}}
}

// Offered reports new offers.
func (c *Core) Offered(offers []Offer, now time.Time) {
	c.tick(now)
	book := &c.offers
	for i, offer := range offers {
		if book.byOffer[offer.ID] != nil {
			continue
		}
		c.role(offer.Role).offered = true
		key := lotKey{offer.AgentID, offer.Role}
		l := book.byAgent[key]
		if l == nil {
			l = &lot{parts: offers[i : i+1 : i+1], name: c.nodes.Name(offer.Host), heldSince: c.now}
			book.byAgent[key] = l
			book.lots = append(book.lots, l)
		} else {
			l.parts = append(l.parts, offer)
		}
		book.byOffer[offer.ID] = l
		l.sum()
	}
}

// Rescinded reports that an offer is void.
func (c *Core) Rescinded(offerID string, now time.Time) {
	c.tick(now)
	if n := c.offers.promised[offerID]; n != nil {
		c.withdraw(n, "its offer was rescinded")
	}
	if l := c.offers.byOffer[offerID]; l != nil {
		delete(c.offers.byOffer, offerID)
		l.parts = slices.DeleteFunc(slices.Clone(l.parts), func(o Offer) bool { return o.ID == offerID })
		if len(l.parts) > 0 {
			l.sum()
		} else {
			delete(c.offers.byAgent, lotKey{l.AgentID, l.Role})
		}
	}
}

func (l *lot) sum() {
	l.Offer = l.parts[len(l.parts)-1]
	for _, part := range l.parts[:len(l.parts)-1] {
		l.CPUs += part.CPUs
		l.MemoryMB += part.MemoryMB
		l.GPUs += part.GPUs
	}
}

// settle takes an answered lot out of the book, and returns its offers' ids.
func (b *offerBook) settle(l *lot) []string {
	ids := make([]string, len(l.parts))
	for i, part := range l.parts {
		ids[i] = part.ID
		delete(b.byOffer, part.ID)
	}
	delete(b.byAgent, lotKey{l.AgentID, l.Role})
	l.parts = nil
	return ids
}

func (b *offerBook) unpromise(offerIDs []string) {
	for _, id := range offerIDs {
		delete(b.promised, id)
	}
}

func (b *offerBook) compact() {
	b.lots = slices.DeleteFunc(b.lots, func(l *lot) bool { return len(l.parts) == 0 })
}
