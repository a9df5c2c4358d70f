//go:build unix

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// moments each bring the one machine to a point in its life, and hold it there.
// What they return lets it go on, and gives the jobs that must then be running.
var moments = map[string]func(s *site) (carryOn func() []int){
	"just after the launch": func(s *site) func() []int {
		job := s.Submit(lab.Job{Cores: 1})
		s.FailHead(head.AssignTemplate, head.ServerError)
		s.await("the launch", func(now lab.Snapshot) bool { return now.Launches == 1 })
		return func() []int { s.HealHead(); return []int{job} }
	},
	"provisioning": func(s *site) func() []int {
		s.FreezeNode(firstHost, head.Provisioning)
		job := s.Submit(lab.Job{Cores: 1})
		s.await("the template", func(now lab.Snapshot) bool { return len(now.Entries) == 1 && now.Entries[0].State == head.Provisioning })
		return func() []int { s.ThawNode(firstHost); return []int{job} }
	},
	"running": func(s *site) func() []int {
		job := s.startJob(lab.Job{Cores: 1})
		return func() []int { return []int{job} }
	},
	"draining": func(s *site) func() []int {
		job := s.startJobUnderDrain()
		return func() []int { return []int{job} }
	},
	"killing": func(s *site) func() []int {
		s.DropCalls("KILL", 1)
		s.finish(s.startJob(lab.Job{Cores: 1}))
		s.await("the kill", func(now lab.Snapshot) bool { return now.MesosCalls["KILL"] > 0 })
		return func() []int { return nil }
	},
	"removing": func(s *site) func() []int {
		s.FailHead(head.RemoveNodes, head.ServerError)
		s.finish(s.startJob(lab.Job{Cores: 1}))
		s.await("the removal", func(now lab.Snapshot) bool { return now.HeadRequests[head.RemoveNodes] > 0 })
		return func() []int { s.HealHead(); return nil }
	},
}

func TestAControllerKilledAtAnyMomentLosesNothing(t *testing.T) {
	t.Parallel()
	for name, reach := range moments {
		t.Run(name, func(t *testing.T) {
			// The first machine wastes least. The second is there to be launched by mistake.
			s := newSite(t, lab.Options{Agents: append(lab.Machines("cn", 1, 8), lab.Machines("big", 1, 16)...), StepTime: 50 * time.Millisecond})
			p := s.run()
			carryOn := reach(s)
			p.Kill()

			p = s.run()
			p.WaitLine(because("started"), "1 saved node")
			p.WaitLine(because("subscribed"))
			outlast(p, siteIdle)
			jobs := carryOn()
			for _, job := range jobs {
				s.awaitRunning(job)
			}
			s.wantOneFramework(s.windDown(1, jobs...))
		})
	}
}

func TestAStoppedControllerLeavesItsJobsRunning(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t, lab.Options{})
			p := s.run()
			job := s.startJob(lab.Job{Cores: 9})
			stopGently(t, p, signal)

			seen := s.await("Mesos to notice", func(now lab.Snapshot) bool { return !now.Frameworks[0].Connected })
			wantSame(t, "live tasks", len(seen.LiveTasks()), 2)
			wantSame(t, "checkpointing", seen.Frameworks[0].Checkpoint, true)
			wantSame(t, "failover timeout", seen.Frameworks[0].FailoverTimeout, 520*7*24*time.Hour)

			s.run().WaitLine(twoBusy)
			s.wantOneFramework(s.windDown(2, job))
		})
	}
}

func stopGently(t *testing.T, p *testbin.Process, signal syscall.Signal) {
	t.Helper()
	p.Signal(signal)
	wantEnd(t, p, 0, because("stopped"))
}

func TestASecondProcessOnTheDirectoryIsRefused(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.run()
	job := s.startJob(lab.Job{Cores: 1})

	wantEnd(t, s.run(), 1, s.stateDir)
	wantEnd(t, s.teardown("--force"), 1, s.stateDir, "stop that controller first")
	wantSame(t, "subscriptions", s.windDown(1, job).MesosCalls["SUBSCRIBE"], 1)
}

func TestADamagedStateIsRefusedAndTheWayOutLosesNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 9})
	stopGently(t, p, syscall.SIGTERM)

	path := filepath.Join(s.stateDir, "state.db")
	whole, err := os.ReadFile(path)
	s.must(err)
	damaged := bytes.ReplaceAll(whole, []byte("lab.example"), []byte("lab.exXmple"))
	s.must(os.WriteFile(path, damaged, 0o600))
	id := s.Snapshot().Frameworks[0].ID
	wantEnd(t, s.run(), 1, path, "--framework-id", id)
	if after, err := os.ReadFile(path); err != nil || !bytes.Equal(after, damaged) {
		t.Errorf("the damaged file was changed: %v", err)
	}

	s.must(os.Rename(path, path+".damaged"))
	s.run("--framework-id", id).WaitLines(2, ofKind("transition"), because("adopted"))
	s.wantOneFramework(s.windDown(2, job))
}

func TestWithTheStateLostTheIDFromTheLogAdoptsTheNodes(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 9})
	id := s.Snapshot().Frameworks[0].ID
	s.awaitLoggedLine(id)
	p.Kill()
	s.must(os.RemoveAll(s.stateDir))

	p = s.run("--framework-id", id)
	p.WaitLine(twoBusy)
	outlast(p, siteIdle)
	// From now on the flag is not needed.
	p.Kill()
	s.run()
	s.wantOneFramework(s.windDown(2, job))
}
