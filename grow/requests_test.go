package grow_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/config/schedule"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestWarmNodesMakeWayForAnotherPoolUnderTheCapOnAll(t *testing.T) {
	r := start(t, pool("", func(p *grow.Pool) { p.KeepWarm = 4 * hour }), sim.Pool("Gold"))
	r.Config.MaxTotalNodes = new(1)
	r.Reconfigure(r.Config)
	host := r.AddHost("cn1", 8)
	r.AddHost("cn2", 8)
	r.Head.Submit(sim.Job{Nodes: 1, Duration: minute})
	r.Run(10 * minute)
	want(r, "it is warm", r.node(host).Warm, true)
	r.AddHost("gold1", 8, "node_group:Gold")
	r.await("the other pool's job", minute, r.Head.Submit(sim.Job{Nodes: 1, Group: "Gold"}).Running)
}

func TestALeaseIsRefusedForTheFirstTimeAtWhichAWindowOrItsNoticeLeavesNoRoom(t *testing.T) {
	opens, err := schedule.ParseCron("0 18 * * FRI")
	if err != nil {
		t.Fatal(err)
	}
	weekend := schedule.Window{Name: "weekend", Start: opens, Duration: 48 * hour, Notice: 2 * hour, Zone: sim.Start.Location(), MaxNodes: new(1)}
	r := start(t, pool("", func(p *grow.Pool) { p.Schedule = schedule.New([]schedule.Window{weekend}) }))
	lease := grow.Lease{Name: "course", Pool: "default", Nodes: 2}
	if err := r.Lease(lease); !errors.Is(err, grow.ErrConflict) || !strings.Contains(err.Error(), "at 2030-03-08T16:00:00Z") || !strings.Contains(err.Error(), "weekend") {
		t.Errorf("a lease with no end gives %v", err)
	}
	lease.Until = sim.Start.Add(4 * 24 * hour)
	if err := r.Lease(lease); err != nil {
		t.Errorf("one that ends on Friday morning gives %v", err)
	}
}
