package scripts

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// A process is a task or a watchdog, in a process group of its own.
type process struct {
	m              *machine
	cmd            *exec.Cmd
	stdout, stderr strings.Builder
	seen           int // how much of stdout awaitLine has used up
	exited         bool
	stderrClosed   bool
}

// launch starts the task as the controller does. Extra arguments come last.
func (m *machine) launch(extra ...string) *process {
	return m.launchWith(append([]string{"-setupPath", m.setup, "-headnode", heads, "-sslthumbprint", m.thumbprint}, extra...)...)
}

func (m *machine) launchWith(args ...string) (task *process) {
	m.do(func() { task = m.spawn(slices.Concat(m.command, []string{m.script}, args)) })
	return task
}

func (m *machine) launchUntilRunning(extra ...string) *process {
	m.t.Helper()
	task := m.launch(extra...)
	task.awaitLine("the node is running")
	m.wantRunning()
	return task
}

// spawn needs the machine locked.
func (m *machine) spawn(command []string) *process {
	p := &process{m: m, cmd: exec.CommandContext(context.WithoutCancel(m.t.Context()), command[0], command[1:]...)}
	p.cmd.Env, p.cmd.Dir = m.env, m.root
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stdout, stderr := p.collect(&p.stdout, func() {}), p.collect(&p.stderr, func() { p.stderrClosed = true })
	defer stdout.Close()
	defer stderr.Close()
	p.cmd.Stdout, p.cmd.Stderr = stdout, stderr
	check(p.cmd.Start())
	m.processes = append(m.processes, p)
	go func() {
		_ = p.cmd.Wait() // wantExit reads the status.
		m.do(func() { p.exited = true })
	}()
	return p
}

func (p *process) collect(into *strings.Builder, atEnd func()) *os.File {
	r, w, err := os.Pipe()
	check(err)
	go func() {
		defer r.Close()
		for lines := bufio.NewScanner(r); lines.Scan(); {
			p.m.do(func() {
				into.WriteString(lines.Text() + "\n")
				p.m.log = append(p.m.log, "> "+lines.Text())
			})
		}
		p.m.do(atEnd)
	}()
	return w
}

func (p *process) alive() bool { return !p.exited }

func (p *process) signalGroup(signal syscall.Signal) {
	p.m.do(func() {
		// Once a process is gone, its id may be someone else's.
		if p.alive() {
			_ = syscall.Kill(-p.cmd.Process.Pid, signal) // It may be exiting already.
		}
	})
}

// freeze suspends the whole group. A running task's polling drives the wait.
func (p *process) freeze() {
	p.signalGroup(syscall.SIGSTOP)
	awake := regexp.MustCompile(fmt.Sprintf(`\) [RS] \d+ %d `, p.cmd.Process.Pid))
	p.m.await("a frozen process group", func() bool {
		return !slices.ContainsFunc(must(filepath.Glob("/proc/[0-9]*/stat")), func(path string) bool {
			stat, _ := os.ReadFile(path) // The process may be gone.
			return awake.Match(stat)
		})
	})
}

func (p *process) kill() {
	p.signalGroup(syscall.SIGKILL)
	p.m.await("a killed process's end", func() bool { return p.exited })
}

// awaitLine waits for the text to appear on stdout, after the last one awaited.
func (p *process) awaitLine(text string) {
	p.m.t.Helper()
	at := -1
	p.m.await(text, func() bool {
		at = strings.Index(p.stdout.String()[p.seen:], text)
		return at >= 0 || strings.Contains(p.stderr.String(), "ERROR")
	})
	if at < 0 {
		p.m.t.Fatalf("the script failed before saying %q", text)
	}
	p.seen += at + len(text)
}

func (p *process) wantExit(code int, cause string) {
	p.m.t.Helper()
	p.m.await("the script's exit", func() bool { return p.exited && p.stderrClosed })
	if got := p.cmd.ProcessState.ExitCode(); got != code || !strings.Contains(p.stderr.String(), cause) {
		p.m.t.Errorf("exit %d with %q, want %d with %q", got, p.stderr.String(), code, cause)
	}
}

func (m *machine) lastWatchdog() (p *process) {
	m.do(func() { p = m.watchdogs[len(m.watchdogs)-1] })
	return p
}
