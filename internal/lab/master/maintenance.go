package master

import (
	"slices"
	"time"
)

// inverseOffer asks a framework to leave an agent. Once answered it is asked
// again when its filter ends.
type inverseOffer struct {
	id       string
	answered bool
	again    time.Time
}

func (m *Master) sendInverseOffers(agents []*agent) {
	for _, f := range m.frameworks {
		if f.stream == nil {
			continue
		}
		var made []wireOffer
		for _, a := range agents {
			if f.dueInverseOffer(a) {
				w := m.offerHeading(f, a)
				f.inverse[a] = &inverseOffer{id: w.ID.Value}
				made = append(made, w)
			}
		}
		if len(made) > 0 {
			f.stream.send("INVERSE_OFFERS", member("inverse_offers", made))
		}
	}
}

func (f *framework) dueInverseOffer(a *agent) bool {
	if a.window == nil || a.link != connected {
		return false
	}
	if last := f.inverse[a]; last != nil && (!last.answered || time.Now().Before(last.again)) {
		return false
	}
	return slices.ContainsFunc(a.offers, func(o *offer) bool { return o.framework == f }) ||
		slices.ContainsFunc(a.tasks, func(t *task) bool { return t.framework == f && t.Live() })
}

func (f *framework) answerInverseOffers(c *inverseCall) {
	for _, o := range f.inverse {
		if !o.answered && slices.Contains(c.OfferIDs, id{o.id}) {
			o.answered, o.again = true, c.Filters.until()
		}
	}
}

func (m *Master) rescindInverseOffers(a *agent) {
	for _, f := range m.frameworks {
		if o := f.inverse[a]; o != nil && !o.answered {
			f.stream.send("RESCIND_INVERSE_OFFER", member("inverse_offer_id", id{o.id}))
		}
		delete(f.inverse, a)
	}
}

// setWindow offers the agent anew, past any filter, so that frameworks learn of the change.
func (m *Master) setWindow(a *agent, window *unavailability) {
	m.rescindAll(a)
	a.window = window
	for _, f := range m.frameworks {
		delete(f.filters, a)
	}
	m.allocateAmong([]*agent{a})
}
