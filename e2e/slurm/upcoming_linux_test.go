package slurm

import (
	"os"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func TestSlurmBorrowsAheadOfAJobsBeginTime(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run")
		// From this the pool learns how long a node takes to join.
		s.awaitJob(s.submit("true"), "COMPLETED")
		s.awaitEmpty(mesos)

		s.submit("true", "--begin=now+1hour", "--nodes=3")
		id := s.submit("true", "--begin=now+30")
		begin := s.jobTime(id, "EligibleTime")
		s.await("a node to be in service", func() bool {
			states := s.shown("State", "nodes")
			return len(states) == 1 && states[0] == "IDLE+DYNAMIC_NORM"
		})
		ahead := time.Until(begin)
		if s.t.Logf("the node was ready %v ahead", ahead.Round(time.Second)); ahead <= 0 {
			s.t.Error("that is late")
		}
		s.awaitJob(id, "COMPLETED")
		if launches := s.awaitEmpty(mesos); launches != 2 {
			s.t.Errorf("%d machines were borrowed, want 1 for each job that ran", launches)
		}
	})
}

func TestSlurmKeepsTheIdleNodeThatADependentJobWillNeed(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		// The pool looks ahead by three idle timeouts, and no time limit is below a minute.
		s.configured("run", "--idle-timeout", "20s", "--settle-time", "2s")
		wide := s.submit(gatedJob, "--nodes=3")
		s.awaitJob(wide, "RUNNING")
		first := s.submit(`until [ -e last-gate ]; do sleep 0.1; done`, "--time=1")
		s.awaitJob(first, "RUNNING")
		next := s.submit("true", "--nodes=2", "--dependency=afterok:"+first)
		s.openGate()

		// Two nodes fall idle together, and only one is needed.
		s.await("a node to go", func() bool { return len(s.nodes()) == 2 })
		s.awaitExplanation("1 for jobs that will soon start")
		s.must(os.WriteFile(slurmlab.Dir+"/last-gate", nil, 0o600))
		s.awaitJob(next, "COMPLETED")
		if launches := mesos.Snapshot().Launches; launches != 3 {
			s.t.Errorf("%d machines were borrowed, want only the first 3", launches)
		}
	})
}
