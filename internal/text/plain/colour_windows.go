package plain

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableColour fails on consoles too old for escape sequences, which would print them.
func enableColour(file *os.File) bool {
	console := windows.Handle(file.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
