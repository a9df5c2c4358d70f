package grow_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

// report prints the log, and then how the world stands. It leaves out the lender's own
// calls, and the first orders of every setup, which raw/life shows.
func (s *simStage) report() string {
	var out strings.Builder
	events := slices.DeleteFunc(s.Events, func(e grow.Event) bool {
		isLendersOwn := e.Kind == grow.Acted && e.Node == ""
		isSetup := e.Action == string(hpcclient.Admit) || e.Action == string(hpcclient.Group)
		return isLendersOwn || isSetup || e.Reason == grow.ReasonSubscribed
	})
	for len(events) > 0 {
		at, size := clock(events[0].Time), 1
		for size < len(events) && clock(events[size].Time) == at {
			size++
		}
		writeSecond(&out, at, events[:size])
		events = events[size:]
	}
	s.Events = nil
	fmt.Fprintf(&out, "%s == %s\n", clock(s.Now), s.summary())
	return out.String()
}

// writeSecond sorts events by subject, since the order among nodes is an accident
// of batching. Nodes that did the same share their lines.
func writeSecond(out *strings.Builder, at string, events []grow.Event) {
	type subject struct{ node, pool string }
	stories := map[subject][]string{}
	for _, e := range events {
		about := subject{node: e.Host}
		if e.Kind == grow.Declined || e.Host == "" {
			about = subject{pool: e.Pool}
		}
		stories[about] = append(stories[about], describeEvent(e))
	}
	// What concerns the whole site comes from reads that run side by side.
	slices.Sort(stories[subject{}])
	subjects := slices.SortedFunc(maps.Keys(stories), func(a, b subject) int {
		return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.pool, b.pool))
	})
	for i, first := range subjects {
		story, names := stories[first], cmp.Or(first.node, first.pool, "site")
		for _, other := range subjects[i+1:] {
			if first.node != "" && story != nil && slices.Equal(stories[other], story) {
				names += "," + other.node
				delete(stories, other)
			}
		}
		for _, line := range story {
			fmt.Fprintln(out, at, names, line)
		}
	}
}

// summary goes by what is true in the world, but for the alerts.
func (s *simStage) summary() string {
	var held, left, jobs, alerts []string
	for _, h := range s.Mesos.Hosts {
		isInUse := func(task *sim.Task) bool { return task.Host.NodeName() == h.NodeName() }
		if h.Borrowed() {
			held = append(held, h.Name)
		} else if h.Entry() != nil && !slices.ContainsFunc(s.Mesos.Live(), isInUse) {
			left = append(left, h.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
		job, state := s.jobs[name], " waits"
		if job.Lost > 0 {
			state = " lost its node"
		} else if job.Running() {
			state = " runs"
		}
		if job.Ended.IsZero() {
			jobs = append(jobs, name+state)
		}
	}
	if s.Core != nil {
		for _, alert := range s.Core.Status().Alerts {
			alerts = append(alerts, string(alert.Reason))
		}
	}

	parts := []string{"held: " + cmp.Or(strings.Join(held, " "), "none")}
	add := func(holds bool, part string) {
		if holds {
			parts = append(parts, part)
		}
	}
	add(left != nil, "left on the head: "+strings.Join(left, " "))
	add(jobs != nil, "jobs: "+strings.Join(jobs, ", "))
	add(alerts != nil, "alerts: "+strings.Join(alerts, " "))
	add(!s.Mesos.Suppressed(), "wants offers")
	add(s.Unregistered, "unregistered")
	return strings.Join(parts, "; ")
}
