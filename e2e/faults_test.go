package e2e

import (
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const twoBusy = `"busy":{"nodes":2,`

func TestNoFaultOfTheHeadKillsAnything(t *testing.T) {
	t.Parallel()
	const heartbeatTimeout = time.Second
	for name, fault := range map[string]head.Fault{
		"hang": head.Hang, "server error": head.ServerError, "HTML": head.HTMLPage, "empty list": head.EmptyList,
		"oversized": head.Oversized, "partial list": head.PartialList, "cut-off JSON": head.CutOffJSON, "lost reply": head.LostReply,
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{})
			p := s.run("--heartbeat-timeout", heartbeatTimeout.String(), "--head-timeout", "2s")
			job := s.startJob(lab.Job{Cores: 9})
			p.WaitLine(twoBusy)

			alerts := len(p.Lines(ofKind("alert")))
			s.FailHead(head.AllRoutes, fault)
			p.WaitLines(alerts+1, ofKind("alert"))
			outlast(p, 2*heartbeatTimeout)
			wantSame(t, "kills", s.Snapshot().Kills, 0)

			s.HealHead()
			s.windDown(2, job)
		})
	}
}

func TestACallThatMesosLosesIsMadeGood(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"ACCEPT", "KILL", "REVIVE"} {
		t.Run(call, func(t *testing.T) {
			// With one machine, blaming it for the loss would stall the job.
			s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
			p := s.run("--quarantine-time", "1h")
			p.WaitLine(because("subscribed"))
			s.DropCalls(call, 1)
			if sent := s.borrowAndReturn(lab.Job{Cores: 1}, 1).MesosCalls[call]; sent < 2 {
				t.Errorf("%s was sent %d times, so none was lost", call, sent)
			}
		})
	}
}

func TestAnOfferRescindedDuringItsLaunchIsNotTheHostsFault(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	s.RescindOnAccept(1)
	p := s.run("--quarantine-time", "1h")
	s.borrowAndReturn(lab.Job{Cores: 1}, 1)
	p.WaitLine(because("launch-lost"))
}

func TestJobsRunOnWhileTheSubscriptionIsLost(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*site){
		"silent stream":  func(s *site) { s.SilenceStream() },
		"cut stream":     func(s *site) { s.CutStream() },
		"master restart": func(s *site) { s.RestartMaster(2 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{HeartbeatInterval: 400 * time.Millisecond})
			p := s.run()
			first := s.startJob(lab.Job{Cores: 16})
			subscriptions := len(p.Lines(because("subscribed")))
			lose(s)
			p.WaitLines(max(subscriptions, 1)+1, because("subscribed"))

			second := s.startJob(lab.Job{Cores: 8})
			s.wantOneFramework(s.windDown(3, first, second))
		})
	}
}

// wantOneFramework checks that no restart or new subscription took a new id.
func (s *site) wantOneFramework(seen lab.Snapshot) {
	s.t.Helper()
	if len(seen.Frameworks) != 1 || seen.Frameworks[0].Removed {
		s.t.Errorf("frameworks: %+v", seen.Frameworks)
	}
}

func TestARemovedFrameworkRegistersAfreshAndClearsItsNodes(t *testing.T) {
	s := newSite(t, lab.Options{})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 9})
	s.RemoveFramework()
	p.WaitLine(because("framework-removed"))

	seen := s.await("the job to run again", func(now lab.Snapshot) bool {
		return now.Job(job).Lost > 0 && now.Job(job).State == lab.JobRunning && len(now.LiveTasks()) == 2
	})
	wantSame(t, "frameworks", len(seen.Frameworks), 2)
	s.Finish(job)
	s.windDown(4)

	// The new id is the one that was saved.
	p.Kill()
	s.run().WaitLine(because("subscribed"))
	wantSame(t, "frameworks after a restart", len(s.Snapshot().Frameworks), 2)
}

