package kube

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// offerBook makes of the free nodes what the core expects: offers that are each answered once.
type offerBook struct {
	wanted []grow.Want
	// open has the node's name by offer id, and openFor the reverse.
	open, openFor map[string]string
	// A declined node is offered again at its time, or when it changes. A resting one waits even then.
	declined, resting map[string]time.Time
	// misses counts, by node, our pods in a row that did not start there.
	misses map[string]int
	// nextScan is when there may be something to offer.
	nextScan time.Time
}

const longestScanGap = time.Hour

func newOfferBook() offerBook {
	return offerBook{open: map[string]string{}, openFor: map[string]string{}, declined: map[string]time.Time{}, resting: map[string]time.Time{}, misses: map[string]int{}}
}

func (b *offerBook) scanBy(at time.Time) {
	if at.Before(b.nextScan) {
		b.nextScan = at
	}
}

func (b *offerBook) rest(name string, until time.Time) {
	b.resting[name] = until
	b.scanBy(until)
}

func (b *offerBook) askAfresh() {
	clear(b.declined)
	b.nextScan = time.Time{}
}

func (b *offerBook) want(wanted []grow.Want) {
	if b.wanted = wanted; slices.ContainsFunc(wanted, func(w grow.Want) bool { return w.Afresh }) {
		b.askAfresh()
	}
}

// answer closes an offer, and returns its node's name unless it is void.
func (b *offerBook) answer(id string) (name string) {
	name = b.open[id]
	delete(b.open, id)
	delete(b.openFor, name)
	return name
}

func (b *offerBook) decline(declines []grow.Decline, now time.Time) {
	for _, decline := range declines {
		for _, id := range decline.OfferIDs {
			if name := b.answer(id); name != "" {
				b.declined[name] = now.Add(decline.For)
				if decline.Reason == grow.ReasonNotWhole {
					// The watch tells when that changes.
					b.declined[name] = now.Add(longestScanGap)
				}
				b.scanBy(b.declined[name])
			}
		}
	}
}

// withdraw is for a node that has changed.
func (s *session) withdraw(name string) {
	if id := s.offers.openFor[name]; id != "" {
		s.offers.answer(id)
		s.report(grow.Withdrawn{OfferID: id})
	}
	delete(s.offers.declined, name)
	s.offers.nextScan = time.Time{}
}

func (s *session) makeOffers(now time.Time) {
	b := &s.offers
	if len(b.wanted) == 0 {
		return
	}
	s.retryRefused(now)
	if !now.Before(b.nextScan) {
		b.nextScan = now.Add(longestScanGap)
		if offers := s.scan(now); len(offers) > 0 {
			s.report(grow.Offered{Offers: offers})
		}
	}
	s.wakeAt(b.nextScan)
}

func (s *session) scan(now time.Time) (offers []grow.Offer) {
	b, taken := &s.offers, make(map[string]bool, len(s.tasks))
	for _, t := range s.tasks {
		taken[t.MachineID] = true
	}
	for _, waits := range []map[string]time.Time{b.declined, b.resting} {
		maps.DeleteFunc(waits, func(_ string, until time.Time) bool { return !now.Before(until) })
		for name, until := range waits {
			taken[name] = true
			b.scanBy(until)
		}
	}
	var refused []grow.Objection
	for pool := range s.refusals {
		if !s.refusals.mayTry(pool, now) {
			refused = append(refused, grow.Objection{Pool: pool, Reason: grow.ReasonLaunchRefused})
		}
	}
	for name, n := range s.cluster.nodes {
		if n.facts != nil && !taken[name] && b.openFor[name] == "" {
			offer := n.describe(*s.templates)
			offer.ID, offer.Objections = rand.Text(), append(offer.Objections, refused...)
			b.open[offer.ID], b.openFor[name] = name, offer.ID
			offers = append(offers, offer)
		}
	}
	// Among equals the core takes the first, so one odd node cannot fail every try.
	slices.SortFunc(offers, func(x, y grow.Offer) int {
		return cmp.Or(cmp.Compare(b.misses[x.Host], b.misses[y.Host]), cmp.Compare(x.Host, y.Host))
	})
	return offers
}
