package config

import (
	"slices"

	"github.com/hpcpool/hpcpool/hpcclient"
)

// HeadType is a kind of head node, which --head-type chooses.
type HeadType struct {
	// Name is the value of --head-type, and Title is the name in messages.
	Name, Title string
	// NameLength, DefaultGroups and OptionalSteps go into [grow.Config].
	NameLength    int
	DefaultGroups []string
	OptionalSteps []hpcclient.Step
	// NoGroups is set for a head that has no node groups, and so gets no [hpcclient.Group] order.
	NoGroups bool
	// NewSite and NewPool make room for the type's settings. Every type's are read,
	// but only the chosen type's other methods are called.
	NewSite func(*Site) HeadSite
	NewPool func(*Pool) HeadPool
}

// HeadSite is a head type's part of the settings that all pools share.
type HeadSite interface {
	Rows() []Row
	// ClusterName tells this cluster from others that borrow from the same lender.
	ClusterName() string
	// Build runs after the pools are complete. It reports faults, or else sets the
	// site's Head and HeadChecks. It contacts nothing.
	Build()
}

// HeadPool is a head type's part of one pool's settings. The methods are called in this order.
type HeadPool interface {
	Rows() []Row
	// Complete fills in the type's defaults.
	Complete()
	// BuildArguments returns the setup script's, and reports the settings that they lack.
	// It is not called for a pool with a command of its own.
	BuildArguments() []string
	// Check reports what this head cannot do with the pool.
	Check()
}

var headTypes []HeadType

// RegisterHeadTypes is for an init function. The first type of all is the default.
func RegisterHeadTypes(types ...HeadType) { headTypes = append(headTypes, types...) }

func headTypeNames() (names []string) {
	for _, t := range headTypes {
		names = append(names, t.Name)
	}
	return names
}

// chosen is the head type's place in headTypes.
func (s *Site) chosen() int { return slices.Index(headTypeNames(), s.headType) }

// checkOtherHeads tells of settings that are for another type of head.
func checkOtherHeads[Part interface{ Rows() []Row }](in scope, parts []Part, chosen int) {
	for i, part := range parts {
		for _, row := range part.Rows() {
			switch t := headTypes[i]; {
			case i == chosen || row.isNote() || !in.Given(row.Name):
			case chosen == 0:
				// More likely than a stray setting, the type was forgotten.
				in.Fail(row.Name, "it is for %s: add --head-type %s (head_type in a file), or leave it out", t.Title, t.Name)
			default:
				in.Warn(row.Name, "it is for %s, and has no effect on %s: leave it out", t.Title, headTypes[chosen].Title)
			}
		}
	}
}
