package slurm

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/hpcpool/hpcpool/hpcclient"
	"github.com/hpcpool/hpcpool/hpcclient/slurm"
	"github.com/hpcpool/hpcpool/internal/config"
	"github.com/hpcpool/hpcpool/internal/lab/slurmlab"
)

// head is the client alone, with no controller.
type head struct {
	*site
	client *slurm.Client
}

// withNodes has the machines join, and puts them in service.
func (s *site) withNodes(machines ...string) head {
	s.t.Helper()
	h := head{s, s.client(scontrolPath)}
	for _, machine := range machines {
		s.runNodeScript(machine, config.OwnerGroup+","+slurmlab.Partition)
	}
	h.apply(hpcclient.Order{Step: hpcclient.Resume, Names: machines})
	return h
}

func (h head) apply(order hpcclient.Order) {
	h.t.Helper()
	h.must(h.client.Apply(h.t.Context(), order))
}

func (h head) setDeadline(deadline time.Time, names ...string) {
	h.t.Helper()
	h.apply(hpcclient.Order{Step: hpcclient.SetDeadline, Names: names, Deadline: deadline})
}

func (h head) node(name string) *hpcclient.Node {
	h.t.Helper()
	nodes, err := h.client.Nodes(h.t.Context(), []string{name})
	if h.must(err); len(nodes) != 1 {
		h.t.Fatalf("asked for %s, the head lists %+v", name, nodes)
	}
	return &nodes[0]
}

func (h head) demand() hpcclient.Demand {
	h.t.Helper()
	demand, err := h.client.Demand(h.t.Context())
	h.must(err)
	return demand[slurmlab.Partition]
}

// shown returns the values of one key in what `scontrol show` prints.
func (s *site) shown(key string, what ...string) []string {
	s.t.Helper()
	return valuesOf(key, s.scontrol(append([]string{"show"}, what...)...))
}

func valuesOf(key, text string) (values []string) {
	for _, match := range regexp.MustCompile(`\b`+key+`=(\S+)`).FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	return values
}

func (s *site) reservations() []string {
	s.t.Helper()
	return s.shown("ReservationName", "reservations")
}

func (s *site) jobTime(id, key string) time.Time {
	s.t.Helper()
	at, err := time.ParseInLocation("2006-01-02T15:04:05", s.shown(key, "job", id)[0], time.Local)
	s.must(err)
	return at
}

// awaitRefusal returns once the scheduler has looked at a job, and left it waiting.
func (s *site) awaitRefusal(id string) {
	s.t.Helper()
	s.await("job "+id+" to get a reason", func() bool {
		job := s.scontrol("show", "job", id)
		if !strings.Contains(job, "JobState=PENDING") {
			s.t.Fatalf("a job started that should wait:\n%s", job)
		}
		return !strings.Contains(job, "Reason=None")
	})
}

func wantEqual[T any](s *site, what string, got, want T) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(hpcclient.Job{}, "ID"), cmpopts.IgnoreFields(hpcclient.Ignored{}, "Example")); diff != "" {
		s.t.Errorf("%s, -want +got:\n%s", what, diff)
	}
}

func TestSlurmStartsAGroupsJobsOnlyOnItsNodes(t *testing.T) {
	withSlurm(t, func(s *site) {
		h := s.withNodes("n1", "n2")
		h.client = s.client(map[bool]string{true: nowhere, false: scontrolPath}[s.restAlone()])
		if _, err := slurmlab.Submit("true", "--constraint=course"); err == nil || !strings.Contains(err.Error(), "Invalid feature specification") {
			s.t.Errorf("a job for a feature that no node has gave %v", err)
		}
		early := s.submit(gatedJob, "--constraint=exam")
		s.awaitRefusal(early)
		if demand := h.demand(); len(demand.Jobs) > 0 || len(demand.Ignored) != 1 {
			s.t.Errorf("a job that no new node could start gave the demand %+v", demand)
		}

		order := hpcclient.Order{Step: hpcclient.Group, Names: []string{"n2"}, Groups: []string{"course", "exam"}}
		h.apply(order)
		wantEqual(s, "the node of the job that waited", s.awaitJob(early, "RUNNING").Nodes, "n2")
		s.restartWith()
		wantEqual(s, "the groups", h.node("n2").Groups, []string{config.OwnerGroup, slurmlab.Partition, "course", "exam"})
		wantEqual(s, "the node of a new job", s.awaitJob(s.submit("true", "--constraint=course"), "COMPLETED").Nodes, "n2")

		order.Step = hpcclient.Ungroup
		h.apply(order)
		wantEqual(s, "the groups", h.node("n2").Groups, []string{config.OwnerGroup, slurmlab.Partition})
		s.openGate()
		wantEqual(s, "the restarts", s.awaitJob(early, "COMPLETED").Restarts, "0")
		s.awaitJob(s.submit("true", "--nodes=2"), "COMPLETED")
	}, "NodeName=shape[1-2] CPUs=2 Feature=burst,exam State=FUTURE")
}

