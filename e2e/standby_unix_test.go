//go:build unix

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testzk"
)

func TestStandbysWithRealZooKeeper(t *testing.T) {
	t.Parallel()
	zooKeeper := testzk.Start(t)
	for path, test := range map[string]func(s *site, state string){
		"killed":  standbyTakesOverFromAKilledController,
		"frozen":  frozenControllerIsDeposedAndStandsBy,
		"moved":   nodesSurviveTheMoveFromTheStateFile,
		"early":   standbyThatStartsBeforeTheMoveIsRefused,
		"asked":   standbySaysWhyItWaits,
		"leased":  leaseSurvivesAFailover,
		"cleared": teardownEmptiesTheSharedState,
	} {
		t.Run(path, func(t *testing.T) {
			test(newSite(t, lab.Options{}), "zk://"+zooKeeper+"/"+path)
		})
	}
}

// runShared starts a controller with a state directory of its own.
func (s *site) runShared(state, dir string) *testbin.Process {
	s.t.Helper()
	return s.run("--allow-insecure=open-state", "--state", state, "--zk-session-timeout", "5s", "--state-dir", filepath.Join(s.dir, dir))
}

func standbyTakesOverFromAKilledController(s *site, state string) {
	active := s.runShared(state, "a")
	first := s.startJob(lab.Job{Cores: 16})
	standby := s.runShared(state, "b")
	standby.WaitLine(because("standby"), "process ")
	wantSame(s.t, "subscriptions with a standby", s.Snapshot().Frameworks[0].Subscriptions, 1)

	active.Kill()
	second := s.Submit(lab.Job{Cores: 8})
	standby.WaitLine(because("started"), "2 saved nodes")
	s.awaitRunning(second)
	s.wantOneFramework(s.windDown(3, first, second))
}

func standbySaysWhyItWaits(s *site, state string) {
	s.runShared(state, "a").WaitLine(because("subscribed"))
	ask := func(state string, code int, phrase string) {
		p := s.run("--allow-insecure=open-state", "--state", state, "--listen", "127.0.0.1:0")
		p.WaitLine(because("standby"))
		wantEnd(s.t, testbin.Start(s.t, "status", "--check", "--state-dir", s.stateDir), code, phrase)
		p.Kill()
	}
	ask(state, 0, "It waits, since the active controller is")
	ask("zk://"+strings.TrimPrefix(s.closedLab().MesosURL, "http://")+"/state", 4, "It cannot take over, since ZooKeeper")
}

func frozenControllerIsDeposedAndStandsBy(s *site, state string) {
	frozen := s.runShared(state, "a")
	first := s.startJob(lab.Job{Cores: 16})
	frozen.WaitLine(twoBusy)
	successor := s.runShared(state, "b")
	successor.WaitLine(because("standby"), "process ")

	frozen.Signal(syscall.SIGSTOP)
	successor.WaitLine(because("subscribed"))
	deeds := func() int { return len(frozen.Lines(ofKind("action"))) + len(frozen.Lines(ofKind("transition"))) }
	deedsBefore, waitsBefore := deeds(), len(frozen.Lines(because("standby")))

	// It wakes to demand on which it would have acted.
	second := s.Submit(lab.Job{Cores: 8})
	frozen.Signal(syscall.SIGCONT)
	frozen.WaitLine(because("deposed"))
	frozen.WaitLines(waitsBefore+1, because("standby"))

	seen := s.awaitRunning(second)
	wantSame(s.t, "actions and transitions of the deposed controller", deeds(), deedsBefore)
	wantSame(s.t, "subscriptions", seen.Frameworks[0].Subscriptions, 2)

	stopGently(s.t, successor, syscall.SIGTERM)
	frozen.WaitLine(because("started"), "3 saved nodes")
	s.wantOneFramework(s.windDown(3, first, second))
}

func nodesSurviveTheMoveFromTheStateFile(s *site, state string) {
	p := s.run()
	job := s.startJob(lab.Job{Cores: 9})
	stopGently(s.t, p, syscall.SIGTERM)

	p = s.runShared(state, filepath.Base(s.stateDir))
	p.WaitLine(twoBusy)
	outlast(p, siteIdle)
	stopGently(s.t, p, syscall.SIGTERM)

	// This one has never seen the file.
	s.runShared(state, "elsewhere").WaitLine(because("started"), "2 saved nodes")
	s.wantOneFramework(s.windDown(2, job))
}

func standbyThatStartsBeforeTheMoveIsRefused(s *site, state string) {
	job := s.leaveBusyAndIdleNode()
	wantEnd(s.t, s.runShared(state, "standby"), 1, "another framework", "start the controller with the state file first")

	s.runShared(state, filepath.Base(s.stateDir)).WaitLine(because("subscribed"))
	s.wantOneFramework(s.windDown(2, job))
	elsewhere := s.commandLine("doctor", "--allow-insecure=open-state", "--state", state, "--state-dir", filepath.Join(s.dir, "standby"), "--mesos-principal", "new")
	wantEnd(s.t, testbin.Start(s.t, elsewhere...), 4, "registered with no principal")
}

// The state file from before the move must not bring the old framework back.
func teardownEmptiesTheSharedState(s *site, state string) {
	s.finish(s.leaveBusyAndIdleNode())
	wantEnd(s.t, s.teardown("--allow-insecure=open-state", "--state", state), 0, allGivenBack)
	s.wantUnregistered()
	wantEnd(s.t, s.teardown("--allow-insecure=open-state", "--state", state), 0, "Nothing to give back")
}

func leaseSurvivesAFailover(s *site, state string) {
	active := s.run("--allow-insecure=open-state", "--state", state, "--zk-session-timeout", "5s", "--listen", "127.0.0.1:0")
	active.WaitLine(because("subscribed"))
	standby := s.runShared(state, "b")
	standby.WaitLine(because("standby"), "process ")
	wantEnd(s.t, testbin.Start(s.t, "lease", "create", "course", "--nodes", "2", "--state-dir", s.stateDir), 0, "course")
	active.Kill()

	standby.WaitLine(because("subscribed"))
	s.await("both nodes", func(now lab.Snapshot) bool {
		return len(now.Entries) == 2 && !slices.ContainsFunc(now.Entries, func(e lab.Entry) bool { return !e.Ready() })
	})
	outlast(standby, 2*siteIdle)
	wantSame(s.t, "machines held", len(s.Snapshot().LiveTasks()), 2)
}
