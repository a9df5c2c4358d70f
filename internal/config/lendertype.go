package config

import (
	"cmp"
	"slices"

	"github.com/hpcpool/hpcpool/internal/lender"
)

// LenderType is a kind of lender. Once there are two, --lender chooses.
type LenderType struct {
	Name  string
	Title lender.Title
	// RunsImages is set if a pool's image can stand in for its script.
	RunsImages bool
	// NewSite makes room for the type's settings. Every type's are read, but only the chosen one's are built.
	NewSite func(*Site) LenderSite
}

// LenderSite is a lender's part of the settings. Only a restart changes those of its rows that are not Reloadable.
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

func (s *Site) chosenLender() int {
	return max(0, slices.IndexFunc(lenderTypes, func(t LenderType) bool { return t.Name == s.lenderType }))
}

func (s *Site) buildLender() {
	for i, part := range s.lenders {
		for _, row := range part.Rows() {
			if i != s.chosenLender() && s.Given(row.Name) {
				s.Fail(row.Name, "it is a setting of %s, but the lender is %s: remove it, or give --lender %[1]s", lenderTypes[i].Name, lenderTypes[s.chosenLender()].Name)
			}
		}
	}
	s.LenderTitle = lenderTypes[s.chosenLender()].Title
	s.Lender = s.lenders[s.chosenLender()].Build(s.heads[s.chosen()].ClusterName())
}

// Refuse reports those of a pool's settings that are given, although the chosen lender has no use for them.
func (p *Pool) Refuse(lenderName string, names ...string) {
	for _, name := range names {
		if p.Given(name) {
			p.Fail(name, "it does not apply when the lender is %s: remove it", lenderName)
		}
	}
}

// DefaultName is for a controller's account with its lender.
func (s *Site) DefaultName(clusterName string) string {
	if group := cmp.Or(s.Defaults.Partition, s.Defaults.NodeGroup); group != "" {
		return "hpcpool-" + clusterName + "-" + group
	}
	return "hpcpool-" + clusterName
}
