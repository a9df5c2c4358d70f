//go:build !linux

package batch

import "errors"

var errNoFilter = errors.New("only Linux can narrow Hydra's port")

func narrowPort(int, string) error { return errNoFilter }
func shutPort(int) error           { return errNoFilter }
