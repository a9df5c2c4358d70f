package grow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// rawStage gives a bare core its inputs one by one, and prints its plans.
//
//	connect | offer HOST cores=N | task HOST STATUS       the lender speaks
//	demand cores=N | order-done                           the head answers
//	node HOST [phase= health= activity= groups=]          ... about a node; with no phase, it lists none
//	saved                                                 the write returns, as do any that follow it at once
//	wait DURATION
//	room [total=N free=N [owner-waits]] | disconnect      the lender tells its room, or that it cannot
//	pool key=value...                                     the settings change
//	borrow HOST                                           all of raw/life until its job runs, unseen
type rawStage struct {
	core *grow.Core
	pool grow.Pool
	now  time.Time
	// tasks are by host, and orders await their answers.
	tasks  map[string]grow.Task
	orders []grow.Order
	// saving is set by "saved", until the end of its block.
	saving bool
}

func newRawStage(t *testing.T) stage {
	t.Helper()
	core, err := grow.New(sim.Config(sim.Pool("")), grow.State{}, sim.Start)
	if err != nil {
		t.Fatal(err)
	}
	return &rawStage{core: core, pool: sim.Pool(""), now: sim.Start, tasks: map[string]grow.Task{}}
}

func (s *rawStage) do(c command) {
	s.now = s.now.Add(time.Millisecond)
	lookUp(c, map[string]func(){
		"connect": func() { s.core.HandleLenderEvent(grow.Connected{LenderID: "framework-1"}, s.now) },
		"offer": func() {
			host := c.word(0)
			offer := grow.Offer{ID: host, MachineID: host, Host: host, Role: "*", Attributes: []grow.Attribute{{Name: "os", Value: "windows_server"}}}
			c.scan(keys{"cores": &offer.Cores})
			s.core.HandleLenderEvent(grow.Offered{Offers: []grow.Offer{offer}}, s.now)
		},
		"task": func() {
			s.core.HandleLenderEvent(grow.TaskChanged{Task: lookUp(c, s.tasks, c.word(0)), Status: grow.TaskStatus(c.word(1))}, s.now)
		},
		"demand": func() {
			var demand hpcclient.Demand
			c.scan(keys{"cores": &demand.Cores})
			s.core.DemandRead(map[string]hpcclient.Demand{hpcclient.DefaultKey: demand}, nil, time.Time{}, s.now)
		},
		"node": func() {
			entries := []hpcclient.Node{{Name: c.word(0)}}
			e := &entries[0]
			if c.scan(keys{"phase": &e.Phase, "health": &e.Health, "activity": &e.Activity, "groups": &e.Groups}); e.Phase == hpcclient.Missing {
				entries = nil
			}
			s.core.NodesRead(grow.NodeRead{Hosts: c.words}, entries, nil, s.now)
		},
		"order-done": func() {
			for _, order := range s.orders {
				s.core.OrderDone(order.ID, nil, s.now)
			}
			s.orders = nil
		},
		"saved": func() { s.core.Saved(nil, s.now); s.saving = true },
		"wait":  func() { s.now = s.now.Add(c.duration()) },

		"disconnect": func() { s.core.HandleLenderEvent(grow.Disconnected{}, s.now) },
		"room": func() {
			rooms := []grow.Room{{Pool: s.pool.Name, OwnerWaits: c.has("owner-waits")}}
			if c.scan(keys{"total": &rooms[0].Total, "free": &rooms[0].Free}); rooms[0].Total == 0 {
				rooms = nil
			}
			s.core.HandleLenderEvent(grow.RoomChanged{Pools: rooms}, s.now)
		},
		"pool": func() {
			p := &s.pool
			c.scan(keys{"keep-warm": &p.KeepWarm, "headroom": &p.Headroom.Machines, "headroom-percent": &p.Headroom.Percent, "spares": &p.Limits.Spares})
			s.core.Reconfigure(sim.Config(*p), s.now)
		},
		"borrow": func() { s.borrow(c) },
	}, c.verb)()
}

func (s *rawStage) borrow(c command) {
	const (
		offline = "node HOST phase=offline health=healthy activity=idle"
		steps   = "saved, demand cores=8, offer HOST cores=8, node HOST, node HOST, saved, task HOST running, " +
			"node HOST phase=unapproved, node HOST phase=unapproved, saved, order-done, " + offline + ", order-done, " + offline + " groups=Mesos, " +
			"saved, order-done, node HOST phase=online health=healthy activity=busy groups=Mesos, saved, demand cores=0, wait 1m"
	)
	var story strings.Builder
	for step := range strings.SplitSeq(strings.ReplaceAll(steps, "HOST", c.word(0)), ", ") {
		s.do(parseCommand(c.t, c.place, step))
		story.WriteString(s.report())
	}
	if !strings.Contains(story.String(), c.word(0)+" -> running") {
		c.t.Fatalf("%s: it did not join:\n%s", c.place, &story)
	}
}

// report prints as one plan all the rounds that are due now.
func (s *rawStage) report() string {
	var out strings.Builder
	say := func(field string, values ...any) { fmt.Fprintf(&out, "%-8s %s", field, fmt.Sprintln(values...)) }
	for {
		plan := s.core.Decide(s.now)
		isDue := !plan.Wake.IsZero() && plan.Wake.Sub(plan.Time) < time.Microsecond
		if s.saving && plan.Save != nil {
			s.core.Saved(nil, s.now)
			plan.Save, isDue = nil, true
		}
		if s.followActions(plan, say); isDue {
			continue
		}
		s.saving = false
		for _, want := range plan.Lender.Wanted {
			say("want", "offers for pool", want.Pool, "("+want.Reason+"):", want.Shortfall)
		}
		for _, pool := range plan.Lender.WatchRoom {
			say("watch", "the room for pool", pool)
		}
		if plan.ReadDemand {
			say("read", "demand")
		}
		for _, host := range plan.ReadNodes.Hosts {
			say("read", "node", host)
		}
		if !plan.Wake.IsZero() {
			say("wake", clock(plan.Wake))
		}
		return out.String()
	}
}

func (s *rawStage) followActions(plan grow.Plan, say func(field string, values ...any)) {
	for _, e := range plan.Events {
		// The plan's own fields show the rest.
		if e.Kind != grow.Acted && e.Kind != grow.Declined {
			say("log", strings.TrimSpace(clock(e.Time)+" "+e.Host), describeEvent(e))
		}
	}
	if save := plan.Save; save != nil {
		parts := []string{save.LenderID}
		for _, record := range save.Nodes {
			parts = append(parts, record.Host+" "+string(record.State))
		}
		for _, name := range save.ForgottenNodes {
			parts = append(parts, "forget "+strings.ToLower(name))
		}
		say("save", strings.Join(parts, ", "))
	}
	for _, launch := range plan.Lender.Launches {
		s.tasks[launch.Host] = launch.Task
		say("launch", launch.Host)
	}
	for _, decline := range plan.Lender.Declines {
		say("decline", strings.Join(decline.OfferIDs, " "), "("+decline.Reason+") for", decline.For)
	}
	for _, task := range plan.Lender.Kills {
		say("kill", task.MachineID)
	}
	for _, order := range plan.Orders {
		s.orders = append(s.orders, order)
		say("order", order.Step, strings.Join(order.Names, " "))
	}
}
