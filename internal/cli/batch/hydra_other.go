//go:build !linux

package batch

import "syscall"

// tiedToThisProcess has no means here. If we die, mpiexec ends with its proxies.
func tiedToThisProcess() *syscall.SysProcAttr { return nil }
