package slurm

import (
	"fmt"
	"testing"
	"time"
)

const wholeJobs = "GET v0.0.38/jobs"

func jobsSince(offset time.Duration) string {
	return fmt.Sprintf("%s?update_time=%d", wholeJobs, recordedAt.Add(offset-stampLag).Unix())
}

// withQueue has read a queue of one job.
func withQueue(t *testing.T) *rig {
	t.Helper()
	r := newRig(t, 38)
	r.answer("jobs", list("jobs", job(1, "")))
	r.demand()
	wantEqual(t, r.asked("jobs"), []string{wholeJobs})
	return r
}

func TestAnUnchangedQueueIsNotReadAgain(t *testing.T) {
	for name, reply := range map[string]string{
		"as a status": recordedIn(t, 42, "unchanged-nodes.http"),
		"as an error": status(500, `{"errors":[{"error":"Data has not changed since time specified","error_number":1900}],"jobs":[]}`),
		"as warning":  recordedIn(t, 42, "unchanged-jobs.http"),
	} {
		t.Run(name, func(t *testing.T) {
			r := withQueue(t)
			r.answer("jobs?", reply)
			r.elapsed += copyShelfLife
			wantEqual(t, r.demand()["burst"].Jobs, shapes{oneCore(1)})
			wantEqual(t, r.asked("jobs"), []string{jobsSince(0)})

			r.elapsed += time.Second
			r.demand()
			wantEqual(t, r.asked("jobs"), []string{wholeJobs})
		})
	}
}

func TestTheTimeIsWrittenAsEachVersionTakesIt(t *testing.T) {
	for v, prefix := range map[version]string{39: "", 40: "uts", 41: "uts", 42: ""} {
		r := newRig(t, v)
		r.demand()
		r.demand()
		wantEqual(t, r.asked("update_time"), []string{fmt.Sprintf("GET %s/jobs?update_time=%s%d", v, prefix, recordedAt.Add(-stampLag).Unix())})
	}
}

func TestAChangedQueueReplacesTheCopy(t *testing.T) {
	r := withQueue(t)
	r.elapsed += 10 * time.Second
	r.answer("jobs", list("jobs", job(2, ""), job(3, "")))
	wantEqual(t, r.demand()["burst"].Jobs, shapes{oneCore(2)})
	r.demand()
	wantEqual(t, r.asked("jobs"), []string{jobsSince(0), jobsSince(10 * time.Second)})
}

func TestADoubtfulAnswerToUpdateTimeIsCheckedByAWholeRead(t *testing.T) {
	for name, reply := range map[string]string{"empty": list("jobs"), "refused": recorded(t, "error-expired-token-jobs.http")} {
		t.Run(name, func(t *testing.T) {
			r := withQueue(t)
			r.answer("jobs?", reply)
			wantEqual(t, r.demand()["burst"].Jobs, shapes{oneCore(1)})
			wantEqual(t, r.asked("jobs"), []string{jobsSince(0), wholeJobs})
		})
	}
}

func TestUnchangedPartitionsThatComeAsNullDoNotHideTheDemand(t *testing.T) {
	r := newRig(t, 39)
	r.answer("jobs", list("jobs", job(1, "")))
	r.answer("partitions?", `{"errors":[],"warnings":[],"partitions":null}`)
	for range 2 {
		wantEqual(t, r.demand()["burst"].Jobs, shapes{oneCore(1)})
	}

	r.answer("partitions", `{"errors":[],"partitions":null}`)
	_, err := r.Demand(t.Context())
	wantError(t, err, "unexpected reply: its records are not a list")
}

func TestWithoutSlurmsClockEveryReadIsWhole(t *testing.T) {
	r := newRig(t, 38)
	r.answer("diag", status(500, "no"))
	r.demand()
	r.demand()
	wantEqual(t, r.asked("jobs"), []string{wholeJobs, wholeJobs})
}

func TestUnchangedPartitionsDoNotPassForUnchangedNodes(t *testing.T) {
	r := newRig(t, 40)
	r.answer("nodes", list("nodes", node("n1", "idle")))
	r.describeNodes("n1")
	r.answer("nodes", list("nodes", node("n1", "allocated")))
	r.answer("nodes?", status(500, `{"errors":[{"description":"Unable to query partitions","error_number":1900}],"nodes":[]}`))
	wantEqual(t, r.describeNodes("n1"), []string{"n1 online healthy busy burst"})
}

func TestThatANodeIsDrainedIsNeverToldFromACopy(t *testing.T) {
	r := newRig(t, 38)
	r.answer("nodes", recorded(t, "node-drained.json"))
	r.answer("nodes?", status(304, ""))
	r.describeNodes("n1")
	r.answer("nodes", recorded(t, "node-draining.json"))
	wantEqual(t, r.describeNodes("n1"), recordedNodes["node-draining.json"])
}
