//go:build !windows

package review

import "os"

func open(path string) (*os.File, error) { return os.Open(path) }
