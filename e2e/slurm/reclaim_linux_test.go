package slurm

import (
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
	"github.com/hpcpool/hpcpool/internal/testing/headtest"
)

// fullPool has four nodes. Two are taken whole for an hour, and two have a free core beside a job of three minutes.
type fullPool struct {
	long  headtest.Job
	short string
	// soonFree are the short job's nodes.
	soonFree []string
}

func (s *site) fillPool() fullPool {
	s.t.Helper()
	pool := fullPool{long: s.submitHeldOpen("--nodes=2", "--time=60")}
	s.await("the long job to start", pool.long.Running)
	pool.short = s.submit(gatedJob, "--nodes=2", "--time=3", "--no-requeue")
	pool.soonFree = strings.Fields(s.scontrol("show", "hostnames", s.awaitJob(pool.short, "RUNNING").Nodes))
	s.awaitBusy(4)
	return pool
}

func (s *site) awaitReserved(nodes []string) {
	s.t.Helper()
	s.await("reservations on just "+strings.Join(nodes, ","), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(s.shown("Nodes", "reservations"))), nodes)
	})
}

func TestSlurmMeetsAReclaimsDeadlineWhileShortJobsStillStart(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos, flags := s.startMesos(), []string{"--max-nodes", "4", "--scontrol", scontrolPath}
		first := s.configured("run", flags...)
		pool := s.fillPool()
		s.t.Log(s.steer("reclaim --nodes 2 --by 6m"))
		s.awaitReserved(pool.soonFree)
		reservations := s.reservations()

		first.Kill()
		second := s.configured("run", flags...)
		s.awaitExplanation("Reclaim 1 wants 2 machines back")
		tooLong := s.submit("true", "--time=10")
		if job := s.awaitJob(s.submit("true", "--time=1"), "COMPLETED"); !slices.Contains(pool.soonFree, job.Nodes) {
			s.t.Errorf("a short job ran on %s, want one of %v", job.Nodes, pool.soonFree)
		}
		s.awaitRefusal(tooLong)
		wantEqual(s, "the reservations after a restart", s.reservations(), reservations)

		s.openGate()
		s.awaitJob(pool.short, "COMPLETED")
		second.WaitLine("reclaim-met", "early")
		s.await("two records to go", func() bool { return len(s.nodes()) == 2 })
		wantEqual(s, "the reservations", s.reservations(), nil)
		s.awaitRefusal(tooLong)
		pool.long.Release()
		s.await("the long job to succeed", pool.long.Succeeded)
		if job := s.awaitJob(tooLong, "COMPLETED"); slices.Contains(pool.soonFree, job.Nodes) {
			s.t.Errorf("a job that would have outlasted the deadline ran on %s", job.Nodes)
		}
		if launches := s.awaitEmpty(mesos); launches != 4 {
			s.t.Errorf("%d machines were borrowed, want 4", launches)
		}
		wantEqual(s, "the alarms", slices.Concat(first.Lines("deadline-at-risk"), second.Lines("deadline-at-risk"), second.Lines("change-failed")), nil)
	})
}

func TestSlurmKeepsAReclaimsReservationsUntilItIsCancelled(t *testing.T) {
	withSlurm(t, func(s *site) {
		s.startMesos()
		s.configured("run", "--max-nodes", "4", "--scontrol", scontrolPath)
		pool := s.fillPool()
		s.steer("reclaim --nodes 2 --by 6m")
		s.awaitReserved(pool.soonFree)
		s.scontrol("delete", "ReservationName="+s.reservations()[0])
		s.awaitReserved(pool.soonFree)
		tooLong := s.submit("true", "--time=10")
		s.awaitRefusal(tooLong)
		s.steer("reclaim cancel 1")
		s.awaitReserved(nil)
		s.awaitJob(tooLong, "COMPLETED")
	})
}

func TestSlurmMeetsAReclaimByDrainingWhereThereIsNoScontrol(t *testing.T) {
	withReleases(t, []release{current}, func(s *site) {
		s.startMesos()
		controller := s.configured("run", "--max-nodes", "4")
		pool := s.fillPool()
		s.steer("reclaim --nodes 2 --by 6m")
		controller.WaitLine("cannot be given a deadline", "scontrol")
		for _, node := range pool.soonFree {
			s.await(node+" to be drained", func() bool { return strings.Contains(s.shown("State", "node", node)[0], "DRAIN") })
		}
		s.openGate()
		s.awaitJob(pool.short, "COMPLETED")
		controller.WaitLine("reclaim-met", "early")
		s.await("two records to go", func() bool { return len(s.nodes()) == 2 })
		if !pool.long.Running() {
			s.t.Error("the long job was disturbed")
		}
	})
}

func TestSlurmMeetsAReclaimThoughShortJobsNeverStopComing(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		controller := s.configured("run", "--max-nodes", "4", "--scontrol", scontrolPath)
		array := s.submit("sleep $((2 + SLURM_ARRAY_TASK_ID % 3))", "--array=1-900", "--time=1", "--no-requeue")
		s.awaitBusy(4)
		// Tasks go on starting for half a minute, and then only the reservations leave a node idle.
		s.steer("reclaim --nodes 2 --by 2m")
		controller.WaitLine("reclaim-met", "early")
		s.await("two records, and the reservations, to go", func() bool { return len(s.nodes()) == 2 && s.reservations() == nil })

		tasks, err := slurmlab.Jobs(array)
		s.must(err)
		lost := slices.DeleteFunc(tasks, func(j slurmlab.Job) bool {
			return slices.Contains([]string{"PENDING", "RUNNING", "COMPLETING", "COMPLETED"}, j.State)
		})
		wantEqual(s, "the lost tasks", lost, []slurmlab.Job{})
		wantEqual(s, "the alerts", strings.Join(controller.Lines("deadline-at-risk"), "\n"), "")
		s.wantLaunches(mesos, 4, 4)
	})
}
