package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

func TestAScarceMachineGoesToThePoolWithTheHigherPriority(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8, lab.Attribute{Name: "node_group", Value: "Render"})})
	general, render := s.Submit(lab.Job{Cores: 16}), s.Submit(lab.Job{Cores: 8, Group: "Render"})
	p := s.run("--config", s.write("site.yaml", `
pools:
  - name: general
  - node_group: Render
    priority: 10
    setup_path: 'D:\render\setup.exe'
`))
	seen := s.awaitRunning(render)
	wantSame(t, "the render pool's argv", seen.Tasks[0].Argv, powerShellArgv(siteScript, `D:\render\setup.exe`, siteHead, s.Thumbprint))

	for _, agent := range lab.Machines("more", 2, 8) {
		s.must(s.AddAgent(agent))
	}
	s.awaitRunning(general)
	p.WaitLines(2, becomes("running"), `"pool":"general"`)
	s.wantOneFramework(s.windDown(3, general, render))
}

func TestAWindowKeepsNodesWarmUntilItCloses(t *testing.T) {
	s := newSite(t, lab.Options{})
	// Cron counts in minutes, so the window opened at a past minute and has seconds left.
	const left = 15 * time.Second
	opened := time.Now().UTC().Add(-time.Minute).Truncate(time.Minute)
	closes := time.Now().Add(left).Truncate(time.Second)
	p := s.run("--config", s.write("site.yaml", fmt.Sprintf(
		`schedules: [{name: warm, start: "%d %d * * *", duration: %s, time_zone: UTC, min_nodes: 2}]`,
		opened.Minute(), opened.Hour(), closes.Sub(opened))))

	p.WaitLines(2, becomes("provisioning"), because("minimum"))
	p.WaitLine(becomes("draining"))
	for _, task := range s.windDown(2).Tasks {
		if task.Ended.Before(closes) {
			t.Errorf("%s was returned at %s, before the window closed at %s", task.Host, task.Ended, closes)
		}
	}
	p.WaitLine(because("limits-changed"))
}

func TestAllOrNothingBorrowsOnlyOnceTheWholeJobFits(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 2, 8)})
	p := s.run("--all-or-nothing", "--gather-timeout", "1s")
	job := s.Submit(lab.Job{Nodes: 3})
	p.WaitLine(ofKind("declined"), because("not-enough"))
	wantSame(t, "launches", s.Snapshot().Launches, 0)

	s.must(s.AddAgent(lab.Machines("last", 1, 8)[0]))
	s.awaitRunning(job)
	s.windDown(3, job)
}

func TestANodeIsDrainedAheadOfMaintenanceAndItsMachineIsAvoided(t *testing.T) {
	s := newSite(t, lab.Options{Agents: append(lab.Machines("cn", 1, 8), lab.Machines("big", 1, 16)...)})
	p := s.run("--idle-timeout", "1h")
	job := s.startJob(lab.Job{Cores: 8})
	p.WaitLine(becomes("running"))
	// A figure from before the job's start would borrow again once the node drains.
	outlast(p, time.Second)

	s.ScheduleMaintenance(firstHost, time.Now().Add(30*time.Minute), time.Hour)
	p.WaitLine(becomes("draining"), because("maintenance"))
	s.await("the inverse offer to be declined", func(now lab.Snapshot) bool {
		return now.MesosCalls["DECLINE_INVERSE_OFFERS"] > 0 && now.InverseOffers == 0
	})
	s.windDown(1, job)

	s.startJob(lab.Job{Cores: 8})
	wantSame(t, "hosts", hostsOf(s.Snapshot().LiveTasks()), []string{"big01.lab.example"})
}

func TestASmallSpareMakesWayForAJobThatNeedsTheWholeMaximum(t *testing.T) {
	s := newSite(t, lab.Options{Agents: slices.Concat(lab.Machines("small", 2, 4), lab.Machines("big", 3, 32))})
	p := s.run("--max-nodes", "2", "--spare-nodes", "1")
	p.WaitLine(becomes("running"), "small")
	s.startJob(lab.Job{Cores: 64})
	p.WaitLine(because("outgrown"), "small")
	wantSame(t, "launches", s.Snapshot().Launches, 3)
}

func TestADryRunLeavesTheLiveControllersAddressFree(t *testing.T) {
	s := newSite(t, lab.Options{})
	live := s.openDesk()
	live.controller.Kill()
	address := strings.TrimPrefix(live.url, "http://")
	args := s.commandLine("run", "--dry-run", "--config", s.write("site.yaml", "listen: "+address))
	at := slices.Index(args, "--listen")
	line := testbin.Start(t, slices.Delete(args, at, at+2)...).WaitLine(because("listening"))
	if strings.Contains(line, address) {
		t.Errorf("the dry run took the live address: %s", line)
	}
}

func TestADryRunBesideALiveControllerChangesNothing(t *testing.T) {
	s := newSite(t, lab.Options{})
	live := s.run("--max-nodes", "1")
	job := s.startJob(lab.Job{Cores: 8})
	live.WaitLine(`"busy":{"nodes":1,`)
	waiting := s.Submit(lab.Job{Cores: 8})
	outlast(live, time.Second)
	before, stateBefore := s.Snapshot(), s.stateFiles()

	// Even the live framework's id must not make it take over.
	dry := s.run("--dry-run", "--framework-id", before.Frameworks[0].ID)
	dry.WaitLine(because("dry-run"), ".lab.example")
	outlast(dry, siteIdle)
	dry.Kill()

	after := s.await("the dry run's framework to vanish", func(now lab.Snapshot) bool {
		return len(now.Frameworks) == 2 && now.Frameworks[1].Removed
	})
	wantSame(t, "the live framework", after.Frameworks[0], before.Frameworks[0])
	wantSame(t, "tasks", after.Tasks, before.Tasks)
	wantSame(t, "entries", after.Entries, before.Entries)
	wantSame(t, "changes asked of the head", changesAsked(after), changesAsked(before))
	wantSame(t, "the state directory", s.stateFiles(), stateBefore)

	s.Finish(waiting)
	s.windDown(1, job)
	starts := slices.DeleteFunc(s.awaitLoggedLine(becomes("closed")), func(line string) bool { return !strings.Contains(line, because("started")) })
	wantSame(t, "starts in the heartbeat log", len(starts), 1)
}

func changesAsked(seen lab.Snapshot) map[head.Route]int {
	reads := []head.Route{head.GrowDecision, head.CheckIdle, head.ListNodes, head.ListStatus, head.ExactStatus, head.ListGroups}
	changes := maps.Clone(seen.HeadRequests)
	maps.DeleteFunc(changes, func(route head.Route, _ int) bool { return slices.Contains(reads, route) })
	return changes
}

// stateFiles has each file's digest, but only the names of the log and the history, which grow.
func (s *site) stateFiles() map[string][sha256.Size]byte {
	s.t.Helper()
	entries, err := os.ReadDir(s.stateDir)
	s.must(err)
	files := map[string][sha256.Size]byte{}
	for _, entry := range entries {
		var content []byte
		if name := entry.Name(); name != "heartbeat.jsonl" && name != "state.lock" && name != "history" {
			content, err = os.ReadFile(filepath.Join(s.stateDir, name))
			s.must(err)
		}
		files[entry.Name()] = sha256.Sum256(content)
	}
	return files
}
