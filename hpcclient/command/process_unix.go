//go:build unix

package command

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// runContained runs the program, and then kills whatever that left running.
func runContained(program *exec.Cmd) (littered bool, err error) {
	// A session has no terminal at which to ask for a password, and is a process group too.
	program.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	program.Cancel = func() error {
		if !killGroup(program.Process.Pid) {
			return os.ErrProcessDone
		}
		return nil
	}
	// Linux sends the signal for a parent's death when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	family := newFamily(program)
	if err := program.Start(); err != nil {
		return false, err
	}
	err = program.Wait()
	return family.kill(program.Process.Pid), err
}

// killGroup reports whether the process group had any member.
func killGroup(leader int) bool { return syscall.Kill(-leader, syscall.SIGKILL) == nil }
