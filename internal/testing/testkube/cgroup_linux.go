package testkube

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

// sweep removes a cgroup once its input closes, which also happens if the test is killed.
const sweep = `read -r _; for _ in $(seq 600); do find "$0" -depth -type d -delete && exit; sleep .1; done; exit 1`

// newCgroup returns the descriptor of a cgroup below our own, to hold those that kubelets and runc make.
func newCgroup(tb testing.TB) int {
	tb.Helper()
	mount, own := find(tb, "/proc/self/mounts", `(?m)^\S+ (\S+) cgroup2 `), find(tb, "/proc/self/cgroup", `(?m)^0::(.*)$`)
	dir, err := os.MkdirTemp(filepath.Join(mount, own), "testkube-") //nolint:usetesting // It is a cgroup.
	if err != nil {
		testneed.Missing(tb, "the right to make a cgroup", install)
	}
	sweeper := exec.CommandContext(context.WithoutCancel(tb.Context()), "sh", "-c", sweep, dir)
	// Out of reach of a signal to the test's group.
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := sweeper.StdinPipe()
	must(tb, err)
	must(tb, sweeper.Start())
	tb.Cleanup(func() {
		if input.Close(); sweeper.Wait() != nil {
			tb.Errorf("the cgroup %s could not be removed", dir)
		}
	})
	folder, err := os.Open(dir)
	must(tb, err)
	tb.Cleanup(func() { folder.Close() })
	return int(folder.Fd())
}

func find(tb testing.TB, file, pattern string) string {
	tb.Helper()
	text, err := os.ReadFile(file)
	must(tb, err)
	match := regexp.MustCompile(pattern).FindSubmatch(text)
	if match == nil {
		testneed.Missing(tb, "cgroup v2", "mount it, alone or beside v1")
	}
	return string(match[1])
}
