//go:build !windows

package api

import (
	"fmt"
	"os"
)

func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func checkPrivate(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if mode := info.Mode().Perm(); mode&0o077 != 0 {
		return fmt.Errorf("others can open %s (mode %04o): run chmod 600 on it or, if they may have read it, delete it and restart the controller", path, mode)
	}
	return nil
}
