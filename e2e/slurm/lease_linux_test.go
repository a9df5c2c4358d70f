package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// steer runs a command against the controller, once that answers, and returns what it prints.
func (s *site) steer(command string) string {
	s.t.Helper()
	s.awaitExplanation("It holds")
	run := s.hpcpool(append(strings.Fields(command), "--state-dir", slurmlab.StateDir)...)
	if code := run.Wait(); code != 0 {
		s.t.Fatalf("%s ended with %d:\n%s%s", command, code, run.Stdout(), run.Stderr())
	}
	return run.Stdout()
}

// awaitBusy returns once the controller has seen jobs on that many nodes.
func (s *site) awaitBusy(count int) {
	s.t.Helper()
	busy := regexp.MustCompile(`"activity": ?"busy"`)
	s.await(fmt.Sprint("the controller to see ", count, " busy"), func() bool {
		return len(busy.FindAllString(s.ask("status", "--json", "--state-dir", slurmlab.StateDir), -1)) == count
	})
}

func (s *site) nodesWith(feature string) []string {
	s.t.Helper()
	var names []string
	for line := range strings.Lines(s.scontrol("--oneliner", "show", "nodes")) {
		if shown := valuesOf("ActiveFeatures", line); shown != nil && slices.Contains(strings.Split(shown[0], ","), feature) {
			names = append(names, valuesOf("NodeName", line)...)
		}
	}
	slices.Sort(names)
	return names
}

func TestSlurmRunsAGroupsJobsOnItsLeaseThroughAKilledController(t *testing.T) {
	withSlurm(t, func(s *site) {
		mesos := s.startMesos()
		// A lease takes a busy node if it finds no machine for the settle time, so that must outlast a slow offer.
		first := s.configured("run", "--settle-time", "15s")
		// This node has room, but is not the lease's.
		other := s.submit(gatedJob)
		outsider := s.awaitJob(other, "RUNNING").Nodes
		s.awaitBusy(1)
		s.steer("lease create course --nodes 2 --group course --wait")
		leased := s.nodesWith("course")
		if len(leased) != 2 || slices.Contains(leased, outsider) {
			s.t.Fatalf("%v have the feature, want two nodes besides %s", leased, outsider)
		}
		onBoth := s.submit("srun uname -n", "--constraint=course", "--nodes=2")
		s.awaitJob(onBoth, "COMPLETED")
		wantEqual(s, "the job's hosts", slices.Sorted(slices.Values(slurmlab.Output(onBoth))), leased)

		first.Kill()
		s.configured("run", "--settle-time", "1s")
		// By the time that the other has gone, the lease's nodes have been idle for longer.
		s.openGate()
		s.await(outsider+" to go", func() bool { return !slices.Contains(s.nodes(), outsider) })
		wantEqual(s, "the lease's nodes", s.nodesWith("course"), leased)
		if list := s.steer("lease list"); !strings.Contains(list, "course") || !strings.Contains(list, "ready") {
			s.t.Errorf("after a restart, the leases are:\n%s", list)
		}

		last := s.submitHeldOpen("--constraint=course")
		s.await("a job to start on the lease", last.Running)
		s.steer("lease delete course")
		s.await("the feature and the idle node to go", func() bool { return s.nodesWith("course") == nil && len(s.nodes()) == 1 })
		last.Release()
		s.await("the job to succeed", last.Succeeded)
		if launches := s.awaitEmpty(mesos); launches != 3 {
			s.t.Errorf("%d machines were borrowed, want 3", launches)
		}
	})
}
