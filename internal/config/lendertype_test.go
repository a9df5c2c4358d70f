package config

import (
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lender"
)

// otherLender is its own part of the settings, and what that builds.
type otherLender struct {
	lender.Config
	zone string
}

func (o *otherLender) Rows() []Row                { return []Row{{Name: "zone", Target: Word(&o.zone)}} }
func (o *otherLender) Build(string) lender.Config { return o }

func TestASecondLenderNeedsOnlyItsRegistration(t *testing.T) {
	registered := slices.Clip(lenderTypes)
	t.Cleanup(func() { lenderTypes = registered })
	RegisterLenderTypes(LenderType{Name: "other", NewSite: func(*Site) LenderSite { return &otherLender{} }})
	inSiteDir(t)

	wantEqual(t, FrameworkOf(mustLoadFile(t, basics)).Masters, []string{"m1"})
	withoutMesos := basics[len("mesos: m1\n"):] + "lender: other\n"
	north := mustLoadFile(t, withoutMesos, "--zone", "north")
	wantEqual(t, north.Lender.(*otherLender).zone, "north")
	wantEqual(t, north.NeedsRestart(mustLoadFile(t, withoutMesos, "--zone", "south")), []string{"zone"})
}
