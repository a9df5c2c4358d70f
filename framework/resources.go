package framework

import (
	"errors"
	"fmt"
	"math"

	json "github.com/go-json-experiment/json/v1"
)

// resource is one entry of a resource list. It keeps the master's own JSON,
// because a task must repeat an entry's reservations and role exactly.
type resource struct {
	name     string
	amount   float64
	takeable bool
	// reservedFor is a role, or empty.
	reservedFor string
	raw         json.RawMessage
}

func (r *resource) UnmarshalJSON(data []byte) error {
	var wire struct {
		Name         string     `json:"name"`
		Scalar       wireScalar `json:"scalar"`
		Revocable    *struct{}  `json:"revocable"`
		Provider     *struct{}  `json:"provider_id"`
		Reservations []struct {
			Role string `json:"role"`
		} `json:"reservations"`
		Disk struct {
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
		// A provider's resources must be published before a launch, which for a raw disk always fails.
		takeable: wire.Name != "" && wire.Revocable == nil && wire.Disk.Persistence == nil && wire.Provider == nil,
		raw:      append(json.RawMessage(nil), data...),
	}
	// Each reservation narrows the one before.
	for _, reservation := range wire.Reservations {
		r.reservedFor = reservation.Role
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

func pooledEntries(offers []Offer) ([]resource, error) {
	var entries []resource
	for _, offer := range offers {
		if offer.AgentID != offers[0].AgentID {
			return nil, errors.New("its offers are for different agents")
		}
		if offer.entries == nil {
			return nil, fmt.Errorf("offer %q did not come from the master", offer.ID)
		}
		entries = append(entries, offer.entries...)
	}
	if len(entries) == 0 {
		return nil, errors.New("it is offered nothing that a task may take")
	}
	return entries, nil
}

// takeAll copies the entries, less leaveCPUs, which may span several of them.
func takeAll(entries []resource, leaveCPUs float64) ([]json.RawMessage, error) {
	if offered := sum(entries).CPUs; leaveCPUs > 0 && leaveCPUs >= offered {
		return nil, fmt.Errorf("leaving %g of the %g CPUs offered would give it none", leaveCPUs, offered)
	}
	taken := make([]json.RawMessage, 0, len(entries))
	for _, entry := range entries {
		if entry.name != "cpus" || leaveCPUs <= 0 {
			taken = append(taken, entry.raw)
			continue
		}
		rest := roundAmount(entry.amount - leaveCPUs)
		leaveCPUs = -rest
		if rest <= 0 {
			continue
		}
		smaller, err := entry.resized(rest)
		if err != nil {
			return nil, err
		}
		taken = append(taken, smaller)
	}
	return taken, nil
}

// takeShare subtracts a share from the entries, and returns it.
func takeShare(entries []resource, share Resources) ([]json.RawMessage, error) {
	var taken []json.RawMessage
	for _, want := range []resource{{name: "cpus", amount: share.CPUs}, {name: "mem", amount: share.MemoryMB}, {name: "gpus", amount: share.GPUs}} {
		missing := roundAmount(want.amount)
		// Reserved amounts go first, since no other role could use them.
		for _, reserved := range []bool{true, false} {
			for i, entry := range entries {
				part := min(missing, entry.amount)
				if entry.name != want.name || (entry.reservedFor != "") != reserved || part <= 0 {
					continue
				}
				piece, err := entry.resized(part)
				if err != nil {
					return nil, err
				}
				taken = append(taken, piece)
				entries[i].amount, missing = roundAmount(entry.amount-part), roundAmount(missing-part)
			}
		}
		if missing != 0 {
			return nil, fmt.Errorf("its share of %g %s is not left in the offers", want.amount, want.name)
		}
	}
	return taken, nil
}
