package config

import (
	"slices"

	"github.com/hpcpool/hpcpool/internal/lender"
)

// LenderType is a kind of lender. Once there are two, --lender chooses.
type LenderType struct {
	Name string
	// NewSite makes room for the type's settings. Every type's are read, but only the chosen one's are built.
	NewSite func(*Site) LenderSite
}

// LenderSite is a lender's part of the settings. Only a restart changes those of its rows.
type LenderSite interface {
	Rows() []Row
	// Build runs after the pools are complete, and reports faults. It contacts nothing.
	// clusterName tells this cluster from others that borrow from the same lender.
	Build(clusterName string) lender.Config
}

var lenderTypes []LenderType

// RegisterLenderTypes is for an init function. The first type of all is the default.
func RegisterLenderTypes(types ...LenderType) { lenderTypes = append(lenderTypes, types...) }

func (s *Site) lenderTable() (table []Row) {
	if len(lenderTypes) > 1 {
		var names []string
		for _, t := range lenderTypes {
			names = append(names, t.Name)
		}
		table = []Row{{Name: "lender", Target: Choice(&s.lenderType, names...), Default: names[0], Help: "what lends the machines"}}
	}
	for _, part := range s.lenders {
		table = append(table, part.Rows()...)
	}
	return table
}

func (s *Site) buildLender() {
	chosen := max(0, slices.IndexFunc(lenderTypes, func(t LenderType) bool { return t.Name == s.lenderType }))
	s.Lender = s.lenders[chosen].Build(s.heads[s.chosen()].ClusterName())
}
