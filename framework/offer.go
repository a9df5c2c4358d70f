package framework

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Offer is what is free on one agent for one role. Only an Offer that came in
// an [Offers] event can be launched on.
type Offer struct {
	ID, AgentID, Host, Role string
	AgentURL                string // scheme://ip:port of the agent's own API; empty if the master gave none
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
	URL        wireURL         `json:"url"`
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
		AgentURL:   w.URL.origin(),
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

// wireURL is also how ZooKeeper gives a master, with no scheme.
type wireURL struct {
	Scheme  string `json:"scheme"`
	Address struct {
		Hostname string `json:"hostname"`
		IP       string `json:"ip"`
		Port     int    `json:"port"`
	} `json:"address"`
}

// origin prefers the IP address, since an agent's name need not resolve.
func (w wireURL) origin() string {
	host := cmp.Or(w.Address.IP, w.Address.Hostname)
	if host == "" {
		return ""
	}
	return (&url.URL{Scheme: w.Scheme, Host: net.JoinHostPort(host, strconv.Itoa(w.Address.Port))}).String()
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
