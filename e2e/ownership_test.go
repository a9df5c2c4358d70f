package e2e

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
)

func (s *site) wantAlert(p *testbin.Process, stateDir, reason string) {
	s.t.Helper()
	outlast(p, time.Second) // The API keeps an answer for a moment.
	wantEnd(s.t, testbin.Start(s.t, "status", "--check", "--state-dir", stateDir), 4, reason)
}

func TestAStartInTheWrongFolderIsRefusedAndTheWayOutLosesNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	job := s.leaveBusyAndIdleNode()
	id := s.Snapshot().Frameworks[0].ID

	wrong := filepath.Join(s.dir, "wrong")
	// A refusal must leave nothing behind that lets the next try pass.
	for _, flags := range [][]string{nil, {"--framework-id", "mistyped"}, nil} {
		wantEnd(t, s.run(append(flags, "--state-dir", wrong)...), 1, "--framework-id "+id, "--state-dir", "--framework-name")
	}
	wantEnd(t, testbin.Start(t, s.commandLine("doctor", "--state-dir", wrong)...), 4, "--framework-id "+id)
	wantSame(t, "subscriptions", s.Snapshot().Frameworks[0].Subscriptions, 1)

	s.run("--state-dir", wrong, "--framework-id", id).WaitLines(2, ofKind("transition"), because("adopted"))
	s.windDown(2, job)
}

func TestAStartWithNoStateWaitsUntilARestartedMasterKnowsItsTasks(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.leaveBusyAndIdleNode()
	s.RestartMaster(3 * time.Second)
	wantEnd(t, s.run("--state-dir", filepath.Join(s.dir, "wrong")), 1, "another framework")
	s.wantOneFramework(s.Snapshot())
}

func TestNodesThatNobodyOwnsKeepAnAlertUpAndFailATeardown(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		noOperatorAPI, hidden bool
		flags                 []string
	}{
		"with no operator API":       {noOperatorAPI: true},
		"with the frameworks hidden": {hidden: true},
		"under another name":         {flags: []string{"--framework-name", "renamed"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, lab.Options{NoOperatorAPI: test.noOperatorAPI})
			if test.hidden {
				s.HideFrameworks()
			}
			job := s.leaveBusyAndIdleNode()
			wrong := filepath.Join(s.dir, "wrong")
			flags := append([]string{"--state-dir", wrong, "--listen", "127.0.0.1:0"}, test.flags...)

			// The second start has a state of its own.
			for range 2 {
				p := s.run(flags...)
				p.WaitLine(because("orphan-nodes"), "CN01, CN02")
				s.wantAlert(p, wrong, "orphan-nodes")
				p.Kill()
			}
			wantEnd(t, s.teardown(flags...), 1, "CN01, CN02")

			p := s.run(flags...)
			p.WaitLine(because("orphan-nodes"))
			s.finish(job)
			wantEnd(t, s.teardown(), 0, allGivenBack)
			p.WaitLines(2, because("orphan-nodes"))
		})
	}
}

func TestATeardownThatHasLostItsStateSparesAJobOnAnUnreachableAgent(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	p := s.run()
	job := s.startJob(lab.Job{Cores: 8})
	host := s.Snapshot().Tasks[0].Host
	s.PartitionAgent(host, time.Millisecond)
	p.WaitLine(because("task-unreachable"))
	p.Kill()

	flags := []string{"--state-dir", filepath.Join(s.dir, "empty"), "--framework-id", s.Snapshot().Frameworks[0].ID}
	wantEnd(t, s.teardown(flags...), 1, "CN01", "stays registered")

	s.HealAgent(host)
	p = s.teardown(flags...)
	p.WaitLine("wait for jobs")
	s.finish(job)
	wantEnd(t, p, 0, allGivenBack, "returned: 1")
}

func TestControllersForDifferentGroupsShareAHeadThoughTheMasterWillNotSay(t *testing.T) {
	agents := append(lab.Machines("cn", 1, 8), lab.Machines("render", 1, 8, lab.Attribute{Name: "node_group", Value: "Render"})...)
	s := newSite(t, lab.Options{Agents: agents, NoOperatorAPI: true})
	s.run("--node-group", "Render", "--min-nodes", "1", "--state-dir", filepath.Join(s.dir, "render")).WaitLine(becomes("running"))

	p := s.run("--min-nodes", "1")
	p.WaitLine(becomes("running"))
	outlast(p, 2*time.Second)
	wantSame(t, "alerts", p.Lines(because("orphan-nodes")), nil)
	p.Kill()
	wantEnd(t, s.teardown(), 0, allGivenBack, "returned: 1")
}

func TestAChangeOfPrincipalIsRefusedAndTheWayOutLosesNothing(t *testing.T) {
	// Without the operator API, only the state can name the principal.
	s := newSite(t, lab.Options{NoOperatorAPI: true})
	p := s.run("--mesos-principal", "old")
	job := s.startJob(lab.Job{Cores: 1})
	wantEnd(t, testbin.Start(t, s.commandLine("doctor", "--mesos-principal", "new")...), 4, `--mesos-principal "old"`)
	p.Kill()
	wantEnd(t, s.run("--mesos-principal", "new"), 1, `--mesos-principal "old"`, "teardown")
	wantEnd(t, s.teardown(), 1, `--mesos-principal "old"`)

	p = s.teardown("--mesos-principal", "old")
	p.WaitLine("wait for jobs")
	s.finish(job)
	wantEnd(t, p, 0, allGivenBack)
	s.run("--mesos-principal", "new")
	s.borrowAndReturn(lab.Job{Cores: 1}, 2)
}

func TestNodesThatMesosEndedWithTheirFrameworkLeaveAnAlert(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.leaveBusyAndIdleNode()
	s.RemoveFramework()
	p := s.run("--listen", "127.0.0.1:0")
	p.WaitLine(because("framework-removed"), "2 nodes")
	p.WaitLine(because("subscribed"))
	s.wantAlert(p, s.stateDir, "framework-removed")
}

func TestRealMesosShowsAStartWithNoStateItsNamesake(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01", "cn02")})
	p := r.start("run")
	job := r.startJob(lab.Job{Cores: 9})
	id := r.framework().Info.ID.Value
	p.Kill()
	r.mesos.Await("the master to notice", func() bool { return !r.framework().Connected })

	wrong := filepath.Join(r.dir, "wrong")
	wantEnd(t, r.start("run", "--state-dir", wrong), 1, "--framework-id "+id, "it holds machines")
	r.mesos.RestartMaster()
	wantEnd(t, r.start("run", "--state-dir", wrong), 1, "--framework-id "+id)

	r.start("run", "--state-dir", wrong, "--framework-id", id).WaitLines(2, ofKind("transition"), because("adopted"))
	r.windDown(2, job)
	wantSame(t, "framework id", r.framework().Info.ID.Value, id)
}

func TestRealMesosHoldsAFrameworkToItsPrincipal(t *testing.T) {
	r := newRealSite(t, testmesos.Options{Agents: linuxAgents("cn01")})
	p := r.start("run")
	job := r.startJob(lab.Job{Cores: 1})
	p.Kill()

	const wayOut = "without --mesos-principal"
	wantEnd(t, r.start("run", "--mesos-principal", "pool"), 1, "registered with no principal", wayOut)
	wantEnd(t, r.start("doctor", "--mesos-principal", "pool"), 4, wayOut)

	p = r.start("teardown")
	p.WaitLine("wait for jobs")
	r.finish(job)
	wantEnd(t, p, 0, allGivenBack)
	r.start("run", "--mesos-principal", "pool")
	r.windDown(2, r.startJob(lab.Job{Cores: 1}))
}
