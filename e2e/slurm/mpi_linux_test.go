package slurm

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/testbin"
	"github.com/hpcpool/hpcpool/internal/testing/testmesos"
	"github.com/hpcpool/hpcpool/internal/testing/testneed"
)

func needMPI(t *testing.T) {
	t.Helper()
	testneed.Program(t, "apt-get install mpich libmpich-dev", slurmlab.MPICompiler)
}

// startMPIJob returns once two ranks have started on a cluster that had no nodes. They wait for openGate.
func (s *site) startMPIJob() (id string) {
	s.t.Helper()
	needMPI(s.t)
	if names := s.nodes(); len(names) > 0 {
		s.t.Fatalf("the cluster starts with the nodes %v", names)
	}
	script, err := slurmlab.BuildMPIJob()
	s.must(err)
	id = s.submit(strings.Replace(script, "./sum", `sh -c 'echo waiting; until [ -e gate ]; do sleep 0.1; done; exec ./sum'`, 1), "--nodes=2")
	s.awaitOutput(id, 2)
	return id
}

// finishMPIJob checks that each rank ran once, and what they print.
func (s *site) finishMPIJob(id string) {
	s.t.Helper()
	s.openGate()
	s.awaitJob(id, "COMPLETED")
	output := strings.Join(slices.Sorted(slices.Values(slurmlab.Output(id))), "\n")
	hosts := regexp.MustCompile(`^rank 0 of 2 on (n\d): the sum is 3\nrank 1 of 2 on (n\d): the sum is 3\nwaiting\nwaiting$`).FindStringSubmatch(output)
	if hosts == nil || hosts[1] == hosts[2] {
		s.t.Errorf("two ranks on two machines did not agree on the sum:\n%s", output)
	}
}

func TestSlurmRunsAnMPIJobOnTwoBorrowedMachinesThroughAKilledController(t *testing.T) {
	withReleases(t, everyAPI, func(s *site) {
		mesos := s.startMesos()
		first := s.configured("run")
		id := s.startMPIJob()
		first.Kill()

		second := s.configured("run")
		s.awaitExplanation("It holds 2 nodes", "needs no more machines")
		s.finishMPIJob(id)
		if launches := s.awaitEmpty(mesos); launches != 2 {
			s.t.Errorf("%d machines were borrowed, want 2", launches)
		}
		second.WaitLines(2, "draining")
		second.WaitLines(2, "returned")
		if drains := strings.Count(slurmlab.Log("slurmctld"), "reason set to: hpcpool is returning"); drains != 2 {
			s.t.Errorf("Slurm saw %d drains, want 2", drains)
		}
		if alerts := second.Lines("ALERT"); len(alerts) > 0 {
			s.t.Errorf("the controller raised %q", alerts)
		}
	})
}

func TestRealMesosAndSlurmRunAnMPIJob(t *testing.T) {
	testmesos.Need(t)
	withReleases(t, []release{installed}, func(s *site) {
		// The agents share one host, so each task enters the machine that its sandbox's path names.
		script := "case ${PWD,,} in\n"
		var agents []testmesos.Agent
		for _, name := range slurmlab.Machines[:3] {
			host := name + ".lab.example"
			agents = append(agents, testmesos.Agent{Host: host, Attributes: "os:linux", Resources: fmt.Sprintf("cpus:%d;mem:1024", slurmlab.Cores)})
			script += fmt.Sprintf("*%s*) exec '%s' bash %s \"$@\" ;;\n", host, strings.Join(slurmlab.Enter(name), "' '"), slurmlab.Script)
		}
		path := slurmlab.Dir + "/on-machine.sh"
		s.must(os.WriteFile(path, []byte(script+"esac\nexit 1\n"), 0o600))
		mesos := testmesos.Start(s.t, testmesos.Options{Agents: agents})

		s.configured("run", "--mesos", mesos.Address, "--script-path", path, "--env", fmt.Sprint("HPCPOOL_NODE_CPUS=", slurmlab.Cores), "--env", "HPCPOOL_NODE_GPUS=0")
		s.finishMPIJob(s.startMPIJob())
		var live, ended []testmesos.Task
		s.await("the pool to be empty", func() bool {
			live, ended = mesos.Tasks()
			return len(live) == 0 && len(s.nodes()) == 0
		})
		if len(ended) != 2 || ended[0].State != "TASK_KILLED" || ended[1].State != "TASK_KILLED" {
			s.t.Errorf("want two tasks that the controller ended, got %+v", ended)
		}
	})
}

func TestSlurmDemo(t *testing.T) {
	installed.need(t)
	needMPI(t)
	t.Parallel()
	command := testbin.Command(t, "demo-slurm")
	// Variables meant for a real controller or cluster must not reach the demo.
	command.Env = append(command.Env, "HPCPOOL_MAX_NODES=0", "SBATCH_PARTITION=absent", "TMPDIR="+command.Dir)
	demo := testbin.StartCommand(t, command)
	if code := demo.Wait(); code != 0 {
		t.Fatalf("exit code %d", code)
	}
	demo.WaitLines(2, "provisioning", "queued work needs more capacity")
	demo.WaitLines(2, "the sum is 3")
	demo.WaitLine("Borrowed 2 machines and returned 2. Slurm has 0 nodes on record.")
	if left, err := os.ReadDir(command.Dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}
