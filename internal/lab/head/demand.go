package head

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"
)

// Demand is one entry of the grow decision.
type Demand struct{ Cores, Nodes, Sockets float64 }

// MarshalJSON writes whole numbers with a fraction, as .NET does.
func (d Demand) MarshalJSON() ([]byte, error) {
	number := func(value float64) string {
		text := strconv.FormatFloat(value, 'f', -1, 64)
		if !strings.Contains(text, ".") {
			text += ".0"
		}
		return text
	}
	return fmt.Appendf(nil, `{"CoresToGrow":%s,"NodesToGrow":%s,"SocketsToGrow":%s}`,
		number(d.Cores), number(d.Nodes), number(d.Sockets)), nil
}

func (d Demand) plus(other Demand) Demand {
	return Demand{d.Cores + other.Cores, d.Nodes + other.Nodes, d.Sockets + other.Sockets}
}

type pastDemand struct {
	since  time.Time
	demand map[string]Demand
}

func (h *Head) countDemand(j Job, sign int) {
	h.queued[j.Group] = h.queued[j.Group].plus(Demand{float64(sign * j.Cores), float64(sign * j.Nodes), float64(sign * j.Sockets)})
	if h.queued[j.Group] == (Demand{}) {
		delete(h.queued, j.Group)
	}
	h.requestPass()
}

func (h *Head) demandNow() map[string]Demand {
	demand := maps.Clone(h.queued)
	if h.Quirks.SubtractsFreeCores {
		for group, d := range demand {
			free := h.capacityOf(group).free
			demand[group] = Demand{
				max(0, d.Cores-float64(free.cores)), max(0, d.Nodes-float64(free.nodes)), max(0, d.Sockets-float64(free.sockets)),
			}
		}
	}
	return demand
}

func (h *Head) rememberDemand() {
	if h.Quirks.DemandLag > 0 {
		h.history = append(h.history, pastDemand{time.Now(), h.demandNow()})
		h.trimHistory()
	}
}

// trimHistory drops what has been superseded for longer than the lag.
func (h *Head) trimHistory() {
	for len(h.history) > 1 && time.Since(h.history[1].since) >= h.Quirks.DemandLag {
		h.history = h.history[1:]
	}
}

func (h *Head) demandShown() map[string]Demand {
	if h.Quirks.DemandLag == 0 {
		return h.demandNow()
	}
	h.trimHistory()
	if len(h.history) == 0 || time.Since(h.history[0].since) < h.Quirks.DemandLag {
		return nil
	}
	return h.history[0].demand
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
		if key := h.demandKey(group); demand != (Demand{}) {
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
