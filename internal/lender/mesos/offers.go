package mesos

import (
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

// longestSizeWait is how long an offer may wait for the operator API.
const longestSizeWait = time.Second

// offerBook holds the offers that have not been answered. Mesos never merges
// offers, so one machine can arrive in several, which the core sees as one.
type offerBook struct {
	byAgent map[agentRole]*machine
	// byPart has every offer's id, and byReported the ids that the core was told.
	byPart, byReported map[string]*machine
	unreported         []*machine
}

type agentRole struct{ agentID, role string }

type machine struct {
	parts []framework.Offer
	since time.Time
	// reportedID is empty until the core has been told, and whole is what it was told.
	reportedID string
	whole      bool
}

func newOfferBook() offerBook {
	return offerBook{byAgent: map[agentRole]*machine{}, byPart: map[string]*machine{}, byReported: map[string]*machine{}}
}

// take removes a machine from the book, and returns its offers. A nil machine has none.
func (b *offerBook) take(m *machine) (parts []framework.Offer) {
	if m == nil || len(m.parts) == 0 {
		return nil
	}
	parts, m.parts = m.parts, nil
	delete(b.byAgent, agentRole{parts[0].AgentID, parts[0].Role})
	delete(b.byReported, m.reportedID)
	for _, part := range parts {
		delete(b.byPart, part.ID)
	}
	if len(b.byAgent) == 0 {
		// A map keeps the memory of its largest size.
		*b = newOfferBook()
	}
	return parts
}

func (n *Negotiator) addOffers(offers []framework.Offer) {
	b := &n.offers
	for i, offer := range offers {
		n.role(offer.Role).offered = true
		key := agentRole{offer.AgentID, offer.Role}
		m := b.byAgent[key]
		switch {
		case m == nil:
			m = &machine{parts: offers[i : i+1 : i+1], since: n.now}
			b.byAgent[key], b.unreported = m, append(b.unreported, m)
		case m.reportedID != "" && !m.whole:
			// Under a new id, so that the decline of the part does not hit the whole.
			n.withdraw(m)
			m.parts = slices.Insert(m.parts, 0, offer)
		default:
			m.parts = append(m.parts, offer)
		}
		b.byPart[offer.ID] = m
	}
}

func (n *Negotiator) rescind(offerID string) {
	m := n.offers.byPart[offerID]
	if m == nil {
		return
	}
	if m.reportedID != "" {
		n.withdraw(m)
	}
	if len(m.parts) == 1 {
		n.offers.take(m)
		return
	}
	m.parts = slices.DeleteFunc(m.parts, func(part framework.Offer) bool { return part.ID == offerID })
	delete(n.offers.byPart, offerID)
}

// withdraw takes back what the core was told of a machine, which is then told afresh.
func (n *Negotiator) withdraw(m *machine) {
	n.report(grow.Withdrawn{OfferID: m.reportedID})
	delete(n.offers.byReported, m.reportedID)
	m.reportedID, n.offers.unreported = "", append(n.offers.unreported, m)
}

func (n *Negotiator) reportOffers() {
	unreported := n.offers.unreported
	n.offers.unreported = nil
	offers := make([]grow.Offer, 0, len(unreported))
	for _, m := range unreported {
		if len(m.parts) == 0 {
			continue
		}
		offer := Describe(Sum(m.parts), n.agents.cpus[m.parts[0].AgentID])
		if offer.Unfit == grow.ReasonSizeUnknown {
			if n.agents.askedAt.Before(m.since) {
				n.listAgents()
			}
			if n.agents.busy && !n.reached(m.since.Add(longestSizeWait)) {
				n.offers.unreported = append(n.offers.unreported, m)
				n.wakeAt(m.since.Add(longestSizeWait))
				continue
			}
			if n.agents.err != nil {
				offer.Detail = n.agents.err.Error()
			}
		}
		m.reportedID, m.whole, n.offers.byReported[offer.ID] = offer.ID, offer.Unfit == "", m
		if task := n.tasks.byAgent[offer.MachineID]; task != nil && m.whole {
			// The whole machine is free, so the news of our task's end is late or lost.
			n.tasks.doubt(task)
		}
		offers = append(offers, offer)
	}
	if len(offers) > 0 {
		n.report(grow.Offered{Offers: offers})
	}
}

func (n *Negotiator) decline(decline grow.Decline) {
	var ids []string
	for _, id := range decline.OfferIDs {
		ids = append(ids, idsOf(n.offers.take(n.offers.byReported[id]))...)
	}
	if len(ids) > 0 {
		n.master.Decline(ids, decline.For)
	}
}

func (n *Negotiator) launch(launch grow.Launch) {
	m := n.offers.byReported[launch.OfferID]
	if m == nil || !m.whole {
		n.report(grow.TaskChanged{Task: launch.Task, Status: grow.TaskLost, Message: "its offer was void"})
		return
	}
	parts := n.offers.take(m)
	task := n.tasks.track(launch.Task)
	task.offerIDs = idsOf(parts)
	asked(&task.retry, len(n.tasks.doubted), n.now)
	n.tasks.doubt(task)
	n.master.Launch(parts, launch)
}

func idsOf(offers []framework.Offer) []string {
	ids := make([]string, len(offers))
	for i, offer := range offers {
		ids[i] = offer.ID
	}
	return ids
}
