//go:build linux

package e2e

import (
	"context"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

// execTarget is a cluster to run hpcpool exec against.
type execTarget struct {
	t     *testing.T
	flags []string
	env   []string
}

type execLab struct {
	execTarget
	*lab.Lab
}

func newExecLab(t *testing.T, agents ...lab.Agent) execLab {
	t.Helper()
	if agents == nil {
		agents = lab.Machines("cn", 2, 2, lab.Attribute{Name: "os", Value: "linux"})
	}
	cluster, err := lab.Start(lab.Options{Agents: agents, RunCommands: true, NoHead: true, AllocationInterval: 50 * time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return execLab{execTarget{
		t, []string{"exec", "--mesos", cluster.MesosURL, "--mesos-principal", cluster.Principal, "--agent-principal", cluster.Principal},
		[]string{"HPCPOOL_MESOS_SECRET=" + cluster.Secret},
	}, cluster}
}

// start takes flags as one text, and the command word by word.
func (e execTarget) start(flags string, command ...string) *testbin.Process {
	e.t.Helper()
	return testbin.StartCommand(e.t, e.command(flags, command...))
}

func (e execTarget) command(flags string, command ...string) *exec.Cmd {
	e.t.Helper()
	c := testbin.Command(e.t, slices.Concat(e.flags, strings.Fields(flags), []string{"--"}, command)...)
	c.Env = append(c.Env, e.env...)
	return c
}

// startOn gives the process the test's own streams, and closes our copy of out.
func (e execTarget) startOn(out *os.File, errOut io.Writer, flags string, command ...string) *exec.Cmd {
	e.t.Helper()
	c := e.command(flags, command...)
	c.Stdout, c.Stderr = out, errOut
	if err := c.Start(); err != nil {
		e.t.Fatal(err)
	}
	out.Close()
	kill := func() { _ = c.Process.Kill() } // It may have ended already.
	impatience := time.AfterFunc(testbin.Patience, kill)
	e.t.Cleanup(func() {
		impatience.Stop()
		kill()
	})
	return c
}

func (l execLab) until(what string, done func(lab.Snapshot) bool) lab.Snapshot {
	l.t.Helper()
	ctx, cancel := context.WithTimeout(l.t.Context(), testbin.Patience)
	defer cancel()
	seen, err := l.WaitFor(ctx, done)
	if err != nil {
		l.t.Fatalf("waiting for %s: %v", what, err)
	}
	return seen
}

func (l execLab) wantNothingLeft() {
	l.t.Helper()
	seen := l.Snapshot()
	if len(seen.LiveTasks())+len(seen.Offers)+len(seen.Violations) > 0 || !seen.Frameworks[len(seen.Frameworks)-1].Removed {
		l.t.Errorf("left behind: %+v", seen)
	}
}

// byRank keeps each rank's lines in their order.
func byRank(output string) string {
	lines := slices.Collect(strings.Lines(output))
	rank := func(line string) int {
		mark, _, _ := strings.Cut(line, "]")
		n, _ := strconv.Atoi(strings.TrimPrefix(mark, "["))
		return n
	}
	slices.SortStableFunc(lines, func(a, b string) int { return rank(a) - rank(b) })
	return strings.Join(lines, "")
}

// wantProcessesGone takes lines that end in a process id.
func wantProcessesGone(t *testing.T, lines []string) {
	t.Helper()
	for _, line := range lines {
		path := "/proc/" + line[strings.LastIndexByte(line, ' ')+1:] + "/cmdline"
		for deadline := time.Now().Add(testbin.Patience); ; time.Sleep(10 * time.Millisecond) {
			if text, _ := os.ReadFile(path); len(text) == 0 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%q still runs", line)
			}
		}
	}
}

const sleeper = `echo up $$; exec sleep 600`
