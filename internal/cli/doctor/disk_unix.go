//go:build unix

package doctor

import "golang.org/x/sys/unix"

func mayWrite(path string) error { return unix.Access(path, unix.R_OK|unix.W_OK) }

func freeBytes(dir string) (float64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return float64(disk.Bavail) * float64(disk.Bsize), err
}
