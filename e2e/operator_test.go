package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/heartbeat"
	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/world"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/web/api"
)

func TestOperatorAsksWhyAJobIsQueuedAndEndsAQuarantine(t *testing.T) {
	agents := slices.Concat(lab.Machines("cn", 3, 8), lab.Machines("web", 3, 8, lab.Attribute{Name: "os", Value: "linux"}))
	agents[0].Setup = world.SetupFails
	s := newSite(t, lab.Options{Agents: agents})
	s.Occupy(agents[1].Host, 2, 1024)
	s.Occupy(agents[2].Host, 2, 1024)
	d := s.openDesk("--quarantine-time", "1h")
	job := s.Submit(lab.Job{Cores: 8})

	const declined = "3 wrong os, 2 not whole, 1 quarantined until "
	d.comesToSay("explain", "Pool default is short of 8 cores", declined, "'hpcpool unquarantine "+firstHost+"'")
	d.comesToSay("status", "default 8 cores", declined, "QUARANTINED UNTIL FAILURES CAUSE "+firstHost)
	d.says("explain cn01", 0, "is quarantined until", "the setup command ended before the node joined")
	d.says("explain defaul", 2, "did you mean default?")
	d.says("log --summary", 0, "setup-failed", firstHost)
	wantEnd(t, testbin.Start(t, "__complete", "unquarantine", "--addr", d.url, "c"), 0, firstHost)

	s.SetSetup(firstHost, world.SetupWorks)
	d.says("unquarantine web01", 2, "is not quarantined")
	d.says("unquarantine CN01", 0, firstHost+" can be borrowed again")
	s.awaitRunning(job)
	s.windDown(2, job)
}

func TestOperatorDrainsANodeWhoseJobRunsOn(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	d := s.openDesk("--idle-timeout", "1h")
	job := s.startJob(lab.Job{Cores: 8})
	d.comesToSay("status", "Mesos subscribed", "default - 1 (8 cores)", "CN01 default running joined", "online busy")
	status := answerOf[api.Status](d, "status --check", 0)
	if n := status.Nodes[0]; !status.Ready || n.State != heartbeat.Running || n.Host != firstHost || n.LastHeartbeat.IsZero() {
		t.Errorf("the status is %+v", status)
	}

	follower := d.command("log --follow --node cn01")
	wantSame(t, "code", answerOf[api.Error](d, "drain cn02", 2).Code, api.UnknownName)
	wantSame(t, "changed", answerOf[api.Outcome](d, "drain "+firstHost, 0).Changed, []string{"CN01"})
	d.comesToSay("explain cn01", "because an operator asked for it", "It may hold a job")
	outlast(d.controller, siteIdle)
	s.windDown(1, job)

	follower.WaitLine("closing -> closed")
	d.comesToSay("explain cn01", "CN01 was returned to Mesos at", "because an operator asked for it")
	d.says("drain cn01", 2, "no longer borrowed")
	d.controller.Kill()
	d.says("log --timeline cn01", 0, "provisioning", "operator", "returned")
}

func TestOperatorForcesANodeBackButAVariableDoesNot(t *testing.T) {
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", 1, 8)})
	s.excused = world.KilledUnderJob
	d := s.openDesk()
	s.startJob(lab.Job{Cores: 8})
	d.says("pause", 0)

	command := testbin.Command(t, "drain", "cn01")
	command.Env = append(command.Env, "HPCPOOL_FORCE=true", "HPCPOOL_STATE_DIR="+s.stateDir)
	wantEnd(t, testbin.StartCommand(t, command), 0, "takes no new jobs")
	d.says("drain cn01 --force", 0, "Any job on it is ended")
	s.awaitNothingLeft()
	d.controller.WaitLine(becomes("closing"), because("forced"))
}

func TestOperatorAsksAboutANodeReturnedLongAgo(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.must(os.CopyFS(s.stateDir, os.DirFS("../internal/eventlog/review/testdata/v1")))
	s.must(os.Chmod(s.stateDir, 0o700))
	d := s.openDesk()
	d.says("explain node-07", 0, "NODE-07 was returned to Mesos at 2026-0", "held it for 1h12m", "had no job for the idle timeout", "--idle-timeout")
	section := answerOf[api.Explanation](d, "explain render-farm-node-12", 0).Sections[0]
	if section.Kind != "node" || !strings.Contains(strings.Join(section.Facts, " "), "the setup command ended") {
		t.Errorf("the failed node's explanation is %+v", section)
	}
	d.says("explain node-08", 2, "there is no pool or node")
}

func TestOperatorsPauseOutlivesACrashUntilItIsResumed(t *testing.T) {
	s := newSite(t, lab.Options{Agents: groupedMachines()})
	file := s.write("site.yaml", "pools: [{name: one, node_group: NodeGroup1}, {name: two, node_group: NodeGroup2}]")
	d := s.openDesk("--config", file)
	d.says("pause one --for 2h", 0, "Paused one until", "(for 2h)")
	until := answerOf[api.Status](d, "status", 0).Pools[0].PausedUntil
	waiting := s.Submit(lab.Job{Cores: 8, Group: "NodeGroup1"})
	// A launch shows that the state has been saved since.
	other := s.startJob(lab.Job{Cores: 8, Group: "NodeGroup2"})

	d.controller.Kill()
	d = s.openDesk("--config", file)
	d.comesToSay("explain one", "Pool one is paused until", "short of 8 cores", "'hpcpool resume one'")
	wantSame(t, "the pause's end", answerOf[api.Status](d, "status", 0).Pools[0].PausedUntil, until)
	outlast(d.controller, 2*siteIdle)
	wantSame(t, "launches", s.Snapshot().Launches, 1)

	d.says("resume two", 0, "was not paused")
	d.says("resume", 0, "Resumed one.")
	s.awaitRunning(waiting)
	s.windDown(2, waiting, other)
}

func TestOperatorsPauseEndsByItself(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	for _, bad := range []string{"--for 2", "--until 2020-01-01", "--until 2h", "--for 1h --until 18:00", "nowhere"} {
		d.says("pause "+bad, 2)
	}
	wantSame(t, "pauses", d.controller.Lines(because("paused")), nil)

	d.says("pause --for 5s", 0)
	job := s.startJob(lab.Job{Cores: 8})
	d.controller.WaitLine(becomes("provisioning"))
	before, _, _ := strings.Cut(d.controller.Stderr(), becomes("provisioning"))
	if !strings.Contains(before, because("resumed")) {
		t.Error("a machine was borrowed before the pause ended")
	}
	s.windDown(1, job)
}

func TestOperatorReloadsAndHearsWhyAFileIsRefused(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--config", s.write("site.yaml", "max_nodes: 0"))
	job := s.Submit(lab.Job{Cores: 8})
	d.comesToSay("explain", "at its maximum of 0 nodes", "'hpcpool reload'")

	s.write("site.yaml", "max_nodse: 1")
	d.says("reload", 2, "the old one stays", "site.yaml:1", "max_nodes")
	s.write("site.yaml", "\ufeffmax_nodes: 1\r\n")
	d.says("reload", 0, "in force")
	s.awaitRunning(job)
	s.windDown(1, job)
}

func TestOperatorsCheckFailsWhileThereIsAnAlert(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	job := s.Submit(lab.Job{Cores: 8, Group: "Render"})
	d.comesToSay("status", "unserved-demand")
	d.says("status --check", 4, "unserved-demand")
	s.Finish(job)
	d.comesToSay("status --json", `"alerts": []`)
	d.says("status --check", 0)
}
