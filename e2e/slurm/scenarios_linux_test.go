package slurm

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testbin"
	"github.com/hpcpool/hpcpool/internal/testmesos"
	"github.com/hpcpool/hpcpool/internal/testneed"
)

func needMPI(t *testing.T) {
	t.Helper()
	testneed.Program(t, "apt-get install mpich libmpich-dev", slurmlab.MPICompiler)
}

// runMPIJob runs a job on two nodes of a cluster that has none, and checks what it prints.
func (s *site) runMPIJob() {
	s.t.Helper()
	if names := s.nodes(); len(names) > 0 {
		s.t.Fatalf("the cluster starts with the nodes %v", names)
	}
	script, err := slurmlab.BuildMPIJob()
	s.must(err)
	id := s.submit(script, "--nodes=2")
	s.awaitJob(id, "COMPLETED")

	output := strings.Join(slices.Sorted(slices.Values(slurmlab.Output(id))), "\n")
	hosts := regexp.MustCompile(`^rank 0 of 2 on (n\d): the sum is 3\nrank 1 of 2 on (n\d): the sum is 3$`).FindStringSubmatch(output)
	if hosts == nil || hosts[1] == hosts[2] {
		s.t.Errorf("two ranks on two machines did not agree on the sum:\n%s", output)
	}
}

func TestSlurmRunsAnMPIJobOnTwoBorrowedMachines(t *testing.T) {
	needMPI(t)
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run")
		s.runMPIJob()
		if launches := s.awaitEmpty(mesos); launches != 2 {
			t.Errorf("%d machines were borrowed, want 2", launches)
		}
	})
}

func TestRealMesosAndSlurmRunAnMPIJob(t *testing.T) {
	testmesos.Need(t)
	needMPI(t)
	withSlurm(t, func(s *site) {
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
		mesos := testmesos.Start(t, testmesos.Options{Agents: agents})

		s.configured("run", "--mesos", mesos.Address, "--script-path", path)
		s.runMPIJob()
		var live, ended []testmesos.Task
		s.await("the pool to be empty", func() bool {
			live, ended = mesos.Tasks()
			return len(live) == 0 && len(s.nodes()) == 0
		})
		if len(ended) != 2 || ended[0].State != "TASK_KILLED" || ended[1].State != "TASK_KILLED" {
			t.Errorf("want two tasks that the controller ended, got %+v", ended)
		}
	})
}

// explanation is the controller's own account of its pool.
func (s *site) explanation() string {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://127.0.0.1:8350/api/v1/explain", nil)
	s.must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	s.must(err)
	return string(text)
}

func TestSlurmBorrowsAnArraysThrottleAndNothingForAHeldJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		held := s.submit("true", "--hold", "--nodes=2")
		s.submit("true", "--dependency=afterok:"+held)
		s.submit("true", "--begin=now+1hour")
		s.configured("run")
		s.await("the controller to explain the three jobs", func() bool {
			text := s.explanation()
			return strings.Contains(text, "held") && strings.Contains(text, "dependent on other jobs") && strings.Contains(text, "not yet eligible")
		})
		if launches := mesos.Snapshot().Launches; launches != 0 {
			t.Fatalf("%d machines were borrowed for jobs that cannot start", launches)
		}

		array := s.submit(gatedJob, "--array=1-6%2", "--exclusive")
		s.await("the controller to explain the throttle", func() bool {
			return len(s.nodes()) == 2 && strings.Contains(s.explanation(), "throttle")
		})
		s.openGate()
		s.awaitJob(array, "COMPLETED")
		if launches := s.awaitEmpty(mesos); launches != 2 {
			t.Errorf("%d machines were borrowed, want the throttle of 2", launches)
		}
		s.awaitJob(held, "PENDING")
	})
}

func TestSlurmLosesNoJobToAKilledControllerOrAnExpiredToken(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		first := s.configured("run")
		id := s.submit(gatedJob, "--exclusive")
		s.awaitOutput(id, 1)
		node := s.awaitJob(id, "RUNNING").Nodes
		first.Kill()

		// Slurm answers an expired token with empty lists, which must not read as "no job, no node".
		second := s.configured("run", "--idle-timeout", "1s", "--heartbeat-timeout", "1s", "--summary-interval", "1s")
		second.WaitLine("summary")
		s.must(slurmlab.IssueToken(time.Second))
		second.WaitLine("token", "expired at")
		waiting := s.submit(gatedJob, "--exclusive")
		// Both timeouts pass several times over.
		second.WaitLines(len(second.Lines("summary"))+4, "summary")
		if seen := mesos.Snapshot(); seen.Launches != 1 || seen.Kills != 0 {
			t.Fatalf("with no valid token there were %d launches and %d kills in all, want 1 and 0", seen.Launches, seen.Kills)
		}

		s.must(slurmlab.IssueToken(time.Hour))
		s.awaitOutput(waiting, 1)
		s.openGate()
		s.awaitJob(waiting, "COMPLETED")
		if job := s.awaitJob(id, "COMPLETED"); job.Restarts != "0" {
			t.Errorf("the job was restarted %s times", job.Restarts)
		}
		s.wantOutput(id, "started on "+node, "ended on "+node)
		if launches := s.awaitEmpty(mesos); launches != 2 {
			t.Errorf("%d machines were borrowed, want 2", launches)
		}
		wantNoToken(t, second)
	})
}

func wantNoToken(t *testing.T, p *testbin.Process) {
	t.Helper()
	if lines := p.Lines("eyJ"); len(lines) > 0 {
		t.Errorf("a token was printed: %q", lines)
	}
}

func TestSlurmRequeuesTheJobOfADeadMachine(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run", "--heartbeat-timeout", "3s")
		id := s.submit(gatedJob)
		s.awaitOutput(id, 1)
		dead := s.awaitJob(id, "RUNNING").Nodes

		mesos.CrashAgent(dead, time.Second)
		s.awaitJob(id, "PENDING")
		// Slurm makes a requeued job wait two minutes.
		s.scontrol("update", "jobid="+id, "starttime=now")
		s.awaitOutput(id, 2)
		// Had the first run outlived its task, it too would now print its end.
		s.openGate()
		job := s.awaitJob(id, "COMPLETED")
		if job.Nodes == dead || job.Restarts != "1" {
			t.Errorf("after %s died, the job ended as %+v", dead, job)
		}
		s.wantOutput(id, "started on "+dead, "started on "+job.Nodes, "ended on "+job.Nodes)
		s.await("every node's record to go", func() bool { return len(s.nodes()) == 0 })
	})
}
