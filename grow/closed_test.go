package grow_test

import (
	"testing"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/hpcclient"
)

func TestWhoeverGetsAReturnedMachineNextIsLeftAlone(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Closed, hour)

	theirs := r.Head.AddForeignNode("CN1")
	for _, phase := range []hpcclient.Phase{hpcclient.Unapproved, hpcclient.Preparing, hpcclient.Offline} {
		theirs.Phase = phase
		r.Run(5 * second)
	}
	theirs.Phase, theirs.Groups = hpcclient.Online, []string{"Mesos", "Render"}
	r.Run(minute)
	theirs.Failed = true
	r.Run(minute)
	theirs.Failed = false
	r.Run(15 * minute)
	want(r, "removals", r.Head.Orders[hpcclient.Remove]["CN1"], 1)
	want(r, "rows", len(r.Core.Status().Nodes), 0)
}

func TestAMachineThatNeverCameBackDoesNotClaimItsNameForEver(t *testing.T) {
	r, hosts, _ := working(t, 1)
	hosts[0].PowerOff()
	r.awaitState(hosts[0], heartbeat.Closed, hour)
	r.Run(hour)
	drains := r.Head.Orders[hpcclient.Drain]["CN1"]
	r.Head.AddForeignNode("CN1", "Finance")
	r.Run(minute)
	want(r, "drains", r.Head.Orders[hpcclient.Drain]["CN1"], drains)
}

func TestAnEntryThatComesBackInServiceIsRemovedOnceItIsDead(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	r.Head.Finish(jobs[0])
	r.awaitState(hosts[0], heartbeat.Closed, hour)
	r.Run(14 * minute)
	r.Head.AddLeftover(hosts[0], "Mesos")
	r.Run(6 * minute)
	r.wantEmpty()
}

func TestAHiddenEntryFromTheLastLifeIsNotTakenForANodeThatNeverJoined(t *testing.T) {
	r, hosts, jobs := working(t, 1)
	hosts[0].Entry().Hidden = true
	hosts[0].PowerOff()
	r.Run(minute)
	hosts[0].Recover()
	r.await("the job runs again", 2*minute, jobs[0].Running)
	if err := r.Core.DrainNode("cn1", false, r.Now); err != nil {
		t.Fatal(err)
	}
	r.Run(minute)
	r.wantHeld(1)
}

func TestSomeoneElsesEntryIsNotInheritedFromAnAdoptedLife(t *testing.T) {
	r := start(t)
	h := r.AddHost("cn1", 8)
	theirs := r.Head.AddForeignNode("CN1", "ComputeNodes")
	launchWhileHidden := func() {
		theirs.Hidden = true
		r.await("the launch", 10*minute, h.Borrowed)
		theirs.Hidden = false
		r.Run(minute)
	}
	r.demand(hpcclient.Demand{Cores: 1})
	launchWhileHidden()
	r.LoseState()
	r.Restart()
	r.Run(minute)
	r.Mesos.RemoveFramework()
	r.awaitState(h, heartbeat.Closed, minute)

	launchWhileHidden()
	r.wantAlert("name-collision", true)
	want(r, "kinds of order", len(r.Head.Orders), 0)
}
