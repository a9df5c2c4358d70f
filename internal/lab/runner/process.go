package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/master"
	"github.com/hpcpool/hpcpool/internal/lab/world"
)

// process is one task's command, from its fetch to its end.
type process struct {
	launch  master.Launch
	sandbox string

	terminated, killed context.Context

	stdout, stderr *os.File
}

func (p *process) run(w *world.World, progress master.Progress) {
	defer func() { _, _ = p.stdout.Close(), p.stderr.Close() }()
	if err := p.prepare(); err != nil {
		w.Do(func() { progress.NotStarted(err.Error()) })
		return
	}
	p.log("exec.cpp:164", "Version: 1.12.0")
	p.log("executor.cpp:722", "Starting task "+p.launch.ID)
	// This comes first, so that no command's output is seen while its task is staging.
	// Mesos says so even of a program that is missing.
	w.Do(progress.Started)
	command, err := p.start()
	success, message, pid := false, "Command exited with status 1", 0
	if err != nil {
		fmt.Fprintf(p.stderr, "Failed to execute command: %v\n", err)
	} else {
		pid = command.Process.Pid
		p.log("executor.cpp:740", fmt.Sprintf("Forked command at %d", pid))
		p.wait(command)
		success, message = command.ProcessState.Success(), describeEnd(command.ProcessState)
	}
	p.log("executor.cpp:1041", fmt.Sprintf("%s (pid: %d)", message, pid))
	w.Do(func() { progress.Ended(success, message) })
}

func (p *process) prepare() (err error) {
	if err = os.Mkdir(p.sandbox, 0o750); err != nil {
		return err
	}
	const mode = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if p.stdout, err = os.OpenFile(filepath.Join(p.sandbox, "stdout"), mode, 0o640); err != nil {
		return err
	}
	if p.stderr, err = os.OpenFile(filepath.Join(p.sandbox, "stderr"), mode, 0o640); err != nil {
		return err
	}
	if p.launch.Image != "" {
		return errors.New("the lab runs no container images")
	}
	for _, file := range p.launch.Files {
		p.log("fetcher.cpp:459", fmt.Sprintf("Fetching URI '%s'", file.URI))
		if err := fetch(p.terminated, file, p.sandbox); err != nil {
			p.log("fetcher.cpp:613", fmt.Sprintf("EXIT with status 1: Failed to fetch '%s': %v", file.URI, err))
			return errors.New("Failed to fetch all URIs for container: exited with status 1") //nolint:staticcheck // Mesos's words
		}
	}
	return p.terminated.Err()
}

// log writes to the task's stderr as Mesos's own programs do.
func (p *process) log(source, message string) {
	fmt.Fprintf(p.stderr, "I%s %5d %s] %s\n", time.Now().Format("0102 15:04:05.000000"), os.Getpid(), source, message)
}

func (p *process) start() (*exec.Cmd, error) {
	path := cmp.Or(p.launch.Env["PATH"], os.Getenv("PATH"))
	program, args := p.launch.Program, p.launch.Argv
	if len(args) == 0 {
		args = []string{program}
	}
	if len(p.launch.Wrapper) > 0 {
		program, args = p.launch.Wrapper[0], slices.Concat(p.launch.Wrapper, []string{program}, args[1:])
	}
	command := exec.Cmd{
		Path: p.find(program, path), Args: args, Dir: p.sandbox, Stdout: p.stdout, Stderr: p.stderr,
		Env: []string{"PATH=" + path, "MESOS_DIRECTORY=" + p.sandbox, "MESOS_FRAMEWORK_ID=" + p.launch.FrameworkID, "MESOS_EXECUTOR_ID=" + p.launch.ID},
	}
	for name, value := range p.launch.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Env = append(command.Env, p.mark())
	if command.Path == "" {
		return nil, fmt.Errorf("%s: No such file or directory", program)
	}
	inOwnGroup(&command)
	return startUnlessBusy(command)
}

// startUnlessBusy allows for a file just fetched being held open, for an instant,
// by another task's child that has not yet reached its exec.
func startUnlessBusy(unstarted exec.Cmd) (*exec.Cmd, error) {
	for tries := 0; ; tries++ {
		command := unstarted // each can be started only once
		if err := command.Start(); !errors.Is(err, syscall.ETXTBSY) || tries == 100 {
			return &command, err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// mark is the variable by which the task's descendants are known.
func (p *process) mark() string { return "MESOS_SANDBOX=" + p.sandbox }

// find looks for a program as execvp would from inside the sandbox.
func (p *process) find(program, path string) string {
	dirs := filepath.SplitList(path)
	if filepath.Base(program) != program {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		candidate := filepath.Join(dir, program)
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(p.sandbox, candidate)
		}
		if found, err := exec.LookPath(candidate); err == nil {
			return found
		}
	}
	return ""
}

// wait returns when the command has ended and all that it started is killed.
func (p *process) wait(command *exec.Cmd) {
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait() // ProcessState has the outcome
	}()
	select {
	case <-exited:
	case <-p.terminated.Done():
		if p.killed.Err() == nil {
			p.log("executor.cpp:969", fmt.Sprintf("Sent SIGTERM to the following process trees:\n[ \n--- %d %s \n ]", command.Process.Pid, filepath.Base(command.Path)))
			signalTask(command.Process, p.mark(), syscall.SIGTERM)
		}
		select {
		case <-exited:
		case <-p.killed.Done():
		case <-time.After(p.launch.Grace):
		}
	}
	signalTask(command.Process, p.mark(), syscall.SIGKILL)
	<-exited
}

func describeEnd(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		name := status.Signal().String()
		return "Command terminated with signal " + strings.ToUpper(name[:1]) + name[1:]
	}
	return fmt.Sprintf("Command exited with status %d", state.ExitCode())
}
