package mesos

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/framework"
	"github.com/hpcpool/hpcpool/grow"
)

var wholeAgent = framework.Resources{CPUs: 8, MemoryMB: 16384}

func idleAgent(change func(*framework.Agent)) framework.Agent {
	agent := framework.Agent{Host: "cn01", Active: true, Total: wholeAgent, Attributes: []framework.Attribute{{Name: "os", Value: "linux"}}}
	if change != nil {
		change(&agent)
	}
	return agent
}

func TestTheRoomHasTheAgentsThatAPoolWouldTake(t *testing.T) {
	pool := &grow.Pool{Name: "p", Role: "hpc", OS: "linux", MinCores: 4}
	for name, test := range map[string]struct {
		change      func(*framework.Agent)
		total, free int
	}{
		"idle":                  {nil, 1, 1},
		"partly in use":         {func(a *framework.Agent) { a.Allocated.MemoryMB = 32 }, 1, 0},
		"reserved for the pool": {func(a *framework.Agent) { a.Reserved = map[string]framework.Resources{"hpc": wholeAgent} }, 1, 1},
		"reserved for another":  {func(a *framework.Agent) { a.Reserved = map[string]framework.Resources{"web": {CPUs: 1}} }, 0, 0},
		"inactive":              {func(a *framework.Agent) { a.Active = false }, 0, 0},
		"of another system":     {func(a *framework.Agent) { a.Attributes[0].Value = "windows_server" }, 0, 0},
		"too small":             {func(a *framework.Agent) { a.Total.CPUs = 2 }, 0, 0},
		"with GPUs":             {func(a *framework.Agent) { a.Total.GPUs = 1 }, 0, 0},
	} {
		if got, want := roomFor(pool, []framework.Agent{idleAgent(test.change)}), (grow.Room{Pool: "p", Total: test.total, Free: test.free}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

// roomRig is a master that takes no call but for the list of agents. Its story has each of those, and all that the core is told.
type roomRig struct {
	Master
	*testing.T
	n          *Negotiator
	start, now time.Time
	story      []string
}

func newRoomRig(t *testing.T) *roomRig {
	t.Helper()
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	r := &roomRig{T: t, start: start, now: start}
	r.n = NewNegotiator("", r, func(event grow.LenderEvent) {
		switch event := event.(type) {
		case grow.RoomChanged:
			r.note(fmt.Sprint(event.Pools))
		case grow.Event:
			r.note(string(event.Reason))
		}
	})
	r.n.SetPools([]grow.Pool{{Name: "p", Role: "*"}})
	r.n.Handle(framework.Subscribed{FrameworkID: "f"}, start)
	return r
}

func (r *roomRig) ListAgents() { r.note("list") }

func (r *roomRig) note(what string) {
	r.story = append(r.story, fmt.Sprint(r.now.Sub(r.start), " ", what))
}

func (r *roomRig) watch(pools ...string) { r.n.Apply(grow.LenderPlan{WatchRoom: pools}, r.now) }

func (r *roomRig) answer(err error) { r.n.AgentsListed([]framework.Agent{idleAgent(nil)}, err, r.now) }

// expect lets time pass, with a step only when the negotiator asks for one.
func (r *roomRig) expect(span time.Duration, want string) {
	r.Helper()
	end := r.now.Add(span)
	for next := r.n.Step(r.now); !next.IsZero() && !next.After(end); next = r.n.Step(r.now) {
		r.now = next
	}
	if got := strings.Join(r.story, ", "); got != want {
		r.Errorf("got %q, want %q", got, want)
	}
	r.now, r.story = end, nil
}

func TestAgentsAreListedOnlyWhileTheRoomIsWatched(t *testing.T) {
	r := newRoomRig(t)
	r.expect(time.Minute, "")
	r.watch("p")
	r.expect(time.Second, "1m0s list, 1m0s []")
	r.answer(nil)
	r.expect(5*time.Second, "1m1s [{p 1 1 false}], 1m6s list")
	r.answer(nil)
	r.expect(time.Second, "")

	// A pool that is idle on and off costs no more than one that stays idle.
	r.watch()
	r.watch("p")
	r.expect(time.Second, "1m7s [{p 1 1 false}]")
	r.watch()
	r.expect(time.Minute, "")
	r.watch("p")
	r.expect(0, "2m8s list, 2m8s []")
}

func TestTheRoomIsNotKnownWhileTheListFailsOrIsLate(t *testing.T) {
	r, refused := newRoomRig(t), errors.New("login refused")
	r.watch("p")
	r.expect(0, "0s list, 0s []")
	r.answer(nil)
	r.expect(time.Minute, "0s [{p 1 1 false}], 5s list, 15s []")
	r.answer(nil)
	r.expect(5*time.Second, "1m0s [{p 1 1 false}], 1m5s list")
	r.answer(refused)
	r.expect(5*time.Second, "1m5s "+string(grow.ReasonCallFailed)+", 1m5s [], 1m10s list")
	r.answer(refused)
	r.expect(5*time.Second, "1m15s list")
	r.answer(nil)
	r.expect(0, "1m15s [{p 1 1 false}]")

	r.n.SetPools([]grow.Pool{{Name: "p", Role: "*", MinCores: 64}})
	r.expect(0, "1m15s [{p 0 0 false}]")
}
