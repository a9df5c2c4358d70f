package grow_test

import (
	"testing"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestATeardownWaitsForJobsUnlessForced(t *testing.T) {
	for _, force := range []bool{false, true} {
		r, _, jobs := working(t, 3, pool("", func(p *grow.Pool) { p.Limits.MinNodes = 2 }))
		r.Head.Finish(jobs[0])
		r.TearDown(force)
		r.Run(hour)
		want(r, "unregistered", r.Unregistered, force)
		if !force {
			r.wantHeld(2)
			r.Head.Finish(jobs[1])
			r.Head.Finish(jobs[2])
			r.await("the end", 20*second, func() bool { return r.Unregistered })
		}
		r.wantEmpty()
	}
}

func TestATeardownEndsThoughAnEntryThatCameBackIsStuck(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Closed, hour)
	entry := r.Head.AddLeftover(hosts[0], "Mesos")
	entry.Phase = hpcclient.Offline
	r.await("its removal", minute, func() bool { return entry.Phase == hpcclient.Removing })
	entry.Frozen = true
	r.TearDown(false)
	r.Run(4 * minute)
	want(r, "unregistered before the deadline", r.Unregistered, false)
	r.await("the end", 2*minute, func() bool { return r.Unregistered })
	want(r, "alerts", len(r.events(grow.Raised, "entry-stuck")), 1)
}

func TestAForcedTeardownDoesNotNeedTheHead(t *testing.T) {
	r, _, _ := working(t, 2)
	r.Head.Fault = sim.Errors
	r.Restart()
	r.TearDown(true)
	r.await("the end", 10*second, func() bool { return r.Unregistered })
}

func TestATeardownWithTheStateLostDoesNotTakeSilenceForNoTasks(t *testing.T) {
	r, _, jobs := working(t, 2)
	r.LoseState()
	r.Mesos.DropNext[sim.Reconcile] = 7
	r.Restart()
	r.TearDown(false)
	// The second try finds a state that is no longer empty.
	r.Run(second)
	r.Restart()
	r.TearDown(false)
	r.Run(10 * minute)
	r.wantHeld(2)
	r.Head.Finish(jobs[0])
	r.Head.Finish(jobs[1])
	r.await("the end", minute, func() bool { return r.Unregistered })
}

func TestATeardownWaitsWhileMesosReportsAStrayTask(t *testing.T) {
	r := start(t)
	r.Run(second)
	r.TearDown(false)
	for range 1000 {
		r.Core.HandleLenderEvent(grow.TaskChanged{Task: grow.Task{ID: "not-of-our-making"}, Status: grow.TaskRunning}, r.Now)
		r.Poke()
		r.Run(second)
	}
	want(r, "unregistered", r.Unregistered, false)
	r.wantAlert("stray-task", true)
	r.await("the end", 5*minute, func() bool { return r.Unregistered })
}
