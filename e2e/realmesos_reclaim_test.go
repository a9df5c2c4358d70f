package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func TestRealMesosGivesAReclaimedMachineToItsOwnerUntilTheReclaimEnds(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	d := r.openDesk()
	first := r.startJob(lab.Job{Cores: 8})
	kept := r.heldHosts()
	second := r.startJob(lab.Job{Cores: 8})
	d.controller.WaitLines(2, because("busy"))
	d.says("reclaim --nodes 1 --by 1h", 0, "No job is ended")
	r.awaitEntries(head.Draining, 2)

	waiting := r.Submit(lab.Job{Cores: 8})
	r.finish(second)
	d.controller.WaitLine(because("reclaim-met"))
	wantSame(t, "machines held", r.heldHosts(), kept)
	wantEnd(t, testbin.Start(t, "exec", "--mesos", r.mesos.Address, "--whole-node", "--", "true"), 0)
	wantSame(t, "launches", len(d.controller.Lines(becomes("provisioning"))), 2)

	d.says("reclaim cancel 1", 0, "cancelled")
	r.awaitRunning(waiting)
	r.finish(first, waiting)
	r.mesos.Await("every machine to be returned", func() bool { return len(r.heldHosts()) == 0 })
}

func TestRealMesosHasAMachineBackForItsWindowAndLendsItAgainAfter(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	p := r.start("run", "--min-nodes", "1")
	p.WaitLine(becomes("running"))
	due := r.heldHosts()[0]

	start := time.Now().Add(30 * time.Minute).Truncate(time.Second)
	r.mesos.ScheduleMaintenance(due, start, time.Hour)
	p.WaitLine(becomes("draining"), because("maintenance"), start.UTC().Format(time.RFC3339))
	p.WaitLine(becomes("closed"))
	p.WaitLines(2, becomes("running"))
	job := r.Submit(lab.Job{Cores: 16})
	p.WaitLine(ofKind("declined"), because("maintenance"))
	if held := r.heldHosts(); len(held) != 1 || slices.Contains(held, due) {
		t.Errorf("%s is due for maintenance, and the machines held are %q", due, held)
	}

	// Mesos keeps a window that is over in its offers, and goes on asking for the machine.
	r.mesos.ScheduleMaintenance(due, time.Now().Add(-2*time.Hour), time.Hour)
	r.awaitRunning(job)
	r.mesos.Await("the past window to be accepted", func() bool { return r.frameworkMetric("calls/accept_inverse_offers") >= 2 })
	outlast(p, time.Second)
	wantSame(t, "drains", len(p.Lines(becomes("draining"))), 1)
	r.finish(job)
}

func TestRealMesosTakesAMachineDownUnderItsNode(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	p := r.start("run", "--min-nodes", "1")
	p.WaitLine(becomes("running"))
	down := r.heldHosts()[0]

	// The operator does not wait for the window, which is beyond the notice.
	r.mesos.ScheduleMaintenance(down, time.Now().Add(24*time.Hour), time.Hour)
	r.mesos.StartMaintenance(down)
	p.WaitLine(becomes("closed"), down)
	p.WaitLines(2, becomes("running"))
	if held := r.heldHosts(); len(held) != 1 || slices.Contains(held, down) {
		t.Errorf("%s is down, and the machines held are %q", down, held)
	}
	wantSame(t, "entries on the head", len(r.Snapshot().Entries), 1)
}
