//go:build unix

package permission

import "os"

// Create makes a new file that is fit for a secret.
func Create(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// MkdirAll makes the folders that are missing, closed to others.
func MkdirAll(dir string) error { return os.MkdirAll(dir, 0o700) }
