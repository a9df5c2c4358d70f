package grow_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour
)

// rig is a simulation whose invariants fail the test.
type rig struct {
	*sim.Sim
	t *testing.T
}

// start runs these pools, or one with the defaults.
func start(t *testing.T, pools ...grow.Pool) rig {
	t.Helper()
	if pools == nil {
		pools = []grow.Pool{sim.Pool("")}
	}
	r := rig{sim.New(sim.Config(pools...), 1), t}
	failedBefore := t.Failed()
	t.Cleanup(func() {
		for _, violation := range r.Violations {
			t.Error(violation)
		}
		if t.Failed() && !failedBefore {
			t.Log("\n" + r.story(func(grow.Event) bool { return true }))
		}
	})
	return r
}

func pool(group string, change func(*grow.Pool)) grow.Pool {
	p := sim.Pool(group)
	change(&p)
	return p
}

// working starts a rig whose hosts each run one endless job.
func working(t *testing.T, count int, pools ...grow.Pool) (rig, []*sim.Host, []*sim.Job) {
	t.Helper()
	r := start(t, pools...)
	hosts, jobs := r.AddHosts("cn", count, 8), make([]*sim.Job, count)
	for i := range jobs {
		jobs[i] = r.Head.Submit(sim.Job{Nodes: 1})
	}
	r.Run(30 * second)
	r.wantHeld(count)
	return r, hosts, jobs
}

func (r rig) demand(d hpcclient.Demand) {
	r.Head.FixedDemand = map[string]hpcclient.Demand{"default": d}
}

func (r rig) await(what string, limit time.Duration, done func() bool) {
	r.t.Helper()
	if !r.RunUntil(limit, done) {
		r.t.Fatalf("%s: not within %s", what, limit)
	}
}

func (r rig) awaitState(h *sim.Host, state heartbeat.State, limit time.Duration) {
	r.t.Helper()
	r.await(h.Name+" "+string(state), limit, func() bool { return r.node(h).State == state })
}

func (r rig) node(h *sim.Host) grow.NodeStatus {
	if r.Core != nil {
		for _, n := range r.Core.Status().Nodes {
			if n.Host == h.Name {
				return n
			}
		}
	}
	return grow.NodeStatus{}
}

func want[T comparable](r rig, what string, got, wanted T) {
	r.t.Helper()
	if got != wanted {
		r.t.Fatalf("at %s, %s: got %v, want %v", r.Now.Sub(sim.Start), what, got, wanted)
	}
}

func (r rig) wantHeld(count int) {
	r.t.Helper()
	want(r, "machines held", len(r.Mesos.Live()), count)
}

func (r rig) wantLaunches(count int) {
	r.t.Helper()
	want(r, "launches", len(r.Mesos.Tasks), count)
}

// wantHosts compares the short names of the machines held.
func (r rig) wantHosts(names string) {
	r.t.Helper()
	var held []string
	for _, task := range r.Mesos.Live() {
		held = append(held, strings.ToLower(task.Host.NodeName()))
	}
	want(r, "hosts held", strings.Join(held, " "), names)
}

func (r rig) wantEmpty() {
	r.t.Helper()
	r.wantHeld(0)
	want(r, "entries on the head", r.Head.BorrowedEntries(), 0)
	want(r, "offers suppressed", r.Mesos.Suppressed(), true)
}

func (r rig) wantAlert(reason heartbeat.Reason, raised bool) {
	r.t.Helper()
	alerts := r.Core.Status().Alerts
	want(r, "alert "+string(reason), slices.ContainsFunc(alerts, func(e grow.Event) bool { return e.Reason == reason }), raised)
}

func (r rig) events(kind grow.EventKind, reason heartbeat.Reason) []grow.Event {
	return slices.DeleteFunc(slices.Clone(r.Events), func(e grow.Event) bool { return e.Kind != kind || e.Reason != reason })
}

// refusals sums up why the first pool has declined machines.
func (r rig) refusals() string {
	var parts []string
	for _, refusal := range r.Core.Status().Pools[0].Refusals {
		parts = append(parts, fmt.Sprint(refusal.Count, " ", refusal.Reason))
	}
	return strings.Join(parts, ", ")
}

func (r rig) story(keep func(grow.Event) bool) string {
	var story strings.Builder
	for _, e := range r.Events {
		if keep(e) {
			words := []string{e.Time.Sub(sim.Start).Round(time.Second).String(), e.Node, e.Action, string(e.To), "(" + string(e.Reason) + ")", e.Detail}
			story.WriteString(strings.Join(strings.Fields(strings.Join(words, " ")), " ") + "\n")
		}
	}
	return story.String()
}
