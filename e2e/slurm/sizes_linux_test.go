package slurm

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func (s *site) wantLaunches(mesos *lab.Lab, least, most int) {
	s.t.Helper()
	if launches := mesos.Snapshot().Launches; launches < least || launches > most {
		s.t.Errorf("%d machines were borrowed, want %d to %d", launches, least, most)
	}
}

func (s *site) awaitCount(id, state string, count int) {
	s.t.Helper()
	s.await(fmt.Sprintf("%d tasks of job %s to be %s", count, id, state), func() bool {
		jobs, err := slurmlab.Jobs(id)
		s.must(err)
		return len(slices.DeleteFunc(jobs, func(j slurmlab.Job) bool { return j.State != state })) >= count
	})
}

func TestSlurmLearnsThatMachinesHaveLessMemoryThanIsOffered(t *testing.T) {
	withSlurm(t, func(s *site) {
		small, large := slurmlab.Machine{MemoryMB: 4000, NodeMemoryMB: 3500}, slurmlab.Machine{MemoryMB: 8000, NodeMemoryMB: 7500}
		mesos := s.startMesos(small, small, small, small, small, small, large, large)
		s.configured("run")
		for _, launches := range []int{2, 3} {
			if job := s.awaitJob(s.submit("true", "--nodes=1", "--mem=3800"), "COMPLETED"); job.Nodes != "n7" && job.Nodes != "n8" {
				s.t.Errorf("the job ran on %s", job.Nodes)
			}
			s.awaitEmpty(mesos)
			s.wantLaunches(mesos, launches, launches)
		}
	}, "SelectTypeParameters=CR_CPU_Memory")
}

func TestSlurmBorrowsForWholeCoresOnceItHasSeenThreads(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(slices.Repeat([]slurmlab.Machine{{Cores: 8, ThreadsPerCore: 2}}, 8)...)
		id := s.submit("sleep 600", "--array=1-32", "--ntasks=1")
		controller := s.configured("run")
		s.awaitCount(id, "RUNNING", 32)
		s.wantLaunches(mesos, 8, 8)
		// Going by the offers alone, it would borrow 4, 2, 1 and 1, and be short of 4 cores in the end.
		if late := controller.Lines("provisioning", "short of 4 cores"); len(late) > 0 && len(controller.Lines("provisioning", "short of 8 cores")) > 1 {
			s.t.Errorf("it took a fourth round: %q", late)
		}
	}, "SelectTypeParameters=CR_Core")
}

func TestSlurmTriesLargerMachinesForWhatIsNotModelled(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(slurmlab.Machine{}, slurmlab.Machine{}, slurmlab.Machine{}, slurmlab.Machine{Cores: 3}, slurmlab.Machine{Cores: 4}, slurmlab.Machine{Cores: 8})
		s.configured("run", "--settle-time", "2s")
		if job := s.awaitJob(s.submit("true", "--cores-per-socket=8"), "COMPLETED"); job.Nodes != "n6" {
			s.t.Errorf("the job ran on %s, want n6", job.Nodes)
		}
		s.awaitEmpty(mesos)
		s.wantLaunches(mesos, 1, 3)
	}, "NodeName=shape[1-8] Sockets=1 CoresPerSocket=64 Feature=burst State=FUTURE")
}

func TestSlurmGivesMachinesBackIfNoneStartsTheJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		id := s.submit("true", "--cores-per-socket=8")
		controller := s.configured("run", "--settle-time", "1s")
		controller.WaitLine("nodes-unused", "job "+id+" waits with the reason")
		s.awaitEmpty(mesos)
		s.wantLaunches(mesos, 3, 3)
		s.awaitExplanation("the head did not use its idle nodes")
	}, "NodeName=shape[1-8] Sockets=1 CoresPerSocket=64 Feature=burst State=FUTURE")
}

func TestSlurmReplacesTheOnlyNodeIfAJobExcludesIt(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run", "--max-nodes", "1")
		first := s.submit(gatedJob)
		excluded := s.awaitJob(first, "RUNNING").Nodes
		id := s.submit("true", "--exclude="+excluded)
		s.awaitExplanation("excludes `" + excluded + "`")
		s.openGate()
		if job := s.awaitJob(id, "COMPLETED"); job.Nodes == excluded {
			s.t.Errorf("the job ran on %s", job.Nodes)
		}
		s.awaitEmpty(mesos)
		s.wantLaunches(mesos, 2, 2)
	})
}

func TestSlurmGrowsAJobsOtherPartitionIfTheFirstIsFull(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		path := slurmlab.Dir + "/pools.yaml"
		s.must(os.WriteFile(path, []byte("pools:\n- {name: burst, partition: burst, max_nodes: 1}\n- {name: spill, partition: spill}\n"), 0o600))
		flags := slurmlab.Flags()
		at := slices.Index(flags, "--partition")
		s.hpcpool(slices.Concat([]string{"run", "--config", path}, slices.Delete(flags, at, at+2), s.mesosFlags)...)
		s.awaitJob(s.submit(gatedJob, "--exclusive"), "RUNNING")
		s.awaitJob(s.submit("true", "--partition=burst,spill"), "COMPLETED")
		s.wantLaunches(mesos, 2, 2)
	}, "NodeName=shape[1-8] CPUs=2 Feature=burst,spill State=FUTURE", "NodeSet=borrowed Feature=burst", "NodeSet=spilt Feature=spill",
		"PartitionName=burst Nodes=borrowed Default=YES", "PartitionName=spill Nodes=spilt")
}

func TestSlurmBorrowsForNoMoreJobsThanHaveALicense(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(make([]slurmlab.Machine, 8)...)
		var ids []string
		for range 10 {
			ids = append(ids, s.submit(gatedJob, "--nodes=1", "--exclusive", "--licenses=solver"))
		}
		s.configured("run")
		s.awaitJob(ids[1], "RUNNING")
		s.awaitExplanation("8 waiting jobs borrow nothing, because they are waiting for licenses")
		s.wantLaunches(mesos, 2, 2)
		s.openGate()
		s.awaitJob(ids[9], "COMPLETED")
		s.awaitEmpty(mesos)
		// A license is free for a moment before its node is.
		s.wantLaunches(mesos, 2, 4)
	}, "Licenses=solver:2")
}

func TestSlurmBorrowsAMachineForEachPartOfAHeterogeneousJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run")
		s.awaitJob(s.submit("true", strings.Fields("--time=1 -n1 : --time=1 -n1 : --time=1 -n1")...), "COMPLETED")
		s.awaitEmpty(mesos)
		s.wantLaunches(mesos, 3, 3)
	})
}
