package sim

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/hpcpool/hpcpool/grow"
)

// An offer of Kubernetes holds nothing. It is the client's view of a node, and stands until that changes.

const (
	// raceRest is for a node that our pod did not get.
	raceRest                             = 5 * time.Second
	firstRefusalWait, longestRefusalWait = 5 * time.Second, 2 * time.Minute
)

type seenNode struct {
	*Host
	state   nodeState
	offerID string
	// A declined node is offered again at its time, or when it changes. A resting one waits even then.
	declinedUntil, restsUntil time.Time
	// misses counts our pods in a row that did not start there.
	misses int
}

// refusal has a pool try one pod at a time, at growing waits.
type refusal struct {
	retry     grow.Backoff
	reoffered bool
}

func (s *kubeSession) nodeOf(h *Host) *seenNode { return s.nodes[slices.Index(s.Hosts, h)] }

func (s *kubeSession) observeNode(h *Host, state nodeState) {
	n := s.nodeOf(h)
	n.state = state
	s.withdraw(n)
}

func (s *kubeSession) withdraw(n *seenNode) {
	if id := n.offerID; id != "" {
		s.answer(id)
		s.report(grow.Withdrawn{OfferID: id})
	}
	n.declinedUntil = time.Time{}
}

// answer closes an offer, and returns its node unless it is void.
func (s *kubeSession) answer(offerID string) *seenNode {
	s.changed = true
	s.sim.judge.answered(offerID)
	for _, n := range s.nodes {
		if n.offerID == offerID {
			n.offerID = ""
			return n
		}
	}
	return nil
}

func (s *kubeSession) decline(decline grow.Decline) {
	if decline.Reason == grow.ReasonNotWhole {
		// The watch tells when that changes.
		decline.For = time.Hour
	}
	for _, id := range decline.OfferIDs {
		if n := s.answer(id); n != nil {
			n.declinedUntil = s.sim.Now.Add(decline.For)
		}
	}
}

func (s *kubeSession) askAfresh() {
	s.changed = true
	for _, n := range s.nodes {
		n.declinedUntil = time.Time{}
	}
}

func (s *kubeSession) mayTry(pool string) bool {
	return s.refusals[pool] == nil || s.reached(s.refusals[pool].retry.Next)
}

func (s *kubeSession) tried(pool string) {
	if r := s.refusals[pool]; r != nil {
		r.retry.Tried(s.sim.Now, firstRefusalWait, longestRefusalWait)
		r.reoffered = false
	}
}

func (s *kubeSession) refuse(t *seenTask) {
	if s.refusals[t.pool] == nil {
		s.refusals[t.pool] = &refusal{}
		s.tried(t.pool)
	}
	if t.node.misses++; t.isShown() {
		t.node.restsUntil = s.refusals[t.pool].retry.Next.Add(firstRefusalWait)
	}
}

func (s *kubeSession) makeOffers() {
	if len(s.wanted) == 0 {
		return
	}
	var refused []grow.Objection
	for _, p := range s.pools {
		if r := s.refusals[p.Name]; !s.mayTry(p.Name) {
			refused = append(refused, grow.Objection{Pool: p.Name, Reason: grow.ReasonLaunchRefused})
			s.wakeAt(r.retry.Next)
		} else if r != nil && !r.reoffered {
			r.reoffered = true
			s.askAfresh()
		}
	}
	var free []*seenNode
	for _, n := range s.nodes {
		s.wakeAt(n.declinedUntil)
		s.wakeAt(n.restsUntil)
		if n.offerID == "" && !n.state.deleted && s.reached(n.declinedUntil) && s.reached(n.restsUntil) && s.taskOn(n) == nil {
			free = append(free, n)
		}
	}
	if free == nil {
		return
	}
	slices.SortFunc(free, func(a, b *seenNode) int { return cmp.Or(cmp.Compare(a.misses, b.misses), cmp.Compare(a.Name, b.Name)) })
	offers := make([]grow.Offer, len(free))
	for i, n := range free {
		s.offersMade++
		n.offerID, offers[i] = strconv.Itoa(s.offersMade), s.describe(n, n.state.hasGuest)
		offers[i].ID, offers[i].Objections = n.offerID, append(offers[i].Objections, refused...)
		s.sim.judge.offered(n.offerID)
	}
	s.report(grow.Offered{Offers: offers})
}

func (s *kubeSession) describe(n *seenNode, isInUse bool) grow.Offer {
	offer := grow.Offer{MachineID: n.machineID, Host: n.Name, Role: "*", Sockets: 1, Cores: n.Cores, MemoryMB: n.MemoryMB, GPUs: n.GPUs}
	offer.Attributes = make([]grow.Attribute, len(n.Attributes))
	for i, label := range n.Attributes {
		offer.Attributes[i] = grow.Attribute{Name: label.Name, Value: label.Value}
	}
	switch {
	case !n.state.isUp() || n.state.cordoned:
		offer.Unfit = grow.ReasonUnschedulable
	case isInUse:
		offer.Unfit = grow.ReasonNotWhole
	}
	for i := 0; n.state.tainted && i < len(s.pools); i++ {
		offer.Objections = append(offer.Objections, grow.Objection{Pool: s.pools[i].Name, Reason: grow.ReasonTainted})
	}
	return offer
}

// tellRoom takes a guest on a node that we hold for a pod of the owner's that waits.
func (s *kubeSession) tellRoom() {
	if !s.room.IsOn() {
		return
	}
	s.room.Tell(s.pools, func(pool *grow.Pool) grow.Room {
		room := grow.Room{Pool: pool.Name}
		for _, n := range s.nodes {
			if emptied := s.describe(n, false); pool.Objection(&emptied) == "" {
				isHeld := s.taskOn(n) != nil
				if room.Total++; !isHeld && !n.state.hasGuest {
					room.Free++
				}
				room.OwnerWaits = room.OwnerWaits || isHeld && n.state.hasGuest
			}
		}
		return room
	}, s.report)
}
