package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/hpcpool/hpcpool/internal/lab"
)

type leaseReply struct {
	State string
	Hosts []string
}

func TestALeaseHoldsItsNodesThroughACrashAndEndsNoJob(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk("--max-nodes", "3")
	wantSame(t, "the lease", answerOf[leaseReply](d, "lease create course --nodes 2 --group Lab --wait", 0),
		leaseReply{"ready", []string{firstHost, "cn02.lab.example"}})
	d.says("lease create paper --nodes 2 --from 1h", 2, "(paper, course) would need 4 nodes, and its maximum allows 3")

	d.controller.Kill()
	d = s.openDesk("--max-nodes", "3")
	outlast(d.controller, 2*siteIdle)
	d.comesToSay("status", "course default ready 2/2", "kept (lease course)")
	d.comesToSay("explain course", "Lease course has its 2 nodes ready", "by the group Lab")
	d.comesToSay("explain cn01", "a lease holds it")
	d.wantReply("GET /metrics", http.StatusOK, `hpcpool_lease_ready_nodes{lease="course",pool="default"} 2`)

	job := s.startJob(lab.Job{Cores: 8, Group: "Lab"})
	d.says("lease delete COURSE", 0, "jobs run on")
	s.await("the idle node to go", func(now lab.Snapshot) bool { return len(now.LiveTasks()) == 1 })
	d.says("lease list", 0, "There is no lease.")
	d.says("log --reason lease-ended", 0, "course: an operator deleted it")
	s.windDown(2, job)
}

func TestALeaseByTheAPIIsResizedRunsShortAndEnds(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	token := []string{"Authorization", "Bearer " + s.readState("token")}
	d.wantReply(`PUT /api/v1/leases/course {"nodes": 1}`, http.StatusUnauthorized, "token")
	d.wantReply(`PUT /api/v1/leases/course {"pool": "default", "nodes": 4}`, http.StatusOK, `"name":"course"`, token...)
	d.controller.WaitLine(ofKind("alert"), because("lease-short"), `"lease":"course"`)
	d.comesToSay("lease list", "course default short 3/4")

	until := time.Now().Add(4 * time.Second).Format(time.RFC3339)
	d.wantReply(`PUT /api/v1/leases/course {"nodes": 1, "until": "`+until+`"}`, http.StatusOK, `"nodes":1`, token...)
	d.controller.WaitLine(ofKind("cleared"), because("lease-short"))
	s.windDown(3)
	d.wantReply("GET /api/v1/leases/course", http.StatusOK, `"state":"ended","hosts":[]`)
}

func TestALeaseThatHasStartedIsResizedByTheCommandThatMadeIt(t *testing.T) {
	s := newSite(t, lab.Options{})
	d := s.openDesk()
	type times struct{ From, Until time.Time }
	start := time.Now().Add(-time.Minute).Truncate(time.Second).UTC()
	want := times{start, start.Add(time.Hour)}
	d.wantReply(`PUT /api/v1/leases/course {"nodes": 1, "from": "`+start.Format(time.RFC3339)+`"}`, http.StatusOK, "course", "Authorization", "Bearer "+s.readState("token"))
	for _, from := range []string{"", " --from " + start.Local().Format(time.TimeOnly), " --from " + start.Format(time.RFC3339)} {
		wantSame(t, "the times with"+from, answerOf[times](d, "lease create course --nodes 2 --for 1h"+from, 0), want)
	}
	d.says("lease create other --nodes 1 --from "+start.Format(time.RFC3339), 2, "has passed")
}
