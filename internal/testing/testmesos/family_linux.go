package testmesos

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// killFamily kills a process and its descendants. Executors and tasks lead
// sessions of their own, so no process group holds them all. Each is stopped
// before its children are listed, so that none can fork or be orphaned unseen.
func killFamily(root int) {
	var family []int
	for found := []int{root}; len(found) > 0; {
		for _, pid := range found {
			_ = syscall.Kill(pid, syscall.SIGSTOP) // It may have ended already.
		}
		family = append(family, found...)
		found = newChildren(family)
	}
	for _, pid := range slices.Backward(family) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func newChildren(family []int) (children []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && !slices.Contains(family, pid) {
			if _, parent := stateAndParent(pid); slices.Contains(family, parent) {
				children = append(children, pid)
			}
		}
	}
	return children
}

// stateAndParent returns zeros for a process that is gone.
func stateAndParent(pid int) (state rune, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The program's name comes first, in brackets, and may hold anything.
	_, _ = fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d", &state, &parent)
	return state, parent
}
