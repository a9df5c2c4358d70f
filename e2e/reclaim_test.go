package e2e

import (
	"net/http"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// fill starts a job on each of the three machines in turn.
func (s *site) fill() (jobs []int) {
	s.t.Helper()
	for range 3 {
		jobs = append(jobs, s.startJob(lab.Job{Cores: 8}))
	}
	return jobs
}

func (s *site) awaitEntries(state head.NodeState, count int) {
	s.t.Helper()
	s.await("entries that are "+string(state), func(now lab.Snapshot) bool {
		found := 0
		for _, entry := range now.Entries {
			if entry.State == state {
				found++
			}
		}
		return found == count
	})
}

func TestAReclaimKeepsTheFirstNodeToEmptyAndHoldsThePoolDownThroughACrash(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	jobs := s.fill()
	d.comesToSay("explain cn03", "is running a job")
	d.says("reclaim --nodes 1 --by 1h --dry-run", 0, "nothing was changed", "is not known", "It drains 2 nodes more", "at most 2 nodes")
	d.says("reclaim list", 0, "There is no reclaim.")
	d.says("reclaim --nodes 1 --by 1h", 0, "Reclaim 1 wants 1 machine back", "No job is ended")
	s.awaitEntries(head.Draining, 3)
	d.comesToSay("explain cn03", "only in case it is free before")

	d.controller.Kill()
	d = s.openDesk()
	waiting := s.Submit(lab.Job{Cores: 8})
	s.finish(jobs[2])
	d.controller.WaitLine(because("reclaim-met"))
	d.controller.WaitLines(2, becomes("running"), because("reprieved"))
	d.comesToSay("explain default", "at its maximum of 2 nodes", "Reclaim 1 is met", "'hpcpool reclaim cancel 1'")
	d.wantReply("GET /metrics", http.StatusOK, `hpcpool_reclaim_outstanding_nodes{pool="default",reclaim="1"} 0`)
	wantSame(t, "machines held", hostsOf(s.Snapshot().LiveTasks()), []string{firstHost, "cn02.lab.example"})

	d.says("reclaim cancel 1", 0, "cancelled")
	s.awaitRunning(waiting)
	s.windDown(4, jobs[0], jobs[1], waiting)
}

func TestAReclaimEndsAJobOnlyWithForceAndKeepsANamedHostAway(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.excused = world.KilledUnderJob
	d := s.openDesk()
	jobs := s.fill()
	d.says("reclaim cn09 --by 1h", 2, "cn09")
	d.says("reclaim cn01 --by 1s", 0)
	d.controller.WaitLine(ofKind("alert"), because("deadline-at-risk"), "CN01")
	d.comesToSay("status", "1 default overdue 0/1")

	d.says("reclaim cn02 --by 2s --force", 0)
	d.controller.WaitLine(because("reclaim-met"), "reclaim 2")
	s.Finish(jobs[1])
	s.finish(jobs[0], jobs[2])
	s.awaitNothingLeft()
	job := s.startJob(lab.Job{Cores: 8})
	wantSame(t, "machines held", hostsOf(s.Snapshot().LiveTasks()), []string{"cn03.lab.example"})
	s.windDown(4, job)
}

func TestARecycleReplacesTheNodesThatANewSetupOutdates(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--settle-time", "2s", "--config", s.write("site.yaml", "min_nodes: 2\nenv: [IMAGE=old]"))
	s.awaitEntries(head.Online, 2)
	s.write("site.yaml", "min_nodes: 2\nenv: [IMAGE=new]")
	d.says("reload", 0)
	d.comesToSay("status", "2 nodes with an older setup", "running (older setup)")

	d.says("recycle", 0, "default are being replaced")
	d.controller.WaitLine(because("recycle-ended"))
	wantSame(t, "launches", s.Snapshot().Launches, 4)
	d.comesToSay("status --json", `"recycling": false, "outdated": 0`)
	// The minimum never had to borrow again, since each new node came before an old one went.
	wantSame(t, "launches for the minimum", len(d.controller.Lines(becomes("provisioning"), because("minimum"))), 2)
}

func TestAMachineGoesBackByItsMaximumAge(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run("--min-nodes", "1", "--max-node-age", "8s")
	p.WaitLine(becomes("draining"), because("max-age"))
	p.WaitLines(2, becomes("running"))
}
