//go:build unix

package store

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// replaceDurably keeps the old file's owner, so that a teardown as root does not lock the service out.
func replaceDurably(from, to string) error {
	var old unix.Stat_t
	if unix.Stat(to, &old) == nil {
		_ = os.Lchown(from, int(old.Uid), int(old.Gid)) // Only root may, and only root needs to.
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some file systems cannot sync a directory.
	if err := dir.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
