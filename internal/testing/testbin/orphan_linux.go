package testbin

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test that panics or times out, and so runs no clean-up.
func dieWithParent(command *exec.Cmd) {
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	command.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
