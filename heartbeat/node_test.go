package heartbeat

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/hpcclient"
)

var (
	idleEntry   = hpcclient.Node{Phase: hpcclient.Online, Health: hpcclient.Healthy, Activity: hpcclient.Idle}
	busyEntry   = hpcclient.Node{Phase: hpcclient.Online, Health: hpcclient.Healthy, Activity: hpcclient.Busy}
	failedEntry = hpcclient.Node{Phase: hpcclient.Online, Health: hpcclient.Failed}
)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

func newNode(t *testing.T) *Node[struct{}] {
	t.Helper()
	return add(t, NewTable[struct{}](15), "cn1", "1")
}

func observe(n *Node[struct{}], entry hpcclient.Node, at int) {
	n.Observe(entry, second(at), second(at))
}

func TestASlowAnswerIsOldButStartsClocksLate(t *testing.T) {
	n := newNode(t)
	n.Observe(failedEntry, second(1), second(9))
	if since, _ := n.DeadClock(); !since.Equal(second(9)) || !n.ReadAt().Equal(second(1)) {
		t.Errorf("dead since %s, looked at %s", since, n.ReadAt())
	}
}

func TestALifePassesThroughTheFiveStates(t *testing.T) {
	n := newNode(t)
	for i, next := range []State{Running, Draining, Closing, Closed} {
		n.Move(next, "why", second(i))
		if n.State != next || n.Reason != "why" || !n.StateClock().Equal(second(i)) {
			t.Fatalf("after the move to %s: %+v", next, n.Record)
		}
	}
}

func TestAnIllegalMovePanics(t *testing.T) {
	n := newNode(t)
	defer func() {
		if recover() == nil || n.State != Provisioning {
			t.Errorf("provisioning went straight to %s", n.State)
		}
	}()
	n.Move(Closed, "why", start)
}

func TestTheIdleClockRunsFromTheLatestFreshStart(t *testing.T) {
	n := newNode(t)
	for _, step := range []struct {
		what string
		do   func()
		want int
	}{
		{"first seen idle", func() { observe(n, idleEntry, 1) }, 1},
		{"seen idle again", func() { observe(n, idleEntry, 2) }, 1},
		{"a new state", func() { n.Move(Running, "why", second(3)) }, 3},
		{"a job in between", func() { observe(n, busyEntry, 4); observe(n, idleEntry, 5) }, 5},
		{"one unclear look", func() { observe(n, hpcclient.Node{}, 6); observe(n, idleEntry, 7) }, 5},
		{"a gap", func() { n.RestartClocks(second(8)) }, 8},
	} {
		step.do()
		if since, idle := n.IdleClock(); !idle || !since.Equal(second(step.want)) {
			t.Errorf("after %s: idle %t since %s, want second %d", step.what, idle, since, step.want)
		}
	}
}

func TestOneGoodLookStopsTheDeadClock(t *testing.T) {
	n := newNode(t)
	observe(n, failedEntry, 1)
	observe(n, hpcclient.Node{}, 2)
	if since, dead := n.DeadClock(); !dead || !since.Equal(second(1)) {
		t.Errorf("dead %t since %s", dead, since)
	}
	observe(n, busyEntry, 3)
	if _, dead := n.DeadClock(); dead || !n.SeenAt().Equal(second(3)) {
		t.Errorf("dead %t, last seen %s", dead, n.SeenAt())
	}
}

func TestOnlyTheHeadsWordRulesOutAJob(t *testing.T) {
	for name, test := range map[string]struct {
		looks []hpcclient.Node
		want  bool
	}{
		"never listed":            {[]hpcclient.Node{{}}, false},
		"busy, then missing":      {[]hpcclient.Node{busyEntry, {}}, true},
		"busy, then in error":     {[]hpcclient.Node{busyEntry, failedEntry}, true},
		"idle, then missing":      {[]hpcclient.Node{idleEntry, {}}, false},
		"idle, then no answer":    {[]hpcclient.Node{idleEntry, {Phase: hpcclient.Online, Health: hpcclient.Healthy}}, true},
		"busy, then idle":         {[]hpcclient.Node{busyEntry, idleEntry}, false},
		"busy, then a new record": {[]hpcclient.Node{busyEntry, {Phase: hpcclient.Unapproved}}, true},
	} {
		n := newNode(t)
		for i, entry := range test.looks {
			observe(n, entry, i)
		}
		if n.MayHoldJob() != test.want {
			t.Errorf("%s: MayHoldJob is %t", name, n.MayHoldJob())
		}
	}
}

func TestARestoredNodeThatWasEverInServiceMayHoldAJob(t *testing.T) {
	n := newNode(t)
	observe(n, idleEntry, 1)
	restored, err := NewTable[struct{}](15).Add(n.Record)
	if err != nil || !restored.MayHoldJob() {
		t.Errorf("MayHoldJob is false after a restart (%v)", err)
	}
}
