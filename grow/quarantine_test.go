package grow_test

import (
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/internal/testing/sim"
)

func TestABadHostIsFreedAndAnotherIsTried(t *testing.T) {
	for setup, cause := range map[sim.Setup]string{
		sim.SetupFails:    "exited with status 1",
		sim.SetupHangs:    "the head does not list it",
		sim.StaysInError:  "online and in error",
		sim.TemplateFails: "still unapproved after 5 template assignments",
	} {
		t.Run(string(setup), func(t *testing.T) {
			r := start(t)
			hosts := r.AddHosts("cn", 2, 8)
			hosts[0].Setup = setup
			job := r.Head.Submit(sim.Job{Cores: 1})
			r.await("the job starts", 15*minute+15*second, job.Running)
			r.Run(10 * second)
			r.wantHosts("cn2")
			r.wantLaunches(2)
			if record := r.Core.Status().Hosts[0]; record.Host != "cn1.corp" || !strings.Contains(record.Cause, cause) {
				t.Errorf("the quarantine is %+v", record)
			}
			r.Run(minute)
			want(r, "entries", r.Head.BorrowedEntries(), 1)
		})
	}
}

func TestIdleNodesGoBackWhileAnotherNeverJoins(t *testing.T) {
	r, _, jobs := working(t, 1)
	r.AddHost("hung", 8).Setup = sim.SetupHangs
	waiting := r.Head.Submit(sim.Job{Nodes: 1})
	r.Run(10 * second)
	r.Head.Finish(waiting)
	r.Head.Finish(jobs[0])
	r.Run(4 * minute)
	r.wantHosts("hung")
}

func TestFailuresAcrossHostsSlowThePoolToOneProbeUntilOneSucceeds(t *testing.T) {
	r := start(t)
	hosts := r.AddHosts("cn", 40, 8)
	for _, h := range hosts {
		h.Setup = sim.SetupFails
	}
	job := r.Head.Submit(sim.Job{Nodes: 10})
	r.Run(10 * second)
	r.RunUntil(hour, func() bool {
		want(r, "at most one probe", len(r.Mesos.Live()) <= 1, true)
		return false
	})
	if probes := len(r.Mesos.Tasks) - 10; probes < 10 || probes > 20 {
		t.Errorf("%d probes in an hour", probes)
	}
	r.wantAlert("probing", true)
	want(r, "the cause is shown", strings.Contains(r.Core.Status().Pools[0].LastFailure, "exited with status 1"), true)

	for _, h := range hosts {
		h.Setup = ""
	}
	r.await("the job starts", 6*minute, job.Running)
	r.wantAlert("probing", false)
}
