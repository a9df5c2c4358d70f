package head

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// Demand is one entry of the grow decision.
type Demand struct {
	Cores   world.Double `json:"CoresToGrow"`
	Nodes   world.Double `json:"NodesToGrow"`
	Sockets world.Double `json:"SocketsToGrow"`
}

func (d Demand) plus(u units) Demand {
	return Demand{d.Cores + world.Double(u.cores), d.Nodes + world.Double(u.nodes), d.Sockets + world.Double(u.sockets)}
}

type pastDemand struct {
	since  time.Time
	demand map[string]units
}

func (h *Head) countDemand(j Job, sign int) {
	queued := h.queued[j.Group]
	queued.add(units{j.Cores, j.Sockets, j.Nodes}, sign)
	h.queued[j.Group] = queued
	if queued == (units{}) {
		delete(h.queued, j.Group)
	}
	h.requestPass()
}

func (h *Head) demandNow() map[string]units {
	demand := maps.Clone(h.queued)
	if h.Quirks.SubtractsFreeCores {
		for group, u := range demand {
			u.add(h.capacityOf(group).free, -1)
			demand[group] = units{max(0, u.cores), max(0, u.sockets), max(0, u.nodes)}
		}
	}
	return demand
}

// rememberDemand drops what has been superseded for longer than the lag.
func (h *Head) rememberDemand() {
	if h.Quirks.DemandLag == 0 {
		return
	}
	h.history = append(h.history, pastDemand{time.Now(), h.demandNow()})
	for len(h.history) > 1 && time.Since(h.history[1].since) >= h.Quirks.DemandLag {
		h.history = h.history[1:]
	}
}

func (h *Head) demandShown() map[string]units {
	if h.Quirks.DemandLag == 0 {
		return h.demandNow()
	}
	for _, past := range slices.Backward(h.history) {
		if time.Since(past.since) >= h.Quirks.DemandLag {
			return past.demand
		}
	}
	return nil
}

func (h *Head) growDecision(request) reply {
	decision := map[string]Demand{}
	if !h.Quirks.DefaultKeyAbsent {
		decision[h.demandKey("")] = Demand{}
	}
	if h.Quirks.ZeroKeysListed {
		for _, group := range h.groups {
			decision[h.demandKey(group)] = Demand{}
		}
	}
	for group, demand := range h.demandShown() {
		if key := h.demandKey(group); demand != (units{}) {
			decision[key] = decision[key].plus(demand)
		}
	}
	maps.Copy(decision, h.fixedDemand)
	return success(decision)
}

func (h *Head) demandKey(group string) string {
	switch {
	case group == "" && h.Quirks.DefaultKeyCapitalised:
		return "Default"
	case group == "":
		return "default"
	case h.Quirks.GroupKeysUpperCase:
		return strings.ToUpper(group)
	}
	return group
}
