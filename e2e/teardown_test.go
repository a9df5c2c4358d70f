package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const allGivenBack = "Everything is given back"

// leaveBusyAndIdleNode ends a controller that holds two nodes, and returns the job on one of them.
func (s *site) leaveBusyAndIdleNode() (job int) {
	s.t.Helper()
	p := s.run("--min-nodes", "2")
	p.WaitLines(2, becomes("running"))
	job = s.startJob(lab.Job{Cores: 1})
	p.Kill()
	return job
}

func (s *site) wantUnregistered() {
	s.t.Helper()
	seen := s.Snapshot()
	wantSame(s.t, "live tasks", seen.LiveTasks(), nil)
	wantSame(s.t, "entries", seen.Entries, nil)
	if len(seen.Frameworks) != 1 || !seen.Frameworks[0].Removed {
		s.t.Errorf("frameworks: %+v", seen.Frameworks)
	}
}

func TestATeardownWaitsForJobsAndTheNextRunStartsAfresh(t *testing.T) {
	s := newSite(t, lab.Options{})
	job := s.leaveBusyAndIdleNode()
	s.Submit(lab.Job{Cores: 24}) // Neither demand nor a minimum may keep a node.

	p := s.teardown("--min-nodes", "2")
	p.WaitLine("nodes left: 1", "wait for jobs", s.Snapshot().Job(job).Nodes[0])
	s.finish(job)
	wantEnd(t, p, 0, allGivenBack)
	s.wantUnregistered()
	wantSame(t, "launches", s.Snapshot().Launches, 2)

	wantEnd(t, s.teardown(), 0, "Nothing to give back")
	p = s.run()
	p.WaitLine(because("started"), "0 saved nodes")
	p.WaitLine(because("subscribed"))
	wantSame(t, "lines about the old framework", p.Lines(because("framework-removed")), nil)
}

func TestATeardownWaitsForAJobOnAHeadThatShowsItsNodeOfflineAtOnce(t *testing.T) {
	s := newSite(t, lab.Options{Quirks: lab.Quirks{OfflineAtOnce: true}})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 1})
	p.WaitLine(becomes("running"))
	p.Kill()

	p = s.teardown()
	p.WaitLine("nodes left: 1", "wait for jobs")
	s.await("the node is offline", func(seen lab.Snapshot) bool { return seen.Entries[0].State == "Offline" })
	looks := s.Snapshot().HeadRequests[head.CheckIdle]
	s.await("more looks", func(seen lab.Snapshot) bool { return seen.HeadRequests[head.CheckIdle] > looks+3 })
	s.finish(job)
	wantEnd(t, p, 0, allGivenBack, "returned: 1")
}

func TestATeardownInTheWrongFolderNamesTheFrameworkThatHoldsMachines(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.leaveBusyAndIdleNode()
	id := s.Snapshot().Frameworks[0].ID

	wrong := filepath.Join(s.dir, "wrong")
	wantEnd(t, s.teardown("--state-dir", wrong), 1, "returned: 0", "another framework", id)
	wantEnd(t, s.teardown("--state-dir", wrong, "--framework-id", "mistyped"), 1, "returned: 0", "another framework", id)
	wantEnd(t, s.teardown("--state-dir", wrong, "--framework-name", "renamed"), 1, "returned: 0", "CN01, CN02")
	s.wantOneFramework(s.Snapshot())
	wantSame(t, "live tasks", len(s.Snapshot().LiveTasks()), 2)
}

func TestAForcedTeardownDoesNotWaitForJobs(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.excused = world.KilledUnderJob
	job := s.leaveBusyAndIdleNode()
	// It waits no longer than the settle time for the head to remove an entry.
	wantEnd(t, s.teardown("--force", "--settle-time", "15s"), 0, allGivenBack)
	s.wantUnregistered()
	wantSame(t, "times that the job lost its node", s.Snapshot().Job(job).Lost, 1)
}

func TestAnInterruptedTeardownCarriesOnWhenRunAgain(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send Ctrl-C to one process")
	}
	s := newSite(t, lab.Options{})
	job := s.leaveBusyAndIdleNode()
	p := s.teardown()
	p.WaitLine("nodes left: 1", "wait for jobs")
	p.Signal(os.Interrupt)
	wantEnd(t, p, 1, "run it again")
	s.wantOneFramework(s.Snapshot())

	s.finish(job)
	wantEnd(t, s.teardown(), 0, allGivenBack)
	s.wantUnregistered()
}

func TestATeardownWithNoStateRegistersNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	wantEnd(t, s.teardown(), 0, "Nothing to give back", s.stateDir, "--framework-id")
	wantSame(t, "frameworks", s.Snapshot().Frameworks, nil)
	wantEnd(t, s.teardown("--mesos", s.ControlURL), 1, "cannot be ruled out")
	wantEnd(t, s.teardown("--mesos", s.deadServer()), 1, "cannot be ruled out")
}
