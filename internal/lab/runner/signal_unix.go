//go:build unix

package runner

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

func inOwnGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// signalTask signals the command's process group, and those of its descendants
// that left the group. After SIGKILL it waits a while for them to be gone.
func signalTask(leader *os.Process, mark string, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // the group may be empty
	for range 200 {
		left := marked(mark)
		for _, pid := range left {
			if group, _ := syscall.Getpgid(pid); group != leader.Pid || signal == syscall.SIGKILL {
				_ = syscall.Kill(pid, signal)
			}
		}
		if len(left) == 0 || signal != syscall.SIGKILL {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// marked lists the processes that inherited a variable. It finds none without /proc.
func marked(variable string) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "environ"))
		if bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+variable+"\x00")) {
			pids = append(pids, pid)
		}
	}
	return pids
}
