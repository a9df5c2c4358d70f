//go:build !windows

package logreview

import "os"

func open(path string) (*os.File, error) { return os.Open(path) }
