package grow

import (
	"fmt"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/heartbeat"
)

// lenderView follows the connection to the lender, and holds its open offers.
type lenderView struct {
	*round
	id string
	// idSince is zero unless the id has replaced another in this run.
	idSince                             time.Time
	connected, standby, anotherIsActive bool
	// since is when connected last changed.
	since time.Time
	err   error
	room  []Room

	// candidates are oldest first, and may include some that were answered in this round.
	candidates []*candidate
	// byOfferID is built for a withdrawal, which is rare.
	byOfferID map[string]*candidate
}

// candidate is an offer that has not been answered.
type candidate struct {
	*Offer
	// machine is as the pool that is choosing expects it to be.
	machine
	// heldSince is zero until its turn comes.
	heldSince time.Time
	answered  bool

	// The allocator works out the rest afresh in each round.
	appraisal
}

func (v *lenderView) connect(event Connected) {
	if v.id != "" && v.id != event.LenderID {
		v.idSince = v.now
	}
	v.id, v.connected, v.standby, v.anotherIsActive, v.since = event.LenderID, true, false, false, v.now
	v.emit(Noticed, ReasonSubscribed, Event{}, event.Detail)
}

func (v *lenderView) disconnect(cause error) {
	if v.connected {
		v.since = v.now
	}
	v.connected, v.err, v.room = false, cause, nil
	v.candidates, v.byOfferID = nil, nil
}

func (v *lenderView) standBy(event Disconnected) {
	if v.standby = event.Standby; event.AnotherIsActive && !v.anotherIsActive {
		v.anotherIsActive = true
		v.emit(Noticed, ReasonStandby, Event{}, fmt.Sprint(event.Cause))
	}
}

func (v *lenderView) addOffers(offers []Offer, nameOf func(host string) string) {
	v.candidates, v.byOfferID = slices.Grow(v.candidates, len(offers)), nil
	fresh := make([]candidate, len(offers))
	for i := range offers {
		offer := &offers[i]
		fresh[i] = candidate{Offer: offer, machine: offer.machine(nameOf(offer.Host))}
		v.candidates = append(v.candidates, &fresh[i])
	}
}

func (v *lenderView) withdraw(offerID string) {
	if v.byOfferID == nil {
		v.byOfferID = make(map[string]*candidate, len(v.candidates))
		for _, c := range v.candidates {
			v.byOfferID[c.ID] = c
		}
	}
	if c := v.byOfferID[offerID]; c != nil {
		c.answered = true
	}
}

func (v *lenderView) dropAnswered() {
	v.candidates = slices.DeleteFunc(v.candidates, func(c *candidate) bool { return c.answered })
	if len(v.candidates) == 0 {
		v.candidates, v.byOfferID = nil, nil
	}
}

func (v *lenderView) decline(offerID string, why heartbeat.Reason, wait time.Duration) {
	declines := &v.plan.Lender.Declines
	if i := slices.IndexFunc(*declines, func(d Decline) bool { return d.Reason == why && d.For == wait }); i >= 0 {
		(*declines)[i].OfferIDs = append((*declines)[i].OfferIDs, offerID)
	} else {
		*declines = append(*declines, Decline{OfferIDs: []string{offerID}, Reason: why, For: wait})
	}
}

func (v *lenderView) endRound() {
	v.dropAnswered()
	v.raiseFor(ReasonMesosDisconnected, v.err)
}
