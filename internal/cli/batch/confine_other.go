//go:build !linux

package batch

import (
	"errors"
	"syscall"
)

// tiedToThisProcess has no means here. If we die, mpiexec ends with its proxies.
func tiedToThisProcess() *syscall.SysProcAttr { return nil }

var errNoFilter = errors.New("only Linux can narrow Hydra's port")

func narrowPort(int, string) error { return errNoFilter }
func shutPort(int) error           { return errNoFilter }
