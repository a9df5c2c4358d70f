//go:build unix && !linux

package command

import "os/exec"

// family is a call's process group.
type family struct{}

func newFamily(*exec.Cmd) family { return family{} }

func (family) kill(leader int) (littered bool) { return killGroup(leader) }
