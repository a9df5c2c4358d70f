package runner

import (
	"os"
	"os/exec"
	"syscall"
)

func inOwnGroup(*exec.Cmd) {}

// signalTask ends the command at once, as a Windows agent does, but not its children.
func signalTask(leader *os.Process, _ string, _ syscall.Signal) { _ = leader.Kill() }
