//go:build linux

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testbin"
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
	c := testbin.Command(e.t, slices.Concat(e.flags, strings.Fields(flags), []string{"--"}, command)...)
	c.Env = append(c.Env, e.env...)
	return testbin.StartCommand(e.t, c)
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

func execRanksAndStreams(e execTarget) {
	p := e.start("-n 6 -b 1 -e K=v --expand", "sh", "-c",
		`printf '%s\n' "$HPCPOOL_RANK/$HPCPOOL_SIZE $K" "$@"; printf 'no newline' >&2`, "sh", "{{rank}} of {{size}}", "$HOME %s", "--", "-n", "")
	wantEnd(e.t, p, 0)
	var out, errOut string
	for rank := 1; rank < 6; rank++ {
		out += strings.ReplaceAll("[R] R/6 v\n[R] R of 6\n[R] $HOME %s\n[R] --\n[R] -n\n[R] \n", "R", strconv.Itoa(rank))
		errOut += fmt.Sprintf("[%d] no newline\n", rank)
	}
	wantSame(e.t, "stdout", byRank(p.Stdout()), out)
	wantSame(e.t, "stderr", byRank(strings.Join(p.Lines("no newline"), "\n")+"\n"), errOut)
	wantSame(e.t, "Mesos's own lines", len(p.Lines(".cpp:")), 0)
}

func execKeepsEveryByte(e execTarget) {
	var data []byte
	for i := range 300_000 { // one line over several reads
		if b := byte(i); b != '\n' {
			data = append(data, b)
		}
	}
	path := filepath.Join(e.t.TempDir(), "data")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		e.t.Fatal(err)
	}
	p := e.start("--uri "+path, "cat", "data")
	wantEnd(e.t, p, 0)
	if p.Stdout() != "[0] "+string(data)+"\n" {
		e.t.Errorf("got %d bytes that are not the %d written", len(p.Stdout()), len(data))
	}
}

func execRetries(e execTarget) {
	dir := e.t.TempDir()
	p := e.start("-n 3 -r 1 --shell --expand", "cd", dir, `; echo try; case {{rank}} in 1) ! mkdir once 2>/dev/null;; 2) exit 7;; esac`)
	wantEnd(e.t, p, 10, "rank 1 failed on", "retry 1 of 1", "status 7", "1 of 3 ranks failed: 2")
	wantSame(e.t, "stdout", byRank(p.Stdout()), "[0] try\n[1] try\n[1] try\n[2] try\n[2] try\n")
}

func execInterrupted(e execTarget) {
	p := e.start("-n 2", "sh", "-c", `trap 'echo last words; exit' TERM; echo up $$; sleep 600 & wait`)
	running := p.WaitLines(2, "] up ")
	p.Signal(os.Interrupt)
	wantEnd(e.t, p, 130, "interrupted")
	wantSame(e.t, "stderr", p.Stderr(), "hpcpool exec: stopping 2 tasks\nhpcpool exec: interrupted\n")
	wantSame(e.t, "last words", len(p.Lines("last words")), 2)
	wantProcessesGone(e.t, running)
}

func execKilled(e execTarget) {
	p := e.start("-n 2 --reconnect-time 200ms", "sh", "-c", sleeper)
	running := p.WaitLines(2, "] up ")
	p.Kill()
	wantProcessesGone(e.t, running)
}

func execFailedFetch(e execTarget) {
	wantEnd(e.t, e.start("--uri "+filepath.Join(e.t.TempDir(), "absent"), "true"), 10, "Failed to fetch '", "Failed to launch container")
}

// execScenarios hold on the lab and on real Mesos alike, with two agents of two CPUs.
var execScenarios = map[string]func(execTarget){
	"ranks and streams": execRanksAndStreams, "every byte": execKeepsEveryByte, "retries": execRetries,
	"Ctrl-C": execInterrupted, "SIGKILL": execKilled, "failed fetch": execFailedFetch,
}

func TestExec(t *testing.T) {
	t.Parallel()
	for name, scenario := range execScenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newExecLab(t)
			scenario(l.execTarget)
			l.wantNothingLeft()
		})
	}
}

func TestExecTimesOutAndSaysWhereToResume(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	l.DropCalls("KILL", 1)
	p := l.start("-n 2 -t 5s --kill-grace 100ms", "sh", "-c", `[ $HPCPOOL_RANK = 0 ] && exit; trap '' TERM; `+sleeper)
	wantEnd(t, p, 124, "timed out after 5s", "--first-rank 1")
	wantProcessesGone(t, p.WaitLines(1, "] up "))
	l.wantNothingLeft()
}

func TestExecStopsWhenItsPipeCloses(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	command := testbin.Command(t, append(l.flags, "sh", "-c", "while echo more; do sleep 0.05; done")...)
	command.Env = append(command.Env, l.env...)
	out, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(testbin.Patience, func() { _ = command.Process.Signal(syscall.SIGKILL) }).Stop()
	line, _ := bufio.NewReader(out).ReadString('\n')
	out.Close()
	_ = command.Wait()
	wantSame(t, "the first line", line, "[0] more\n")
	wantSame(t, "the exit code", command.ProcessState.ExitCode(), 141)
	l.wantNothingLeft()
}

func TestExecPrintsJSON(t *testing.T) {
	t.Parallel()
	p := newExecLab(t).start("--json", "sh", "-c", `printf 'a\n\n\377'; exit 3`)
	wantEnd(t, p, 10)
	const from = `"rank":0,"host":"cn01.lab.example",`
	wantSame(t, "stdout", p.Stdout(), `{"type":"output",`+from+`"stream":"stdout","text":"a"}
{"type":"output",`+from+`"stream":"stdout","text":""}
{"type":"output",`+from+`"stream":"stdout","base64":"/w=="}
{"type":"ended",`+from+`"succeeded":false,"message":"Command exited with status 3"}
{"type":"summary","outcome":"failed","succeeded":0,"failed_ranks":[0],"resume_from":0,"message":"1 of 1 rank failed: 0"}
`)
}

func TestExecRunsHundredsOfTasks(t *testing.T) {
	t.Parallel()
	l := newExecLab(t, lab.Machines("cn", 4, 4)...)
	p := l.start("-n 200 -c 0.1 -q", "printenv", "HPCPOOL_RANK")
	wantEnd(t, p, 0)
	var want strings.Builder
	for rank := range 200 {
		fmt.Fprintf(&want, "[%d] %[1]d\n", rank)
	}
	wantSame(t, "stdout", byRank(p.Stdout()), want.String())
}

func TestExecRefusesBadInput(t *testing.T) {
	t.Parallel()
	nowhere := execTarget{t: t, flags: []string{"exec"}}
	p := nowhere.start("-n 2 -b 2 -c 0 -e HPCPOOL_RANK=1 -V x --constraint y --expand --agent-principal a --mpi --mpiexec absent")
	wantEnd(t, p, 2, "the command is missing", "--first-rank: 2", "needs all its ranks", "--cpus: 0", "--env: HPCPOOL_RANK", "--volume:",
		"--constraint:", "--expand:", "--mesos: it is missing", "--agent-principal: it has no secret", "install MPICH")
}
