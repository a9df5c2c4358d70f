package slurm

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

func TestSlurmQuarantinesAMachineWhosePrologFails(t *testing.T) {
	const prolog = slurmlab.Dir + "/prolog"
	withSlurm(t, func(s *site) {
		s.must(os.WriteFile(prolog, []byte("#!/bin/sh\n[ \"$SLURMD_NODENAME\" != n1 ]\n"), 0o755))
		mesos := s.startMesos()
		controller := s.configured("run")
		id := s.submit("true")
		controller.WaitLine("quarantined", "N1", "Prolog error")
		s.await("the job to run elsewhere", func() bool {
			// Slurm may hold a job whose prolog has failed.
			_, _ = slurmlab.Scontrol("release", id)
			jobs, err := slurmlab.Jobs(id)
			return err == nil && jobs[0].State == "COMPLETED"
		})
		s.awaitEmpty(mesos)
		if lives := controller.Lines("N1", "provisioning"); len(lives) != 1 {
			s.t.Errorf("n1 was borrowed %d times", len(lives))
		}
	}, "Prolog="+prolog)
}

func TestSlurmLeavesAnAdministratorsDrainStanding(t *testing.T) {
	withSlurm(t, func(s *site) {
		// The node joins only when the controller has been stopped, and so is drained before its next read.
		script, letJoin := s.gatedSetup()
		mesos := s.startMesos(make([]slurmlab.Machine, 2)...)
		controller := s.configured("run", "--script-path", script, "--quarantine-time", "1s")
		id := s.submit("true")
		s.await("a launch", func() bool { return mesos.Snapshot().Launches == 1 })
		controller.Signal(syscall.SIGSTOP)
		letJoin()
		s.await("n1 to join", func() bool { return slices.Contains(s.nodes(), "n1") })
		s.scontrol("update", "NodeName=n1", "State=DRAIN", "Reason=bad disk")
		controller.Signal(syscall.SIGCONT)

		if job := s.awaitJob(id, "COMPLETED"); job.Nodes != "n2" {
			s.t.Errorf("the job ran on %s, want n2", job.Nodes)
		}
		s.await("both machines to go back", func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 && len(s.nodes()) == 1 })
		both := s.submit("true", "--nodes=2")
		s.awaitExplanation("1 with an entry that must stay")
		if record := s.scontrol("show", "node", "n1"); !strings.Contains(record, "DRAIN") || !strings.Contains(record, "Reason=bad disk") {
			s.t.Errorf("the drain did not stand:\n%s", record)
		}

		s.scontrol("delete", "NodeName=n1")
		s.awaitJob(both, "COMPLETED")
		s.awaitEmpty(mesos)
	})
}

func TestSlurmReturnsAMachineWhoseRecordWentDuringItsDrainAndARestart(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos(make([]slurmlab.Machine, 1)...)
		first := s.configured("run")
		id := s.submit(gatedJob)
		s.awaitBusy(1)
		s.steer("drain n1")
		s.await("n1 to be drained", func() bool { return strings.Contains(s.shown("State", "node", "n1")[0], "DRAIN") })
		first.Kill()
		s.openGate()
		s.awaitJob(id, "COMPLETED")
		s.await("an administrator to delete n1", func() bool { _, err := slurmlab.Scontrol("delete", "NodeName=n1"); return err == nil })

		s.configured("run", "--heartbeat-timeout", "5s").WaitLine("CLOSING", "unhealthy")
		s.awaitEmpty(mesos)
	})
}

func TestSlurmKeepsReservedNodesUntilTheReservationEndsOrTheyAreWanted(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		controller := s.configured("run")
		s.awaitJob(s.submit(gatedJob, "--nodes=4"), "RUNNING")
		for _, reservation := range []string{"ReservationName=now StartTime=now Nodes=n[1-2]", "ReservationName=later StartTime=now+2hours Nodes=n3"} {
			s.scontrol(strings.Fields("create reservation Duration=60 Users=root Flags=IGNORE_JOBS " + reservation)...)
		}
		s.openGate()
		held := func(count int) func() bool { return func() bool { return len(mesos.Snapshot().LiveTasks()) == count } }
		s.await("the node with no reservation to go", held(3))
		s.awaitExplanation("keeps 3 for a reservation")

		s.ask("drain", "n1", "--state-dir", slurmlab.StateDir)
		controller.WaitLine("N1", "closed", "administrator")
		s.await("n1 to go", held(2))
		s.scontrol("delete", "ReservationName=now")
		s.scontrol("delete", "ReservationName=later")
		s.awaitEmpty(mesos)
		if alerts := controller.Lines("entry-stuck"); len(alerts) > 0 {
			s.t.Errorf("a reserved entry raised an alert: %q", alerts)
		}
	})
}

