package master

import (
	"cmp"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// This file holds the JSON forms that both calls and events use.

type id struct {
	Value string `json:"value" mesos:"required"`
}

type nanoseconds struct {
	Nanoseconds int64 `json:"nanoseconds" mesos:"required"`
}

func instant(t time.Time) *nanoseconds { return &nanoseconds{t.UnixNano()} }

type scalarValue struct {
	Value world.Double `json:"value" mesos:"required"`
}

type rangesValue struct {
	Range []span `json:"range"`
}

type allocationInfo struct {
	Role string `json:"role"`
}

type reservation struct {
	Type string `json:"type"`
	Role string `json:"role"`
}

type capability struct {
	Type string `json:"type"`
}

func capabilities(names ...string) []capability {
	list := make([]capability, len(names))
	for i, name := range names {
		list[i] = capability{name}
	}
	return list
}

type wireResource struct {
	Name         string          `json:"name" mesos:"required"`
	Type         string          `json:"type" mesos:"required"`
	Scalar       *scalarValue    `json:"scalar,omitempty"`
	Ranges       *rangesValue    `json:"ranges,omitempty"`
	Role         string          `json:"role,omitempty"`
	Allocation   *allocationInfo `json:"allocation_info,omitempty"`
	Reservations []reservation   `json:"reservations,omitempty"`
}

// reservationFormat says how a reader is told about reservations.
type reservationFormat int

const (
	roleField reservationFormat = 1 << iota
	reservationsList
)

func (b bundle) wire(format reservationFormat, allocation *allocationInfo) []wireResource {
	list := make([]wireResource, len(b))
	for i, r := range b {
		w := wireResource{Name: r.name, Allocation: allocation}
		if r.spans != nil {
			w.Type, w.Ranges = "RANGES", &rangesValue{r.spans}
		} else {
			w.Type, w.Scalar = "SCALAR", &scalarValue{world.Double(r.amount())}
		}
		if format&roleField != 0 {
			w.Role = cmp.Or(r.reservedFor, "*")
		}
		if format&reservationsList != 0 && r.reservedFor != "" {
			w.Reservations = []reservation{{"STATIC", r.reservedFor}}
		}
		list[i] = w
	}
	return list
}

// resource reads either reservation format.
func (w wireResource) resource() resource {
	r := resource{name: w.Name}
	if len(w.Reservations) > 0 {
		r.reservedFor = w.Reservations[len(w.Reservations)-1].Role
	} else if w.Role != "*" {
		r.reservedFor = w.Role
	}
	if w.Scalar != nil {
		return scalar(r.name, float64(w.Scalar.Value), r.reservedFor)
	}
	if w.Ranges != nil {
		r.spans = joinSpans(w.Ranges.Range)
	}
	return r
}
