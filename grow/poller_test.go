package grow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestANodeIsReadEverMoreRarelyWhileItDoesNotChange(t *testing.T) {
	r, hosts, _ := working(t, 1)
	r.drainAll(hosts)
	looksIn := func(d time.Duration) int {
		before := r.Head.Looks
		r.Run(d)
		return r.Head.Looks - before
	}
	early := looksIn(10 * second)
	r.Run(5 * minute)
	if late := looksIn(minute); early < 9 || late > 5 {
		t.Errorf("%d reads in the first 10 s of a drain, and %d in its sixth minute", early, late)
	}
	want(r, "state", r.node(hosts[0]).State, heartbeat.Draining)
}

func TestANodeIsReadCloselyWhenItIsExpectedToJoin(t *testing.T) {
	const jobs = 10
	r := start(t)
	for i := range time.Duration(jobs) {
		// The hosts come up at every point of the poll.
		boot := 2*minute + i*second/jobs
		r.AddHost(fmt.Sprint("cn", int(i)), 8).BootTime = boot
		looks, job := r.Head.Looks, r.Head.Submit(sim.Job{Nodes: 1})
		r.await("the job's start", 2*boot, func() bool { return !job.Started.IsZero() })
		if looks = r.Head.Looks - looks; looks > 300 {
			t.Errorf("%d reads during a boot of %s", looks, boot)
		}
		launch := r.events(grow.Transition, grow.ReasonDemand)[i]
		if late := job.Started.Sub(launch.Time) - boot - 2*r.Head.StepTime; i > 0 && late > second/2 {
			t.Errorf("job %d started %s late", i, late)
		}
		r.Run(minute)
	}
}

// demandReads drives a poller for an hour with a head whose nth read of the demand takes so long.
func demandReads(t *testing.T, takes func(n int) time.Duration) (reads int, busy time.Duration) {
	t.Helper()
	core, err := grow.New(sim.Config(sim.Pool("")), grow.State{}, sim.Start)
	if err != nil {
		t.Fatal(err)
	}
	poller, answerAt := grow.NewPoller(core), time.Time{}
	for now := sim.Start; now.Before(sim.Start.Add(hour)); {
		plan := poller.Decide(now)
		if plan.Save != nil {
			core.Saved(nil, now)
		}
		if reads > 2 && !core.Overview().DemandKnown && takes(reads-1) == takes(reads-2) {
			t.Fatalf("the demand is not known after %s", now.Sub(sim.Start))
		}
		if plan.ReadDemand {
			answerAt, busy = now.Add(takes(reads)), busy+takes(reads)
			reads++
		}
		if now = plan.Wake; !answerAt.IsZero() && answerAt.Before(now) {
			now, answerAt = answerAt, time.Time{}
			poller.DemandRead(map[string]hpcclient.Demand{}, nil, now)
		}
	}
	return reads, busy
}

func TestACostlyDemandTakesUnderATenthOfTheTime(t *testing.T) {
	for _, cost := range []time.Duration{1500 * time.Millisecond, 4 * second, 10 * second} {
		if reads, busy := demandReads(t, func(int) time.Duration { return cost }); busy > hour/10 || busy < hour/14 {
			t.Errorf("%d reads of %s each took %s of an hour", reads, cost, busy)
		}
	}
}

func TestAQuickDemandIsReadAtEveryPollEvenAfterASlowReply(t *testing.T) {
	reads, _ := demandReads(t, func(n int) time.Duration {
		if n == 100 {
			return 10 * second
		}
		return 300 * time.Millisecond
	})
	if reads < 3600-25 {
		t.Errorf("%d reads in an hour", reads)
	}
}
