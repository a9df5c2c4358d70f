package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

const childDirVariable = "HPCPOOL_TEST_FULL_DISK"

// inChild repeats the test in a process of its own. Only there does it return a directory.
func inChild(t *testing.T, attributes *syscall.SysProcAttr) (dir string) {
	t.Helper()
	if dir := os.Getenv(childDirVariable); dir != "" {
		return dir
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env, child.SysProcAttr = append(os.Environ(), childDirVariable+"="+t.TempDir()), attributes
	output, err := child.CombinedOutput()
	if child.Process == nil && attributes != nil || bytes.Contains(output, []byte("--- SKIP")) {
		testneed.Missing(t, "the right to mount in a user namespace", fmt.Sprintf("allow it, or run as root (%v: %s)", err, output))
	}
	if err != nil || !bytes.Contains(output, []byte("--- PASS")) {
		t.Fatalf("%v\n%s", err, output)
	}
	return ""
}

func TestFullDisk(t *testing.T) {
	dir := inChild(t, &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	})
	if dir == "" {
		return
	}
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=4m,mode=700"); err != nil {
		t.Skip(err)
	}
	ballast := filepath.Join(dir, "ballast")
	runOutOfRoom(t, dir, "no space left", func() {
		if err := os.WriteFile(ballast, make([]byte, 5<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
			t.Fatalf("filling the disk gave %v", err)
		}
	}, func() { must(t, os.Remove(ballast)) })
}

// This one runs where mounting is not allowed, too.
func TestFileSizeLimit(t *testing.T) {
	dir := inChild(t, nil)
	if dir == "" {
		return
	}
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	runOutOfRoom(t, dir, "file too large",
		func() { must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 8192, Max: usual.Max})) },
		func() { must(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual)) })
}

func TestFreshCopyKeepsTheOwner(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, stateFile)
	must(t, os.WriteFile(path, fileHolding(t, stateV1()), 0o600))
	t.Setenv("SUDO_UID", "4321") // Or the file of a stranger would be refused.
	if err := os.Chown(path, 4321, 8765); err != nil {
		testneed.Missing(t, "the right to give a file away", "run as root")
	}
	save(t, openFile(t, dir), stateV1())
	var now unix.Stat_t
	must(t, unix.Stat(path, &now))
	if now.Uid != 4321 || now.Gid != 8765 {
		t.Errorf("the owner is now %d:%d", now.Uid, now.Gid)
	}
}

func runOutOfRoom(t *testing.T, dir, symptom string, fill, free func()) {
	t.Helper()
	fill()
	_, err := OpenFile(dir)
	wantError(t, err, symptom, "--state-dir")
	free()

	s, small, large := openFile(t, dir), fleet(0, 10), fleet(0, 1000)
	save(t, s, small)
	fill()
	wantError(t, s.Save(t.Context(), grow.Changes{State: large}), symptom, stateFile)
	wantState(t, s, small)

	// A restart needs no room.
	must(t, s.Close())
	s = openFile(t, dir)
	wantState(t, s, small)
	wantError(t, s.Save(t.Context(), grow.Changes{State: large}), symptom)
	wantState(t, s, small)
	if _, err := os.Stat(filepath.Join(dir, stateFile+draftSuffix)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the failed copy still takes room: %v", err)
	}

	free()
	save(t, s, large)
	must(t, s.Close())
	wantState(t, openFile(t, dir), large)
}