func TestSlurmStartsOnlyJobsThatEndByANodesDeadline(t *testing.T) {
	withSlurm(t, func(s *site) {
		h := s.withNodes("n1")
		now := time.Now().Truncate(time.Second)
		h.setDeadline(now.Add(10*time.Minute), "n1")
		long, endless := s.submit("true", "--time=11"), s.submit("true")
		s.awaitJob(s.submit("true", "--time=5"), "COMPLETED")
		s.awaitRefusal(long)
		s.awaitRefusal(endless)
		wantEqual(s, "the demand", h.demand().Jobs, []hpcclient.Job{{Count: 2, Cores: 1, Nodes: 1, CoresPerNode: 1}})

		s.restartWith()
		h.client = s.client(scontrolPath)
		wantEqual(s, "the deadline after both restarted", h.node("n1").Deadline, now.Add(10*time.Minute))
		h.setDeadline(now.Add(time.Hour), "n1")
		s.awaitJob(long, "COMPLETED")
		s.awaitRefusal(endless)
		h.setDeadline(time.Time{}, "n1")
		s.awaitJob(endless, "COMPLETED")
		wantEqual(s, "the reservations", s.reservations(), nil)

		order := hpcclient.Order{Step: hpcclient.SetDeadline, Names: []string{"n1"}, Deadline: now}
		if err := s.client(nowhere).Apply(s.t.Context(), order); err == nil || !strings.Contains(err.Error(), "cannot run scontrol") {
			s.t.Errorf("without scontrol, a deadline gave %v", err)
		}
	})
}

func TestSlurmLosesNoJobToADeadlineAndKeepsNoReservation(t *testing.T) {
	withSlurm(t, func(s *site) {
		all := []string{"n1", "n2", "n3"}
		h := s.withNodes(all...)
		id := s.submit(gatedJob, "--nodes=3")
		s.awaitJob(id, "RUNNING")
		h.setDeadline(time.Now().Truncate(time.Second), all...)
		s.scontrol(strings.Fields("create reservation ReservationName=course StartTime=now+1hour Duration=60 Users=root Nodes=n2 Flags=IGNORE_JOBS")...)
		s.await("the deadline to pass", func() bool { return strings.Contains(s.shown("State", "node", "n1")[0], "MAINT") })
		wantEqual(s, "which are pinned", []bool{h.node("n1").IsPinned(), h.node("n2").IsPinned()}, []bool{false, true})
		waiting := s.submit("true", "--time=1")
		s.openGate()
		wantEqual(s, "the restarts", s.awaitJob(id, "COMPLETED").Restarts, "0")
		s.awaitRefusal(waiting)
		wantEqual(s, "the demand", h.demand().Jobs, []hpcclient.Job{{Count: 1, Cores: 1, Nodes: 1, CoresPerNode: 1}})

		h.apply(hpcclient.Order{Step: hpcclient.Drain, Names: all})
		h.setDeadline(time.Now().Add(time.Hour).Truncate(time.Second), "n3")
		s.await("an administrator to delete n3", func() bool { _, err := slurmlab.Scontrol("delete", "NodeName=n3"); return err == nil })
		s.await("n1 to be idle", func() bool { return h.node("n1").Activity == hpcclient.Idle })
		h.apply(hpcclient.Order{Step: hpcclient.Remove, Names: []string{"n1"}})
		wantEqual(s, "the nodes", s.nodes(), []string{"n2"})
		h.setDeadline(time.Time{}, "n2")
		wantEqual(s, "the reservations", s.reservations(), []string{"course"})
	})
}

