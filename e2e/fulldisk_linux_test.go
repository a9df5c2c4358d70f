package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// onSmallDisk has the command see a 2 MiB file system at dir, in namespaces of its own.
func onSmallDisk(command *exec.Cmd, dir string) *exec.Cmd {
	command.Path = "/bin/sh"
	command.Args = slices.Concat([]string{"sh", "-c", `mount -t tmpfs -o size=2m,mode=700 tmpfs "$0" && exec "$@"`, dir}, command.Args)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return command
}

func TestWithTheStateDiskFullNothingIsBorrowedUntilThereIsRoom(t *testing.T) {
	// So many new nodes do not fit in the pages that the state file has to spare.
	const many = 80
	s := newSite(t, lab.Options{Agents: lab.Machines("cn", many+1, 1)})
	s.must(os.Mkdir(s.stateDir, 0o700))
	if output, err := onSmallDisk(exec.CommandContext(t.Context(), "true"), s.stateDir).CombinedOutput(); err != nil {
		testneed.Missing(t, "the right to mount in a user namespace", fmt.Sprintf("allow it, or run as root (%v: %s)", err, output))
	}
	p := testbin.StartCommand(t, onSmallDisk(testbin.Command(t, s.commandLine("run")...), s.stateDir))
	first := s.startJob(lab.Job{Cores: 1})

	ballast := fmt.Sprintf("/proc/%d/root%s/ballast", p.PID(), s.stateDir)
	if err := os.WriteFile(ballast, make([]byte, 3<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	second := s.Submit(lab.Job{Cores: many})
	p.WaitLine(ofKind("alert"), because("state-unsaved"), "no space left")
	outlast(p, 2*time.Second)
	seen := s.Snapshot()
	wantSame(t, "launches and kills", []int{seen.Launches, seen.Kills}, []int{1, 0})

	s.must(os.Remove(ballast))
	s.awaitRunning(second)
	s.windDown(many+1, first, second)
}

func TestARestartOnAFullDiskRunsWithAlerts(t *testing.T) {
	s := newSite(t, lab.Options{})
	s.must(os.Mkdir(s.stateDir, 0o700))
	if err := syscall.Mount("tmpfs", s.stateDir, "tmpfs", 0, "size=1m,mode=700"); err != nil {
		testneed.Missing(t, "the right to mount", fmt.Sprintf("run as root (%v)", err))
	}
	t.Cleanup(func() { s.must(syscall.Unmount(s.stateDir, syscall.MNT_DETACH)) })
	d := s.openDesk()
	job := s.startJob(lab.Job{Cores: 8})
	d.controller.Kill()

	// Nothing is left that a start could write over or into.
	for _, name := range []string{"address", "token", "heartbeat.jsonl"} {
		s.must(os.Remove(filepath.Join(s.stateDir, name)))
	}
	ballast := filepath.Join(s.stateDir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	d.controller = s.run("--listen", "127.0.0.1:0")
	d.comesToSay("status", "log-write-failed", "address-unsaved", "no space left")
	d.says("status --check", 4)
	s.windDown(1, job)

	s.must(os.Remove(ballast))
	d.comesToSay("status --json", `"alerts": []`)
	d.says("pause", 0)
}
