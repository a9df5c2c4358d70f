package grow_test

import (
	"slices"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestABurstIsSpreadOverRoundsAndSaves(t *testing.T) {
	const offers = 12_000
	core := holding(t, 0, hpcclient.Busy, 1e6)
	core.HandleLenderEvent(grow.Offered{Offers: manyOffers(offers)}, sim.Start)
	saved, launched := map[string]bool{}, map[string]bool{}
	settle(core, sim.Start, func(plan grow.Plan) {
		if len(plan.Lender.Declines) > 0 || len(plan.Lender.Launches) > 500 || len(plan.ReadNodes.Hosts) > 10_000 {
			t.Fatalf("a round has %d declines and %d launches, and reads %d hosts", len(plan.Lender.Declines), len(plan.Lender.Launches), len(plan.ReadNodes.Hosts))
		}
		for _, launch := range plan.Lender.Launches {
			if !saved[launch.Host] || launched[launch.Host] {
				t.Fatalf("%s was launched twice, or before it was saved", launch.Host)
			}
			launched[launch.Host] = true
		}
		if plan.Save != nil {
			for _, record := range plan.Save.Nodes {
				saved[record.Host] = true
			}
		}
	})
	if len(launched) != offers {
		t.Errorf("%d launches", len(launched))
	}
}

func TestASaveSaysThatMoreFollows(t *testing.T) {
	core := holding(t, 12_000, hpcclient.Busy, 0)
	core.TearDown(false, sim.Start)
	var sizes []int
	settle(core, sim.Start, func(plan grow.Plan) {
		if plan.Save != nil && len(plan.Save.Nodes) > 0 {
			if sizes = append(sizes, len(plan.Save.Nodes)); plan.Save.IsPartial != (len(sizes) == 1) {
				t.Errorf("save %d is partial: %t", len(sizes), plan.Save.IsPartial)
			}
		}
	})
	if !slices.Equal(sizes, []int{10_000, 2000}) {
		t.Errorf("the saves have %v records", sizes)
	}
}

func TestNoMoreThanTheLargestSizeIsBorrowed(t *testing.T) {
	core := holding(t, grow.MostNodes-2, hpcclient.Busy, 1e6)
	core.HandleLenderEvent(grow.Offered{Offers: manyOffers(5)}, sim.Start)
	launches, alerted := 0, false
	settle(core, sim.Start, func(plan grow.Plan) {
		launches += len(plan.Lender.Launches)
		alerted = alerted || slices.ContainsFunc(plan.Events, func(e grow.Event) bool { return e.Kind == grow.Raised && e.Reason == "largest-size" })
	})
	if launches != 2 || !alerted {
		t.Errorf("%d launches, and an alert: %t", launches, alerted)
	}
}
