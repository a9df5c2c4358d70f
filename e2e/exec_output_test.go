//go:build linux

package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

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

func execPipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close() })
	return reader, writer
}

func wantExecExit(t *testing.T, command *exec.Cmd, code int) {
	t.Helper()
	_ = command.Wait() // The exit code tells.
	wantSame(t, "the exit code", command.ProcessState.ExitCode(), code)
}

func TestExecStopsWhenItsPipeCloses(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	reader, writer := execPipe(t)
	command := l.startOn(writer, nil, "", "sh", "-c", "while echo more; do sleep 0.05; done")
	line, _ := bufio.NewReader(reader).ReadString('\n')
	reader.Close()
	wantSame(t, "the first line", line, "[0] more\n")
	wantExecExit(t, command, 141)
	l.wantNothingLeft()
}

func TestExecCanBeInterruptedWhileNobodyReads(t *testing.T) {
	t.Parallel()
	l := newExecLab(t)
	reader, writer := execPipe(t)
	var errOut strings.Builder
	command := l.startOn(writer, &errOut, "--kill-grace 100ms", "sh", "-c", "seq 100000 >many; trap '' TERM; cat many; sleep 600")
	if _, err := reader.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	wantExecExit(t, command, 130)
	if !strings.Contains(errOut.String(), "the last output of 1 task was not shown") {
		t.Errorf("it said %q", &errOut)
	}
	l.wantNothingLeft()
}

func TestExecShowsProgressOnATerminalAndWipesIt(t *testing.T) {
	t.Parallel()
	screen, terminal := openTerminal(t)
	command := newExecLab(t).startOn(terminal, terminal, "-n 2", "sh", "-c", `[ $HPCPOOL_RANK = 0 ] || exec sleep 600`)
	const progress = "1 of 2 done, 0 failed, 1 running"
	var shown strings.Builder
	for !strings.Contains(shown.String(), progress) {
		if _, err := io.CopyN(&shown, screen, 1); err != nil {
			t.Fatalf("%v, after %q", err, &shown)
		}
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(screen) // A terminal ends with an error.
	if !strings.HasSuffix(string(rest), " \rhpcpool exec: interrupted; 1 of 2 succeeded, and --first-rank 1 would resume\r\n") {
		t.Errorf("it ended with %q", rest)
	}
	wantExecExit(t, command, 130)
}
