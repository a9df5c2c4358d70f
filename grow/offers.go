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
	// Offer is the sum of the parts.
	*Offer
	parts     []Offer
	name      string
	heldSince time.Time
	// launch is the node that the lot went to. Its offers stay ours until its row is saved.
	launch *node

	// The rest is worked out afresh in each round.
	machine
	// row and check are what is known under the machine's name, if anything.
	row   *node
	check *nameCheck
	// unfit says why no pool can take the lot now.
	unfit reason
	// awaited lots may become fit within moments, and are worth holding.
	awaited bool
	// doubtful lots are taken only if the others do not suffice.
	doubtful, hasFailed bool
	// chosen lots are launched, or wait for their names to be checked.
	chosen, taken bool
	holdUntil     time.Time
}

// offerBook holds the offers that have not been answered, oldest first.
type offerBook struct {
	lots []*lot
	// promised lots belong to launches that have not gone out.
	promised []*lot
	// byAgent may have lots that were answered since. byOffer is built for a rescind, which is rare.
	byAgent map[string]*lot
	byOffer map[string]*lot
}

// Offered reports new offers. The core keeps the slice.
func (c *Core) Offered(offers []Offer, now time.Time) {
	c.tick(now)
	book := &c.offers
	if book.byOffer = nil; len(book.lots) == 0 {
		book.byAgent = make(map[string]*lot, len(offers))
	}
	book.lots = slices.Grow(book.lots, len(offers))
	fresh := make([]lot, len(offers))
	for i := range offers {
		offer := &offers[i]
		if i == 0 || offer.Role != offers[i-1].Role {
			c.role(offer.Role).offered = true
		}
		if l := book.byAgent[offer.AgentID]; l != nil && l.isOpen() && l.Role == offer.Role {
			l.parts = append(l.parts, *offer)
			l.sum()
			continue
		}
		fresh[i] = lot{Offer: offer, parts: offers[i : i+1 : i+1], name: c.nodes.Name(offer.Host), heldSince: c.now}
		book.byAgent[offer.AgentID] = &fresh[i]
		book.lots = append(book.lots, &fresh[i])
	}
}

// Rescinded reports that an offer is void.
func (c *Core) Rescinded(offerID string, now time.Time) {
	c.tick(now)
	switch l := c.offers.find(offerID); {
	case l == nil:
	case l.launch == nil:
		if l.parts = slices.DeleteFunc(slices.Clone(l.parts), func(o Offer) bool { return o.ID == offerID }); l.isOpen() {
			l.sum()
		}
	case l.launch.Notes.task.unsent:
		c.withdraw(l.launch, "its offer was rescinded")
	}
}

func (b *offerBook) find(offerID string) *lot {
	if b.byOffer == nil {
		b.byOffer = map[string]*lot{}
		for _, l := range slices.Concat(b.lots, b.promised) {
			for _, part := range l.parts {
				b.byOffer[part.ID] = l
			}
		}
	}
	return b.byOffer[offerID]
}

func (l *lot) isOpen() bool { return len(l.parts) > 0 && l.launch == nil }

func (l *lot) sum() {
	sum := l.parts[len(l.parts)-1]
	for _, part := range l.parts[:len(l.parts)-1] {
		sum.CPUs += part.CPUs
		sum.MemoryMB += part.MemoryMB
		sum.GPUs += part.GPUs
	}
	l.Offer = &sum
}

func (l *lot) offerIDs() []string {
	ids := make([]string, len(l.parts))
	for i := range l.parts {
		ids[i] = l.parts[i].ID
	}
	return ids
}

func (c *Core) declineLot(l *lot, why reason, wait time.Duration) {
	c.decline(l.offerIDs(), why, wait)
	l.parts = nil
}

func (b *offerBook) promise(l *lot, n *node) {
	l.launch = n
	b.promised = append(b.promised, l)
}

// compact drops what has been answered.
func (b *offerBook) compact() {
	b.lots = slices.DeleteFunc(b.lots, func(l *lot) bool { return !l.isOpen() })
	b.promised = slices.DeleteFunc(b.promised, func(l *lot) bool { return !l.launch.Notes.task.unsent })
	if len(b.lots) == 0 && len(b.promised) == 0 {
		*b = offerBook{}
	}
}
