package testbin

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is far more than a passing test needs on a loaded machine.
const Patience = 90 * time.Second

const shownLines = 60

// Process is a child of a test. It is killed when the test ends, and its output
// is shown if the test has failed. Use it from the test's own goroutine.
type Process struct {
	tb             testing.TB
	command        *exec.Cmd
	output         output
	stdout, stderr stream
	exited         chan struct{}
}

// Start runs hpcpool as [Command] prepares it.
func Start(tb testing.TB, args ...string) *Process {
	tb.Helper()
	return StartCommand(tb, Command(tb, args...))
}

// Command prepares hpcpool to run in an empty folder, with no HPCPOOL_* variable.
// Adjust it, as by appending to its Env, and pass it to [StartCommand].
func Command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	command := Program(tb, Path(tb), args...)
	command.Dir = tb.TempDir()
	return command
}

// Program prepares any program to run with no HPCPOOL_* variable.
func Program(tb testing.TB, path string, args ...string) *exec.Cmd {
	tb.Helper()
	// Not the test's context: the clean-up ends the process, in its turn.
	command := exec.CommandContext(context.WithoutCancel(tb.Context()), path, args...)
	command.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(strings.ToUpper(variable), "HPCPOOL_")
	}), "GORACE=atexit_sleep_ms=0")
	return command
}

// StartCommand runs any command, and captures its output.
func StartCommand(tb testing.TB, command *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, command: command, exited: make(chan struct{})}
	p.stdout.shared, p.stderr.shared = &p.output, &p.output
	command.Stdout, command.Stderr = &p.stdout, &p.stderr
	// A grandchild may hold the pipes open for ever.
	command.WaitDelay = 10 * time.Second
	dieWithParent(command)
	if err := command.Start(); err != nil {
		tb.Fatalf("starting %s: %v", command.Path, err)
	}
	go func() {
		_ = command.Wait() // Wait gives the exit code.
		p.stdout.finish()
		p.stderr.finish()
		close(p.exited)
	}()
	tb.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	p.Kill()
	if _, report, found := strings.Cut(p.Stderr(), "WARNING: DATA RACE"); found {
		p.tb.Errorf("the race detector reported in %s:%s", p, report)
	}
	if p.tb.Failed() {
		lines := p.Lines()
		p.tb.Logf("%s with %.80q printed %d lines, ending:\n%s", p, p.command.Args[1:], len(lines), strings.Join(ending(lines), "\n"))
	}
}

// ending returns the last lines. Of a controller's summaries, which would crowd out the rest, it keeps only the latest.
func ending(lines []string) (shown []string) {
	hasSummary := false
	for _, line := range slices.Backward(lines) {
		isSummary := strings.Contains(line, `"event":"summary"`)
		if len(shown) < shownLines && (!isSummary || !hasSummary) {
			shown = append(shown, line)
		}
		hasSummary = hasSummary || isSummary
	}
	slices.Reverse(shown)
	return shown
}

// String names the program.
func (p *Process) String() string { return filepath.Base(p.command.Path) }

// PID returns the process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Lines returns the lines of both streams so far that contain all of the parts.
func (p *Process) Lines(parts ...string) []string {
	lines, _ := p.output.since(0)
	return matching(lines, parts)
}

func matching(lines, parts []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	})
}

// WaitLine returns the first line since the start, on either stream, that
// contains all of the parts. It ends the test if none comes.
func (p *Process) WaitLine(parts ...string) string {
	p.tb.Helper()
	return p.WaitLines(1, parts...)[0]
}

// WaitLines is [Process.WaitLine] for the first count such lines.
func (p *Process) WaitLines(count int, parts ...string) []string {
	p.tb.Helper()
	deadline := time.After(Patience)
	var found []string
	for read := 0; ; {
		exited := p.Exited()
		lines, changed := p.output.since(read)
		read += len(lines)
		if found = append(found, matching(lines, parts)...); len(found) >= count {
			return found[:count]
		}
		if exited {
			p.tb.Fatalf("%s ended (%s) after %d of %d lines with %q", p, p.command.ProcessState, len(found), count, parts)
		}
		select {
		case <-changed:
		case <-p.exited:
		case <-deadline:
			p.tb.Fatalf("%s printed %d of %d lines with %q within %s", p, len(found), count, parts, Patience)
		}
	}
}

// Signal sends a signal, and ends the test if the process is gone.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	if err := p.command.Process.Signal(signal); err != nil {
		p.tb.Fatalf("sending %s to %s: %v", signal, p, err)
	}
}

// Kill ends the process with no warning, and returns once it is gone.
func (p *Process) Kill() {
	_ = p.command.Process.Kill() // It may have ended already.
	<-p.exited
}

// Exited reports whether the process has ended and all its output is read.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit code, or -1 if a signal ended the process. It ends the
// test if the process does not end.
func (p *Process) Wait() int {
	p.tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.tb.Fatalf("%s did not end within %s", p, Patience)
	}
	return p.command.ProcessState.ExitCode()
}
