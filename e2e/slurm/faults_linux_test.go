package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func TestSlurmRequeuesTheJobOfADeadMachine(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run", "--heartbeat-timeout", "3s")
		id := s.submit(gatedJob)
		s.awaitOutput(id, 1)
		dead := s.awaitJob(id, "RUNNING").Nodes

		mesos.CrashAgent(dead, time.Second)
		s.awaitOutput(id, 2)
		// Had the first run outlived its task, it too would now print its end.
		s.openGate()
		job := s.awaitJob(id, "COMPLETED")
		if job.Nodes == dead || job.Restarts != "1" {
			s.t.Errorf("after %s died, the job ended as %+v", dead, job)
		}
		s.wantOutput(id, "started on "+dead, "started on "+job.Nodes, "ended on "+job.Nodes)
		s.await("every node's record to go", func() bool { return len(s.nodes()) == 0 })
	})
}

func TestSlurmLosesNoJobToAKilledControllerOrAnExpiredToken(t *testing.T) {
	const timeouts = 2 * time.Second
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		first := s.configured("run")
		id := s.submit(gatedJob, "--exclusive")
		s.awaitOutput(id, 1)
		node := s.awaitJob(id, "RUNNING").Nodes
		first.Kill()

		// Slurm answers an expired token with empty lists, which must not read as "no job, no node".
		second := s.configured("run", "--idle-timeout", fmt.Sprint(timeouts), "--heartbeat-timeout", fmt.Sprint(timeouts))
		s.awaitExplanation("It holds 1 node", "needs no more machines")
		s.must(slurmlab.IssueToken(time.Second))
		second.WaitLine("nodes-unknown", "expired at")
		second.WaitLine("demand-unknown", "expired at")
		waiting := s.submit(gatedJob, "--exclusive")
		// That nothing happens can only be seen by letting both timeouts pass.
		outlasted := time.Now().Add(2 * timeouts)
		s.awaitExplanation("holds still, because the head's demand is not known")
		s.await("the timeouts to pass", func() bool { return time.Now().After(outlasted) })
		if seen := mesos.Snapshot(); seen.Launches != 1 || seen.Kills != 0 {
			s.t.Fatalf("with no valid token there were %d launches and %d kills in all, want 1 and 0", seen.Launches, seen.Kills)
		}

		s.must(slurmlab.IssueToken(time.Hour))
		s.awaitOutput(waiting, 1)
		s.openGate()
		s.awaitJob(waiting, "COMPLETED")
		if job := s.awaitJob(id, "COMPLETED"); job.Restarts != "0" {
			s.t.Errorf("the job was restarted %s times", job.Restarts)
		}
		s.wantOutput(id, "started on "+node, "ended on "+node)
		if launches := s.awaitEmpty(mesos); launches != 2 {
			s.t.Errorf("%d machines were borrowed, want 2", launches)
		}
		if lines := second.Lines("eyJ"); len(lines) > 0 {
			s.t.Errorf("a token was printed: %q", lines)
		}
	})
}

func TestSlurmLosesNoJobOrMachineToARestartAndAReconfigure(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		controller := s.configured("run", "--head-timeout", "3s")
		id := s.submit(gatedJob)
		s.awaitOutput(id, 1)
		node := s.awaitJob(id, "RUNNING").Nodes

		s.scontrol("shutdown", "slurmctld")
		s.await("slurmctld to end", func() bool { return len(processes("slurmctld -D")) == 0 })
		controller.WaitLine("demand-unknown")
		s.must(slurmlab.StartSlurmctld(s.t.Context()))
		s.awaitExplanation("It holds 1 node", "needs no more machines")
		s.scontrol("reconfigure")

		// Only a node that is still in its partition can run this one.
		s.awaitJob(s.submit("true", "--nodelist="+node), "COMPLETED")
		s.openGate()
		s.awaitJob(id, "COMPLETED")
		s.wantOutput(id, "started on "+node, "ended on "+node)
		// Slurm 22.05 now shows the node as allocated, although it has no job.
		s.awaitEmpty(mesos)
	})
}

func TestSlurmReplacesAStaleRecordAndLeavesOtherNodesAlone(t *testing.T) {
	withSlurm(t, func(s *site) {
		// Slurm would keep this record's features for the next node of its name, which is then in no partition.
		s.runNodeScript("n1", "stale").Kill()
		s.scontrol("update", "nodename=n1", "state=down", "reason=gone")
		s.join("n2", "slurmd", "-D", "-Z", "--conf", "CPUs=2 Feature=theirs")
		s.scontrol("update", "nodename=n2", "state=drain", "reason=repairs")

		mesos := s.startMesos()
		s.configured("run")
		if job := s.awaitJob(s.submit("true", "--nodes=3"), "COMPLETED"); job.Nodes != "n[1,3-4]" {
			s.t.Errorf("the job ran on %s, want n[1,3-4]", job.Nodes)
		}
		s.await("only the other node to be left", func() bool {
			return len(mesos.Snapshot().LiveTasks()) == 0 && slices.Equal(s.nodes(), []string{"n2"})
		})
		if record := s.scontrol("show", "node", "n2"); !strings.Contains(record, "DRAIN") || !strings.Contains(record, "Reason=repairs") {
			s.t.Errorf("a node that was not borrowed was changed:\n%s", record)
		}
		if launches := mesos.Snapshot().Launches; launches != 3 {
			s.t.Errorf("%d machines were borrowed, want 3", launches)
		}
	})
}
