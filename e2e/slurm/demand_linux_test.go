package slurm

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// awaitExplanation runs `hpcpool explain` until it says all of the sentences.
func (s *site) awaitExplanation(sentences ...string) {
	s.t.Helper()
	var text string
	defer func() {
		if s.t.Failed() {
			s.t.Logf("explain last said:\n%s", text)
		}
	}()
	s.await("explain to say "+strings.Join(sentences, "; "), func() bool {
		text = s.ask("explain", "--state-dir", slurmlab.StateDir)
		return !slices.ContainsFunc(sentences, func(sentence string) bool { return !strings.Contains(text, sentence) })
	})
}

func TestSlurmBorrowsNothingForHeldDependentOrImpossibleJobs(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		held := s.submit("true", "--hold", "--nodes=2")
		s.submit("true", "--dependency=afterok:"+held)
		s.submit("true", "--begin=now+1hour")
		s.submit("true", "--time=2:00:00")
		s.submit("true", "--time=UNLIMITED")
		s.submit("true", "--tmp=10")
		s.submit("true", "--nodes=4")
		s.submit("true", "--cpus-per-task=64")
		s.configured("run", "--max-nodes", "3")
		s.awaitExplanation(
			"Job 1 borrows nothing, because it is held",
			"Job 2 borrows nothing, because it is dependent on other jobs",
			"Job 3 borrows nothing, because it is not yet eligible",
			"2 waiting jobs borrow nothing, because they are beyond the partition's limits",
			"Job 6 borrows nothing, because it is asking for temporary disk",
			"Job 7 borrows nothing, because it is larger than the pool's maximum",
			"no waiting job fits the machine's cores, memory and GPUs",
			"Job 8 needs 64 cores on a node; the largest machine has 2",
		)
		if launches := mesos.Snapshot().Launches; launches != 0 {
			s.t.Errorf("%d machines were borrowed for jobs that cannot start", launches)
		}
	}, "PartitionName=burst Nodes=borrowed Default=YES MaxTime=60")
}

func TestSlurmBorrowsWhatAJobsShapeNeedsWhateverSlurmGuesses(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run")
		for _, test := range []struct {
			options  string
			machines int
		}{
			{"--nodes=1 --ntasks=2", 1},
			{"--nodes=1-2 --ntasks=2", 1},
			{"--array=1-2 --mem=0", 2},
		} {
			before := mesos.Snapshot().Launches
			s.awaitJob(s.submit("true", strings.Fields(test.options)...), "COMPLETED")
			if launches := s.awaitEmpty(mesos) - before; launches != test.machines {
				s.t.Errorf("%s borrowed %d machines, want %d", test.options, launches, test.machines)
			}
		}
	}, "NodeName=small NodeAddr=127.0.0.1 CPUs=1 State=FUTURE", "NodeName=shape[1-2] CPUs=2 Feature=burst State=FUTURE",
		"PartitionName=main Nodes=small", "PartitionName=burst Nodes=borrowed Default=YES")
}

func TestSlurmBorrowsAnArraysThrottleAndNothingForAHeldJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		held := s.submit("true", "--hold", "--nodes=3")
		array := s.submit(gatedJob, "--array=1-6%2", "--exclusive")
		s.configured("run")
		s.await("two nodes", func() bool { return len(s.nodes()) == 2 })
		s.awaitExplanation("4 waiting jobs borrow nothing, because they are over their array's throttle", "because it is held")
		s.openGate()
		s.awaitJob(array, "COMPLETED")
		if launches := s.awaitEmpty(mesos); launches != 2 {
			s.t.Errorf("%d machines were borrowed, want the throttle of 2", launches)
		}
		s.awaitJob(held, "PENDING")
	})
}

func TestSlurmBorrowsTheOneMachineThatFitsAGPUJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(slurmlab.Machine{}, slurmlab.Machine{}, slurmlab.Machine{GPUs: 1}, slurmlab.Machine{})
		s.configured("run", "--allow-gpus", "--features", "ib")
		id := s.submit(`echo "$(uname -n) $CUDA_VISIBLE_DEVICES"`, "--gres=gpu:1", "--constraint=ib", "--mem=100")
		s.awaitJob(id, "COMPLETED")
		s.wantOutput(id, "n3 0")
		if launches := s.awaitEmpty(mesos); launches != 1 {
			s.t.Errorf("%d machines were borrowed, want 1", launches)
		}
	}, "GresTypes=gpu", "NodeName=shape NodeAddr=127.0.0.1 CPUs=2 RealMemory=1000 Gres=gpu:1 Feature=burst,ib State=FUTURE")
}