func TestSlurmTellsWhenJobsEndAndWhatComesNext(t *testing.T) {
	withReleases(t, everyAPI, func(s *site) {
		h := s.withNodes("n1", "n2", "n3", "n4")
		run := func(options string) string {
			id := s.submit(gatedJob, strings.Fields(options)...)
			s.awaitJob(id, "RUNNING")
			return id
		}
		wide, endless, array := run("--nodes=2 --nodelist=n[1-2] --time=20"), run("--nodelist=n1"), run("--array=0 --nodelist=n2 --time=30")
		mixed := run("--time=5 --exclusive --nodelist=n3 : --time=5 --exclusive --nodelist=n4")
		seen := func(id, name string, nodes, cores int, limit time.Duration) hpcclient.RunningJob {
			job := hpcclient.RunningJob{ID: name, Nodes: nodes, Cores: cores, Started: s.jobTime(id, "StartTime")}
			if limit > 0 {
				job.EndsBy = job.Started.Add(limit)
			}
			return job
		}
		first := seen(wide, wide, 2, 2, 20*time.Minute)
		second := seen(array, array+"_0", 1, 1, 30*time.Minute)
		// That of a heterogeneous job is its last part's.
		whole := seen(mixed+"+1", mixed, 2, 4, 5*time.Minute)

		begins := s.submit("true", "--begin=now+1hour", "--nodes=2")
		next := s.submit("true", "--dependency=afterok:"+wide+":"+array)
		for _, options := range []string{"--dependency=afterok:" + endless, "--dependency=afterok:" + next, "--dependency=afterok:" + wide + " --hold", "--begin=now+1hour --hold"} {
			s.submit("true", strings.Fields(options)...)
		}
		wantEqual(s, "the upcoming work", h.demand().Upcoming, []hpcclient.Upcoming{
			{Job: hpcclient.Job{Count: 1, Cores: 1, Nodes: 1, CoresPerNode: 1}, At: second.EndsBy, Dependent: true},
			{Job: hpcclient.Job{Count: 1, Cores: 2, Nodes: 2, MaxNodes: 2, CoresPerNode: 1}, At: s.jobTime(begins, "EligibleTime")},
		})
		wantJobs := func(node string, want ...hpcclient.RunningJob) {
			s.t.Helper()
			byID := func(a, b hpcclient.RunningJob) int { return strings.Compare(a.ID, b.ID) }
			wantEqual(s, "the jobs of "+node, slices.SortedFunc(slices.Values(h.node(node).Jobs), byID), want)
		}
		wantJobs("n1", first, seen(endless, endless, 1, 1, 0))
		wantJobs("n2", first, second)
		wantJobs("n3", whole)

		s.scontrol("suspend", array)
		second.EndsBy = time.Time{}
		wantJobs("n2", first, second)
	})
}

func TestSlurmTellsThatACompletingJobHasEnded(t *testing.T) {
	const epilog = slurmlab.Dir + "/epilog"
	withSlurm(t, func(s *site) {
		s.must(os.WriteFile(epilog, []byte("#!/bin/sh\nuntil [ -e "+slurmlab.Dir+"/gate ]; do /bin/sleep 0.1; done\n"), 0o755))
		h := s.withNodes("n1")
		id := s.submit("true")
		s.awaitJob(id, "COMPLETING")
		h.demand()
		want := hpcclient.RunningJob{ID: id, Nodes: 1, Cores: 1, Started: s.jobTime(id, "StartTime"), EndsBy: s.jobTime(id, "EndTime")}
		wantEqual(s, "the jobs", h.node("n1").Jobs, []hpcclient.RunningJob{want})
		s.openGate()
		s.await("n1 to be idle, with no job", func() bool { node := h.node("n1"); return node.Activity == hpcclient.Idle && node.Jobs == nil })
	}, "Epilog="+epilog)
}