func TestAControllerThatIsReplacedStepsAsideWithFive(t *testing.T) {
	s := newSite(t, lab.Options{})
	old := s.run()
	job := s.startJob(lab.Job{Cores: 9})

	successor := s.run("--state-dir", t.TempDir(), "--framework-id", s.Snapshot().Frameworks[0].ID)
	wantEnd(t, old, 5, "steps aside")
	successor.WaitLines(2, ofKind("transition"), because("adopted"))
	seen := s.windDown(2, job)
	s.wantOneFramework(seen)
	wantSame(t, "subscriptions", seen.Frameworks[0].Subscriptions, 2)
}

func TestAHostThatFailsSetupIsFreedAndTheJobRunsElsewhere(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		setup           world.SetupBehaviour
		timeout, reason string
	}{
		"exit 1":         {world.SetupFails, "1h", "setup-failed"},
		"never listed":   {world.SetupHangs, "3s", "provision-timeout"},
		"stays in error": {world.SetupStaysInError, "3s", "provision-timeout"},
		"template fails": {world.SetupTemplateFails, "3s", "provision-timeout"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 4), StepTime: 50 * time.Millisecond})
			s.SetSetup(firstHost, test.setup)
			p := s.run("--provision-timeout", test.timeout, "--quarantine-time", "1h")
			job := s.Submit(lab.Job{Cores: 1})
			p.WaitLine(because(test.reason), firstHost, `"level":"warn"`)
			p.WaitLine(ofKind("declined"), because("quarantined"))
			s.windDown(1)
			outlast(p, time.Second)

			// On a loaded machine a good host could miss so short a timeout. The
			// bad one wastes less, so only its saved quarantine keeps it out.
			p.Kill()
			s.must(s.AddAgent(lab.Machines("good", 1, 8)[0]))
			s.run()
			s.awaitRunning(job)
			s.windDown(2, job)
		})
	}
}

func TestANodeWhoseServicesDieIsReplacedAfterTheHeartbeatTimeout(t *testing.T) {
	s := newSite(t, lab.Options{DeadAfter: 100 * time.Millisecond})
	p := s.run("--heartbeat-timeout", "1s", "--min-nodes", "1")
	p.WaitLine(becomes("running"))
	dead := s.Snapshot().Tasks[0]
	s.StopServices(dead.Host)

	p.WaitLine(because("unhealthy"), dead.ID)
	s.await("one healthy node on a new task", func(now lab.Snapshot) bool {
		return !now.Tasks[0].Live() && len(now.LiveTasks()) == 1 && len(now.Entries) == 1 && len(now.ReadyNodes()) == 1
	})
}

func TestOnlyTheDrainTimeoutEndsAJob(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.excused = world.KilledUnderJob
	d := s.openDesk("--config", s.write("site.yaml", "drain_timeout: 1h"))
	late := s.startJobUnderDrain()
	// Only now may the time run out, however long the job took to land.
	s.write("site.yaml", "drain_timeout: 3s")
	d.says("reload", 0)
	d.controller.WaitLine(becomes("closing"), because("drain-timeout"))
	s.await("the job to lose its node", func(now lab.Snapshot) bool { return now.Job(late).Lost == 1 })
}

func TestARebootedHostsEntryIsClearedAndItsJobRunsAgain(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8), DeadAfter: 100 * time.Millisecond})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 1})
	p.WaitLine(becomes("running"))
	s.RebootHost(firstHost)

	p.WaitLine(becomes("closing"), because("task-ended"))
	s.await("the job to run again", func(now lab.Snapshot) bool { return now.Job(job).Lost == 1 && now.Job(job).State == lab.JobRunning })
	s.Finish(job)
	s.windDown(2)
}

func TestDeletedGroupsHoldUpNoPool(t *testing.T) {
	s := newSite(t, lab.Options{Agents: groupedMachines()})
	p := s.run("--config", s.write("site.yaml", "pools: [{node_group: NodeGroup1}, {node_group: NodeGroup2}]"))
	first := s.startJob(lab.Job{Cores: 8, Group: "NodeGroup1"})
	p.WaitLine(becomes("running"))
	s.DeleteGroup("NodeGroup1")
	s.DeleteGroup("Mesos")

	other := s.startJob(lab.Job{Cores: 8, Group: "NodeGroup2"})
	second := s.startJob(lab.Job{Cores: 8, Group: "NodeGroup1"})
	s.windDown(3, first, other, second)
}
