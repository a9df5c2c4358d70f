package lab

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hpcpool/hpcpool/internal/lab/head"
	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

const (
	cn01 = "cn01.lab.example"
	cn02 = "cn02.lab.example"
)

func noLiveTasks(s Snapshot) bool { return len(s.LiveTasks()) == 0 }

func TestBorrowRunAndReturn(t *testing.T) {
	c := startLab(t, Options{Agents: Machines("cn", 2, 8)})
	job := c.Submit(Job{Cores: 9})
	c.launchOnAll()
	c.bringOnline(2)
	s := c.Snapshot()
	if got := s.Job(job); got.State != JobRunning || len(got.Nodes) != 2 || len(s.ReadyNodes()) != 2 {
		t.Fatalf("got %+v on %+v", got, s.Entries)
	}
	want := Task{
		ID: cn01, Name: "n", FrameworkID: "f", Role: "*", Host: cn01, State: "TASK_RUNNING", User: "u",
		Program: "setup", Argv: []string{"setup", "a b"}, Env: map[string]string{"K": "v"}, URIs: []string{"file:///setup"},
		Resources: master.Resources{CPUs: 8, MemoryMB: 16384, DiskMB: 10240}, Launched: s.Tasks[0].Launched,
	}
	if diff := cmp.Diff(want, s.Tasks[0]); diff != "" {
		t.Error(diff)
	}

	c.Finish(job)
	c.tellHead("nodes/takeOffline", `["CN01","CN02"]`)
	c.kill(cn01)
	c.kill(cn02)
	c.await("the tasks' end", noLiveTasks)
	c.tellHead("nodes/remove", `["CN01","CN02"]`)
	s = c.Snapshot()
	if len(s.Entries)+len(s.Violations) != 0 || s.Launches != 2 || s.Kills != 2 || s.MesosCalls["KILL"] != 2 || s.HeadRequests[head.BringOnline] != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestOnlyTheControllerIsBlamedForALostJob(t *testing.T) {
	for name, test := range map[string]struct {
		act    func(*client)
		blamed bool
	}{
		"kill":   {func(c *client) { c.kill(cn01) }, true},
		"reboot": {func(c *client) { c.RebootHost(cn01) }, false},
		"crash, then kill": {func(c *client) {
			c.CrashHost(cn01, time.Hour)
			c.kill(cn01)
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := startLab(t, Options{Agents: Machines("cn", 1, 8), DeadAfter: time.Millisecond})
			job := c.Submit(Job{Nodes: 1})
			c.launchOnAll()
			c.bringOnline(1)
			test.act(c)
			s := c.await("the job's loss", func(s Snapshot) bool { return s.Job(job).Lost == 1 })
			if blamed := len(s.Violations) == 1 && s.Violations[0].Rule == world.KilledUnderJob; blamed != test.blamed {
				t.Errorf("got violations %v", s.Violations)
			}
		})
	}
}

func TestSetupThatBringsNoNode(t *testing.T) {
	c := startLab(t, Options{Agents: Machines("cn", 4, 1)})
	c.SetSetup(cn01, world.SetupFails)
	c.SetSetup(cn02, world.SetupExits)
	c.SetSetup("cn03.lab.example", world.SetupHangs)
	c.launchOnAll()
	s := c.await("the last host", func(s Snapshot) bool { _, ok := s.Entry("cn04.lab.example"); return ok })
	got := fmt.Sprintln(len(s.Entries), s.Tasks[0].State, s.Tasks[1].State, s.Tasks[2].State)
	if want := "1 TASK_FAILED TASK_FINISHED TASK_RUNNING\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLingeringServicesBringARemovedNodeBack(t *testing.T) {
	c := startLab(t, Options{Agents: Machines("cn", 1, 8), DeadAfter: time.Millisecond, Linger: time.Hour})
	c.launchOnAll()
	c.bringOnline(1)
	c.kill(cn01)
	c.await("the task's end", noLiveTasks)
	c.tellHead("nodes/remove", `["CN01"]`)
	c.await("the node's return", func(s Snapshot) bool { e, _ := s.Entry(cn01); return e.Health == head.Unapproved })
}

func TestLoginsAreDemanded(t *testing.T) {
	c := startLab(t, Options{Principal: "pool", Secret: "secret"})
	const getAgents = `{"type":"GET_AGENTS"}`
	c.expect(http.StatusUnauthorized, http.MethodPost, c.MesosURL+"/api/v1", getAgents)
	c.expect(http.StatusOK, http.MethodPost, strings.Replace(c.MesosURL, "//", "//pool:secret@", 1)+"/api/v1", getAgents)
	c.http = pinnedClient(c.Thumbprint)
	c.expect(http.StatusUnauthorized, http.MethodGet, c.HeadURL+"/HpcManager/api/nodes", "")

	c = startLab(t, Options{NoOperatorAPI: true})
	c.expect(http.StatusNotFound, http.MethodPost, c.MesosURL+"/api/v1", getAgents)
}

func TestStandbyRedirects(t *testing.T) {
	c := startLab(t, Options{})
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, redirect := range []Redirect{RedirectWithoutScheme, RedirectWithScheme, RedirectLoop} {
		url, err := c.Standby(redirect)
		if err != nil {
			t.Fatal(err)
		}
		want := []string{strings.TrimPrefix(c.MesosURL, "http:"), c.MesosURL, strings.TrimPrefix(url, "http:")}[redirect] + "/master/api/v1/scheduler"
		response := c.open(http.MethodPost, url+"/api/v1/scheduler", "{}")
		_ = response.Body.Close()
		if got := response.Header.Get("Location"); response.StatusCode != http.StatusTemporaryRedirect || got != want {
			t.Errorf("got %s to %q, want 307 to %q", response.Status, got, want)
		}
	}
	c.expect(http.StatusBadRequest, http.MethodPost, c.MesosURL+"/master/api/v1/scheduler", "{}")
}

func TestBadOptionsAreRefused(t *testing.T) {
	for want, options := range map[string]Options{
		`not "5050"`:    {HeadAddress: "5050"},
		"negative":      {BootTime: -1},
		"no principal":  {Secret: "s"},
		"given twice":   {Agents: append(Machines("cn", 1, 1), Machines("cn", 1, 1)...)},
		"one core":      {Agents: Machines("cn", 1, 0)},
		"would abort a": {Agents: Machines("cn", 1, 1, Attribute{Name: "node_group", Value: "{a,b}"})},
	} {
		if _, err := Start(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
	}
}

func TestWhatCountsAsLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "localhost.example": false,
	} {
		if isLoopback(host) != want {
			t.Errorf("isLoopback(%q) = %v", host, !want)
		}
	}
}

func TestMachinesAttributes(t *testing.T) {
	got := Machines("gpu", 100, 8, Attribute{Name: "os", Value: "linux"}, Attribute{Name: "cores"})[0]
	want := Agent{Host: "gpu001.lab.example", Cores: 8, Attributes: []Attribute{{Name: "os", Value: "linux"}}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCloseEndsAWait(t *testing.T) {
	c := startLab(t, Options{})
	_, err := c.WaitFor(t.Context(), func(Snapshot) bool {
		c.Close()
		return false
	})
	if !errors.Is(err, ErrClosed) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkGrow takes every agent to Online under one job, with a request for
// each node and step. The time for a node should not grow with their number.
func BenchmarkGrow(b *testing.B) {
	for _, count := range []int{1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				c := startLab(b, Options{Agents: Machines("cn", count, 8)})
				job := c.Submit(Job{Nodes: count})
				c.launchOnAll()
				c.bringOnline(count)
				c.await("the job's start", func(s Snapshot) bool { return s.Job(job).State == JobRunning })
				c.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/node")
		})
	}
}
