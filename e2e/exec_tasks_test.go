//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
)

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
	p := e.start("-n 2 --kill-grace 1m", "sh", "-c", `trap 'echo last words; exit' TERM; echo up $$; sleep 600 & wait`)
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
	p := l.start("-n 2 -t 20s --kill-grace 100ms", "sh", "-c", `[ $HPCPOOL_RANK = 0 ] && exit; trap '' TERM; `+sleeper)
	wantEnd(t, p, 124, "timed out after 20s", "--first-rank 1")
	wantProcessesGone(t, p.WaitLines(1, "] up "))
	l.wantNothingLeft()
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

func TestExecHintsAtAMissingShell(t *testing.T) {
	t.Parallel()
	wantEnd(t, newExecLab(t).start("", "echo hi"), 10, "add --shell")
}

func TestExecPassesOnTheUserAndTheImage(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	wantEnd(t, l.start("--user hpc -I debian:12 -V /data:/in:ro", "true"), 10, "the lab runs no container images")
	task := l.Snapshot().Tasks[0]
	wantSame(t, "the user and the image", []string{task.User, task.Image}, []string{"hpc", "debian:12"})
}

func TestExecRunsAShellAsTheLabSuggests(t *testing.T) {
	t.Parallel()
	hint := testbin.Start(t, "lab", "--run-commands", "--agents", "1").WaitLine("hpcpool exec ")
	flags, _, _ := strings.Cut(strings.ReplaceAll(hint, `"`, ""), " -- ")
	p := execTarget{t: t, flags: strings.Fields(flags)[1:]}.start("--shell", "echo $HPCPOOL_RANK | tr 3 x")
	wantEnd(t, p, 0)
	wantSame(t, "stdout", byRank(p.Stdout()), "[0] 0\n[1] 1\n[2] 2\n[3] x\n")
}

func TestExecTakesAHangUpForCtrlC(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) {
		t.Skip("run the tests without nohup")
	}
	l := newExecLab(t)
	p := l.start("--reconnect-time 1h", "sh", "-c", sleeper)
	running := p.WaitLines(1, "] up ")
	p.Signal(syscall.SIGHUP)
	wantEnd(t, p, 130)
	wantProcessesGone(t, running)
	l.wantNothingLeft()
}

func TestExecRefusesBadInput(t *testing.T) {
	t.Parallel()
	nowhere := execTarget{t: t, flags: []string{"exec"}}
	p := nowhere.start("-n 2 -b 2 -c 0 -e HPCPOOL_RANK=1 -V x --uri ./burn.sh --constraint y --expand --agent-principal a --mpi --mpiexec absent")
	wantEnd(t, p, 2, "the command is missing", "--first-rank: 2", "needs all its ranks", "--cpus: 0", "--env: HPCPOOL_RANK", "--volume:",
		"is fetched by each agent", "--constraint:", "--expand:", "--mesos: it is missing", "--agent-principal: it has no secret", "install MPICH")
}
