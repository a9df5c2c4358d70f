package grow_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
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

func TestARecycleWaitsForANewNodeWhileASlowHeadChecksItsName(t *testing.T) {
	r, hosts, _ := working(t, 1)
	r.Head.Slowness = 40 * second
	fresh := r.AddHost("fresh", 8)
	if err := r.Recycle("default"); err != nil {
		t.Fatal(err)
	}
	r.await("the old node to drain", hour, func() bool { return r.node(hosts[0]).State != heartbeat.Running })
	want(r, "the new one is borrowed", fresh.Borrowed(), true)
}

func TestAReclaimThatIsRepeatedIsMadeOnceAndOneOfNothingIsRefused(t *testing.T) {
	r, _, _ := working(t, 2)
	request := grow.Reclaim{Nodes: 1, By: r.Now.Add(hour), Force: true}
	for range 2 {
		if status, err := r.Reclaim(request); err != nil || status.ID != 1 {
			t.Fatalf("got %+v, %v", status, err)
		}
	}
	request.Nodes = 5
	if status, err := r.Reclaim(request); err != nil || status.Nodes != 1 {
		t.Fatalf("got %+v, %v", status, err)
	}
	request.By = request.By.Add(hour)
	if _, err := r.Reclaim(request); !errors.Is(err, grow.ErrConflict) {
		t.Errorf("with nothing left, got %v", err)
	}
}

func TestALeaseForWhichAReclaimLeavesNoRoomRaisesItsAlertBeforeItBegins(t *testing.T) {
	r, _, _ := working(t, 2)
	err := r.Lease(grow.Lease{Name: "course", Pool: "default", Nodes: 2, From: r.Now.Add(5 * hour)})
	status, reclaimErr := r.Reclaim(grow.Reclaim{Nodes: 1, By: r.Now.Add(hour)})
	if err = errors.Join(err, reclaimErr); err != nil || len(status.Squeezes) != 1 {
		t.Fatalf("got %+v, %v", status, err)
	}
	r.Run(second)
	r.wantAlert("lease-short", true)
}
