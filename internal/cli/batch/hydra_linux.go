package batch

import "syscall"

// tiedToThisProcess keeps Ctrl-C from reaching the child first, and ends it if we die.
func tiedToThisProcess() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