func TestSlurmLosesNoJobThatNamesAReturnedNode(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		controller := s.configured("run")
		s.awaitJob(s.submit(gatedJob, "--nodes=3"), "RUNNING")
		id := s.submit("true", "--hold", "--nodelist=n3")
		s.openGate()
		controller.WaitLine("N3", "closed", "entry-kept")
		s.await("the other records to go", func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 && len(s.nodes()) == 1 })

		// This fails the job if n3 has no record. 22.05 would also drop n3 from its partition, since others were deleted.
		if s.release == current {
			s.scontrol("reconfigure")
		}
		s.scontrol("release", id)
		if job := s.awaitJob(id, "COMPLETED"); job.Nodes != "n3" || job.Restarts != "0" {
			s.t.Errorf("the job ended as %+v", job)
		}
		if launches := s.awaitEmpty(mesos); launches != 4 {
			s.t.Errorf("%d machines were borrowed, want 4", launches)
		}
	})
}

func TestSlurmBringsAReservedNodeBackForTheReservationsJob(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		controller := s.configured("run")
		s.awaitJob(s.submit(gatedJob, "--nodes=2"), "RUNNING")
		s.scontrol(strings.Fields("create reservation ReservationName=course StartTime=now Nodes=n2 Duration=60 Users=root Flags=IGNORE_JOBS")...)
		s.openGate()
		s.ask("drain", "n2", "--state-dir", slurmlab.StateDir)
		controller.WaitLine("N2", "closed", "entry-kept")
		if job := s.awaitJob(s.submit("true", "--reservation=course", "--time=1"), "COMPLETED"); job.Nodes != "n2" {
			s.t.Errorf("the job ran on %s", job.Nodes)
		}

		controller.Kill()
		teardown := s.configured("teardown")
		teardown.WaitLine("These entries stay on the head", "n2")
		if code := teardown.Wait(); code != 0 || len(mesos.Snapshot().LiveTasks()) > 0 {
			s.t.Errorf("the teardown ended with %d, and left %v", code, mesos.Snapshot().LiveTasks())
		}
	})
}

func TestSlurmBorrowsForAJobWhoseReservationNamesNoNode(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		s.configured("run")
		s.scontrol(strings.Fields("create reservation ReservationName=solver StartTime=now Duration=60 Users=root Licenses=solver:1 Flags=LICENSE_ONLY")...)
		s.awaitJob(s.submit("true", "--reservation=solver", "--licenses=solver", "--time=1"), "COMPLETED")
		s.awaitEmpty(mesos)
	}, "Licenses=solver:1")
}

func TestSlurmKeepsNoMachineForAReservationOfTheWholePartition(t *testing.T) {
	withReleases(t, []release{current}, func(s *site) {
		mesos := s.startMesos(make([]slurmlab.Machine, 6)...)
		controller := s.configured("run", "--settle-time", "1s")
		s.awaitJob(s.submit(gatedJob), "RUNNING")
		s.scontrol(strings.Fields("create reservation PartitionName=burst Nodes=ALL StartTime=now Duration=60 Users=nobody Flags=PART_NODES,IGNORE_JOBS")...)
		s.openGate()
		s.submit("true", "--exclusive")
		controller.WaitLine("nodes-unused")
		s.await("the machines to go back", func() bool { return len(mesos.Snapshot().LiveTasks()) == 0 })
		s.wantLaunches(mesos, 1, 4)
	})
}

func TestSlurmBorrowsAFaultyMachineAgainAfterItsRestThoughAJobNamesIt(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos(slurmlab.Machine{})
		controller := s.configured("run", "--quarantine-time", "2s")
		s.awaitJob(s.submit(gatedJob), "RUNNING")
		s.submit("true", "--hold", "--exclude=n1")
		s.scontrol("update", "NodeName=n1", "State=DRAIN", "Reason=Epilog error")
		s.openGate()
		controller.WaitLine("N1", "closed", "entry-kept")
		s.awaitJob(s.submit("true"), "COMPLETED")
	})
}
