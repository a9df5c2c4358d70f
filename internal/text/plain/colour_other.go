//go:build !windows

package plain

import "os"

func enableColour(*os.File) bool { return true }
