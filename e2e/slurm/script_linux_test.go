package slurm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testbin"
)

// processes returns the ids of those whose command line starts so. Only the test's own namespace is in sight.
func processes(start string) (ids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		line, _ := os.ReadFile(path) // It may have ended meanwhile.
		if strings.HasPrefix(strings.ReplaceAll(string(line), "\x00", " "), start) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			ids = append(ids, id)
		}
	}
	return ids
}

func TestSlurmJobProcessesEndWithTheTask(t *testing.T) {
	withSlurm(t, func(s *site) {
		for _, end := range []struct {
			machine, how string
			do           func(task *testbin.Process)
			exitCode     int
		}{
			{"n1", "SIGTERM", func(task *testbin.Process) { task.Signal(syscall.SIGTERM) }, 18},
			{"n2", "SIGKILL", func(task *testbin.Process) { task.Signal(syscall.SIGKILL) }, -1},
			{"n3", "slurmd's death", func(*testbin.Process) { s.must(syscall.Kill(processes("slurmd -D -Z -N n3")[0], syscall.SIGKILL)) }, 15},
		} {
			task := s.runNodeScript(end.machine, "burst")
			s.scontrol("update", "nodename="+end.machine, "state=resume")
			// One of them leaves the job's session and its parent, as a daemon does, and both ignore SIGTERM.
			s.submit(`trap '' TERM; (setsid sleep 86400 &); sleep 86400`, "--no-requeue", "--nodelist="+end.machine)
			s.await("the job's two processes", func() bool { return len(processes("sleep 86400")) == 2 })

			end.do(task)
			if code := task.Wait(); code != end.exitCode {
				t.Errorf("after %s the task's exit code is %d, want %d", end.how, code, end.exitCode)
			}
			left := func() int {
				return len(processes("sleep 86400")) + len(processes("slurmstepd")) + len(processes("slurmd "))
			}
			if end.exitCode > 0 && left() > 0 {
				t.Errorf("after %s the task ended before %d of its processes", end.how, left())
			}
			s.await("every process to end after "+end.how, func() bool { return left() == 0 })
		}
	})
}
