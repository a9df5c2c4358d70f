//go:build !linux

package batch

import (
	"errors"
	"os/exec"
)

// tieToThisProcess has no means here. If we die, mpiexec ends with its proxies.
func tieToThisProcess(*exec.Cmd) {}

var errNoFilter = errors.New("only Linux can narrow Hydra's port")

func narrowPort(int, string) error { return errNoFilter }
func shutPort(int) error           { return errNoFilter }
