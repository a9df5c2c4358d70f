package slurm

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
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
				s.t.Errorf("after %s the task's exit code is %d, want %d", end.how, code, end.exitCode)
			}
			left := func() int {
				return len(processes("sleep 86400")) + len(processes("slurmstepd")) + len(processes("slurmd "))
			}
			if end.exitCode > 0 && left() > 0 {
				s.t.Errorf("after %s the task ended before %d of its processes", end.how, left())
			}
			s.await("every process to end after "+end.how, func() bool { return left() == 0 })
		}
	})
}

func TestSlurmNodeIsNoLargerThanWhatWasGiven(t *testing.T) {
	withSlurm(t, func(s *site) {
		for machine, c := range map[string]struct{ given, args, want string }{
			"n1": {"CPUS=1 MEMORY_MB=300 GPUS=0", "", "CPUTot=1 RealMemory=300 Gres=(null)"},
			"n2": {"CPUS=4 MEMORY_MB=300 GPUS=1", "-cpus 16 -memoryMB 900 -gpus a100:4", "CPUTot=4 RealMemory=300 Gres=gpu:a100:1"},
			"n3": {"CPUS=4 MEMORY_MB=300 GPUS=0", "-cpus 3 -memoryMB 200 -gpus 2", "CPUTot=3 RealMemory=200 Gres=gpu:2"},
		} {
			command := "env HPCPOOL_GIVEN_" + strings.ReplaceAll(c.given, " ", " HPCPOOL_GIVEN_") + " bash " + slurmlab.Script + " " + c.args
			s.join(machine, strings.Fields(command)...)
			shown := s.scontrol("show", "node", machine)
			for want := range strings.FieldsSeq(c.want) {
				if !slices.Contains(strings.Fields(shown), want) {
					s.t.Errorf("given %s, the node lacks %s:\n%s", c.given, want, shown)
				}
			}
		}
	}, "GresTypes=gpu")
}

func TestSlurmNodeJoinsWithTheGPUTypesInGresConf(t *testing.T) {
	withSlurm(t, func(s *site) {
		mixed := slurmlab.Machine{GPUs: 4, GPUTypes: []string{"a100", "a100", "t4", "t4"}}
		s.describeGPUs([]slurmlab.Machine{mixed, mixed, mixed, {GPUs: 2}})
		for machine, c := range map[string]struct{ command, want string }{
			"n1": {"bash SCRIPT -gpus 4", "Gres=gpu:a100:2,gpu:t4:2"},
			"n2": {"env -u SLURM_CONF HPCPOOL_GIVEN_GPUS=3 bash SCRIPT -gpus 4 -headnode head", "Gres=gpu:a100:2,gpu:t4:1"},
			"n3": {"bash SCRIPT -gpus t4:2", "Gres=gpu:t4:2"},
			"n4": {"bash SCRIPT -gpus 2", "Gres=gpu:2"},
		} {
			s.join(machine, strings.Fields(strings.Replace(c.command, "SCRIPT", slurmlab.Script, 1))...)
			if shown := s.scontrol("show", "node", machine); !slices.Contains(strings.Fields(shown), c.want) || strings.Contains(shown, "INVALID_REG") {
				s.t.Errorf("after %s, want a valid node with %s:\n%s", c.command, c.want, shown)
			}
		}
	}, "GresTypes=gpu")
}

func TestSlurmRunsAJobThatNamesItsGPUType(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(slurmlab.Machine{}, slurmlab.Machine{GPUs: 2, GPUTypes: []string{"t4", "a100"}})
		s.configured("run", "--min-gpus", "1", "--features", "a100")
		id := s.submit(`echo "$(uname -n) $CUDA_VISIBLE_DEVICES"`, "--gres=gpu:a100:1")
		s.awaitJob(id, "COMPLETED")
		s.wantOutput(id, "n2 1")
		if launches := s.awaitEmpty(mesos); launches != 1 {
			s.t.Errorf("%d machines were borrowed, want 1", launches)
		}
	}, "GresTypes=gpu", "NodeName=shape CPUs=2 Gres=gpu:a100:1 Feature=burst,a100 State=FUTURE")
}

func TestSlurmNodeShowsWhatSlurmdFindsAndNotWhatWasOffered(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos(slurmlab.Machine{Cores: 8, MemoryMB: 4000, ThreadsPerCore: 2, NodeMemoryMB: 3500})
		s.configured("run")
		s.awaitOutput(s.submit(gatedJob), 1)
		shown := s.scontrol("show", "node", "n1")
		for _, want := range []string{"CPUTot=8", "CoresPerSocket=4", "ThreadsPerCore=2", "RealMemory=3500"} {
			if !slices.Contains(strings.Fields(shown), want) {
				s.t.Errorf("the node lacks %s:\n%s", want, shown)
			}
		}
	})
}

func TestSlurmNodeLearnsItsSizeFromTheLaunch(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		id := s.submit("echo $SLURM_CPUS_ON_NODE", "--exclusive")
		s.configured("run", "--env", "HPCPOOL_NODE_CPUS=16")
		s.awaitJob(id, "COMPLETED")
		s.wantOutput(id, strconv.Itoa(slurmlab.Cores))
	})
}

func TestSlurmScriptLeavesWhatIsNotItsOwn(t *testing.T) {
	withSlurm(t, func(s *site) {
		wantRefusal := func(machine string, code int, cause string) {
			s.t.Helper()
			args := append(slurmlab.Enter(machine), "bash", slurmlab.Script)
			task := s.start(args[0], args[1:]...)
			task.WaitLine(cause)
			if got := task.Wait(); got != code {
				s.t.Errorf("for %q the exit code is %d, want %d", cause, got, code)
			}
		}
		s.join("n1", "slurmd", "-D", "-Z", "--conf", "Feature=burst")
		id := s.submit(gatedJob)
		s.awaitOutput(id, 1)
		wantRefusal("n1", 19, "already runs here")
		s.openGate()
		s.awaitJob(id, "COMPLETED")

		for _, path := range []string{slurmlab.Dir + "/slurm.conf", slurmlab.Script} {
			s.must(os.Chmod(path, 0o666))
			wantRefusal("n2", 21, "can change "+path)
		}
	})
}
