package framework

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

// Offer is what is free on one agent for one role. Only an Offer that came in
// an [Offers] event can be launched on.
type Offer struct {
	ID, AgentID, Host, Role string
	Attributes              []Attribute
	Resources               Resources
	Maintenance             *Window // nil if none is scheduled

	entries []resource // those that a task may take; nil only if the master did not make the offer
}

// Resources sums reserved and unreserved amounts. Revocable ones are left out.
type Resources struct{ CPUs, MemoryMB, GPUs float64 }

// Attribute is an agent's attribute as text: a number in its shortest form
// ("4"), text without surrounding quotes, "[1-4,7-9]" or "{a,b}". Names may repeat.
type Attribute struct{ Name, Value string }

// Window is a time when a machine is unavailable.
type Window struct {
	Start    time.Time
	Duration time.Duration // zero if it has no end
}

// InverseOffer asks the framework to leave an agent before a window.
type InverseOffer struct {
	ID, AgentID string
	Window      Window
}

type wireOffer struct {
	ID         wireID          `json:"id"`
	AgentID    wireID          `json:"agent_id"`
	Hostname   string          `json:"hostname"`
	Resources  []resource      `json:"resources"`
	Attributes []wireAttribute `json:"attributes"`
	Allocation struct {
		Role string `json:"role"`
	} `json:"allocation_info"`
	Unavailability *wireUnavailability `json:"unavailability"`
}

func (w wireOffer) offer() Offer {
	offer := Offer{
		ID: w.ID.Value, AgentID: w.AgentID.Value, Host: w.Hostname, Role: w.Allocation.Role,
		Attributes: attributes(w.Attributes),
		Resources:  sum(w.Resources),
		entries:    make([]resource, 0, len(w.Resources)),
	}
	for _, entry := range w.Resources {
		if entry.takeable {
			offer.entries = append(offer.entries, entry)
		}
	}
	if w.Unavailability != nil {
		offer.Maintenance = new(w.Unavailability.window())
	}
	return offer
}

type wireInverseOffer struct {
	ID             wireID             `json:"id"`
	AgentID        wireID             `json:"agent_id"`
	Unavailability wireUnavailability `json:"unavailability"`
}

func (w wireInverseOffer) inverseOffer() InverseOffer {
	return InverseOffer{ID: w.ID.Value, AgentID: w.AgentID.Value, Window: w.Unavailability.window()}
}

type wireNanoseconds struct {
	Nanoseconds int64 `json:"nanoseconds"`
}

type wireUnavailability struct {
	Start    wireNanoseconds  `json:"start"`
	Duration *wireNanoseconds `json:"duration"`
}

func (w wireUnavailability) window() Window {
	window := Window{Start: time.Unix(0, w.Start.Nanoseconds).UTC()}
	if w.Duration != nil {
		// An empty window must not read as an endless one.
		window.Duration = max(time.Duration(w.Duration.Nanoseconds), time.Nanosecond)
	}
	return window
}

type wireScalar struct {
	Value float64 `json:"value"`
}

type wireRange struct {
	Begin uint64 `json:"begin"`
	End   uint64 `json:"end"`
}

type wireAttribute struct {
	Name   string     `json:"name"`
	Type   string     `json:"type"`
	Scalar wireScalar `json:"scalar"`
	Text   struct {
		Value string `json:"value"`
	} `json:"text"`
	Ranges struct {
		Range []wireRange `json:"range"`
	} `json:"ranges"`
	Set struct {
		Item []string `json:"item"`
	} `json:"set"`
}

func attributes(wire []wireAttribute) []Attribute {
	return convert(wire, func(w wireAttribute) Attribute { return Attribute{Name: w.Name, Value: w.text()} })
}

func (w wireAttribute) text() string {
	switch w.Type {
	case "SCALAR":
		return strconv.FormatFloat(w.Scalar.Value, 'f', -1, 64)
	case "RANGES":
		spans := convert(w.Ranges.Range, func(r wireRange) string {
			return strconv.FormatUint(r.Begin, 10) + "-" + strconv.FormatUint(r.End, 10)
		})
		return "[" + strings.Join(spans, ",") + "]"
	case "SET":
		return "{" + strings.Join(w.Set.Item, ",") + "}"
	}
	// Operators quote a value to stop Mesos reading it as a number, and Mesos keeps the quotes.
	text := w.Text.Value
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		return text[1:last]
	}
	return text
}

// resource is one entry of a resource list. It keeps the master's own JSON,
// because a task must repeat an entry's reservations and role exactly.
type resource struct {
	name     string
	amount   float64
	takeable bool
	raw      json.RawMessage
}

func (r *resource) UnmarshalJSON(data []byte) error {
	var wire struct {
		Name      string     `json:"name"`
		Scalar    wireScalar `json:"scalar"`
		Revocable *struct{}  `json:"revocable"`
		Disk      struct {
			Persistence *struct{} `json:"persistence"`
		} `json:"disk"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*r = resource{
		name:   wire.Name,
		amount: wire.Scalar.Value,
		// A volume holds someone's data, and a task on revocable resources can be evicted.
		takeable: wire.Name != "" && wire.Revocable == nil && wire.Disk.Persistence == nil,
		raw:      append(json.RawMessage(nil), data...),
	}
	return nil
}

// resized returns the entry's JSON with another amount.
func (r resource) resized(amount float64) (json.RawMessage, error) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(r.raw, &members)
	if err != nil {
		return nil, err
	}
	if members["scalar"], err = json.Marshal(wireScalar{amount}); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

func sum(entries []resource) Resources {
	var total Resources
	for _, entry := range entries {
		if !entry.takeable {
			continue
		}
		switch entry.name {
		case "cpus":
			total.CPUs = roundAmount(total.CPUs + entry.amount)
		case "mem":
			total.MemoryMB = roundAmount(total.MemoryMB + entry.amount)
		case "gpus":
			total.GPUs = roundAmount(total.GPUs + entry.amount)
		}
	}
	return total
}

// roundAmount keeps the three decimals that Mesos counts in.
func roundAmount(amount float64) float64 { return math.Round(amount*1000) / 1000 }
