package command

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const (
	// markVariable is inherited, and so finds the descendants that leave the session, as daemons do.
	markVariable = ownPrefix + "CALL"
	// A search is repeated while processes come and go, up to mostSearches times.
	mostSearches = 50
	searchPause  = 2 * time.Millisecond
)

// family is the processes that one call starts.
type family struct {
	mark []byte
	// passed are known to need no killing. Those older than the call are never looked at.
	passed map[int]bool
	// killed are remembered, since a dying process loses its variables.
	killed map[int]bool
}

func newFamily(program *exec.Cmd) family {
	mark := markVariable + "=" + rand.Text()
	program.Env, program.SysProcAttr.Pdeathsig = append(program.Env, mark), syscall.SIGKILL
	f := family{mark: []byte(mark + "\x00"), passed: map[int]bool{}, killed: map[int]bool{}}
	for _, pid := range f.unpassed() {
		f.passed[pid] = true
	}
	return f
}

// kill is for after the leader's end. It returns once the rest have ended too.
func (f family) kill(leader int) (littered bool) {
	// Even without /proc.
	defer killGroup(leader)
	for range mostSearches {
		// Any of them may have forked since the list was read, so only an empty one ends the search.
		pids := f.unpassed()
		if len(pids) == 0 {
			break
		}
		mustWait := false
		for _, pid := range pids {
			switch f.kinOf(pid, leader) {
			case member:
				_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
				f.killed[pid], mustWait = true, true
			case undecided:
				mustWait = true
			case deadMember:
				// Where hpcpool is a container's first process, orphans become its own to reap.
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
				f.passed[pid] = true
			case stranger:
				f.passed[pid] = true
			}
		}
		if mustWait {
			time.Sleep(searchPause)
		}
	}
	return len(f.killed) > 0
}

// unpassed lists nothing if /proc is missing, or numbers the processes of another namespace.
func (f family) unpassed() (pids []int) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return nil
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && !f.passed[pid] {
			pids = append(pids, pid)
		}
	}
	return pids
}

type kin int

const (
	stranger kin = iota
	member
	deadMember
	// undecided processes show no variables, as is so in the middle of an exec.
	undecided
)

func (f family) kinOf(pid, leader int) kin {
	var (
		state                  rune
		parent, group, session int
	)
	// The fields follow the program's name, which may hold anything.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if _, err := fmt.Sscanf(string(stat[bytes.LastIndexByte(stat, ')')+1:]), " %c %d %d %d", &state, &parent, &group, &session); err != nil {
		return stranger
	}
	isDead := state == 'Z' || state == 'X'
	if session != leader && !f.killed[pid] {
		switch variables, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); {
		case err != nil || isDead:
			return stranger
		case len(variables) == 0:
			return undecided
		case !bytes.Contains(variables, f.mark):
			return stranger
		}
	}
	if isDead {
		return deadMember
	}
	return member
}
