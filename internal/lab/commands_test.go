//go:build linux

package lab

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/framework"
)

// runOne launches a task on a lab that runs commands, and returns its last update on a channel.
func runOne(t *testing.T, agent Agent, task framework.Task) (*client, *framework.Scheduler, <-chan framework.Update) {
	t.Helper()
	agent.Host, agent.Cores, task.ID = cn01, 2, "t"
	c := startLab(t, Options{Agents: []Agent{agent}, RunCommands: true, NoHead: true})
	scheduler, err := framework.New(framework.Config{Masters: []string{c.MesosURL}, ID: "f", Principal: c.Principal, Secret: c.Secret, Checkpoint: true})
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan framework.Update, 8)
	go func() {
		_ = scheduler.Run(t.Context(), func(event framework.Event) {
			switch event := event.(type) {
			case framework.Subscribed:
				scheduler.Revive(nil)
			case framework.Offers:
				scheduler.Suppress(nil)
				scheduler.Launch(event.Offers, task)
			case framework.Update:
				if s := event.State; s == framework.TaskFinished || s == framework.TaskFailed || s == framework.TaskKilled {
					ended <- event
				}
			}
		})
	}()
	c.await("the launch", func(s Snapshot) bool { return len(s.Tasks) == 1 })
	return c, scheduler, ended
}

func shell(script string) framework.Task {
	return framework.Task{Command: framework.Command{Args: []string{"sh", "-c", script}}}
}

func (c *client) sandboxFile(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.Sandbox(c.Snapshot().Tasks[0]), name))
	return string(text)
}

// awaitLine waits for the task to write a line to its stdout.
func (c *client) awaitLine() string {
	c.tb.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if line, _, whole := strings.Cut(c.sandboxFile("stdout"), "\n"); whole {
			return line
		}
	}
	c.tb.Fatal("the task wrote no line")
	return ""
}

func alive(pid string) bool {
	environment, _ := os.ReadFile("/proc/" + pid + "/environ")
	return len(environment) > 0
}

func TestCommandsEndAsMesosWordsIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "#!/bin/sh\necho $A $B\n") }))
	defer server.Close()
	fetching := func(uri framework.URI) framework.Task {
		return framework.Task{Command: framework.Command{Args: []string{"./job"}, Env: []framework.EnvVar{{Name: "A", Value: "a"}}, URIs: []framework.URI{uri}}}
	}
	for name, test := range map[string]struct {
		wrapper              []string
		task                 framework.Task
		want, stdout, stderr string
	}{
		"status":  {nil, shell("echo out; echo err >&2; exit 3"), "TASK_FAILED Command exited with status 3", "out\n", "err\n"},
		"signal":  {nil, shell("kill -KILL $$"), "TASK_FAILED Command terminated with signal Killed", "", ""},
		"missing": {nil, framework.Task{Command: framework.Command{Args: []string{"no-such"}}}, "TASK_FAILED Command exited with status 1", "", "No such file"},
		"fetched and wrapped": {
			[]string{"env", "B=b"}, fetching(framework.URI{Value: server.URL + "/job", Executable: true}),
			"TASK_FINISHED Command exited with status 0", "a b\n", "",
		},
		"not loopback": {nil, fetching(framework.URI{Value: "http://files.invalid/job"}), "TASK_FAILED Failed to launch container", "", "only from loopback"},
		"out of the sandbox": {
			nil, fetching(framework.URI{Value: server.URL, OutputFile: "../job"}), "TASK_FAILED Failed to launch container", "", "out of the sandbox",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _, ended := runOne(t, Agent{Wrapper: test.wrapper}, test.task)
			end := <-ended
			got, stdout, stderr := string(end.State)+" "+end.Message, c.sandboxFile("stdout"), c.sandboxFile("stderr")
			if !strings.HasPrefix(got, test.want) || stdout != test.stdout || !strings.Contains(stderr, test.stderr) {
				t.Errorf("got %q, stdout %q, stderr %q", got, stdout, stderr)
			}
		})
	}
}

func TestAKillEscalatesAfterTheGracePeriod(t *testing.T) {
	// The shell runs its trap only between commands, and a sleep that starts late misses the signal.
	task := shell(`trap 'echo term' TERM; echo up; while :; do sleep 0.02; done`)
	task.KillGrace = 2 * time.Second
	c, scheduler, ended := runOne(t, Agent{}, task)
	c.awaitLine()
	scheduler.Kill(framework.TaskRef{TaskID: "t"})
	if end := <-ended; end.State != framework.TaskKilled || end.Message != "Command terminated with signal Killed" || c.sandboxFile("stdout") != "up\nterm\n" {
		t.Errorf("got %+v after %q", end, c.sandboxFile("stdout"))
	}
}

func TestNoProcessOutlivesACrashOrTheLab(t *testing.T) {
	for _, crash := range []bool{true, false} {
		c, _, _ := runOne(t, Agent{}, shell(`trap 'echo term' TERM; setsid sleep 600 & echo $!; wait`))
		pid, sandbox := c.awaitLine(), c.Sandbox(c.Snapshot().Tasks[0])
		if crash {
			c.CrashHost(cn01, time.Hour)
			for !strings.Contains(c.sandboxFile("stderr"), "terminated with signal Killed") {
				time.Sleep(5 * time.Millisecond)
			}
		} else {
			c.Close()
			if _, err := os.Stat(sandbox); err == nil {
				t.Error("the sandbox is still there")
			}
		}
		if alive(pid) {
			t.Errorf("crash %t: the task's detached child still runs", crash)
		}
	}
}

func TestRunningCommandsDemandsALogin(t *testing.T) {
	c := startLab(t, Options{Agents: Machines("cn", 1, 1), RunCommands: true, NoHead: true})
	call, _ := json.Marshal(map[string]string{"type": "GET_AGENTS"})
	c.expect(http.StatusUnauthorized, http.MethodPost, c.MesosURL+"/api/v1/scheduler", "{}")
	c.expect(http.StatusOK, http.MethodPost, c.MesosURL+"/api/v1", string(call),
		"Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(c.Principal+":"+c.Secret)))
	if len(c.Secret) < 20 || c.HeadURL != "" {
		t.Errorf("got a secret of %d characters, and the head %q", len(c.Secret), c.HeadURL)
	}
}
